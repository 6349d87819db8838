"""Named arrays in one working file, which is read through one memory map."""

import json
import math
import mmap
from pathlib import Path

import numpy as np

from lmsenh.io.atomic import atomic
from lmsenh.method import Arrays

_ALIGNMENT = 64


def write_bundle(path: Path, arrays: Arrays) -> None:
    """A line of JSON that lists the arrays, then their values."""
    values = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as temporary, temporary.open("wb") as file:
        file.write(json.dumps([(name, array.dtype.str, array.shape) for name, array in values.items()]).encode())
        file.write(b"\n")
        for array in values.values():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(array.reshape(-1).view(np.uint8).data)


def read_bundle(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    listing, offset, arrays = json.loads(mapped.readline()), mapped.tell(), {}
    for name, dtype, shape in listing:
        offset += -offset % _ALIGNMENT
        arrays[name] = np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays
