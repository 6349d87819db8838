"""Named arrays in one working file: a NumPy record, read through one memory map."""

from pathlib import Path

import numpy as np

from lmsenh.io.atomic import atomic
from lmsenh.method import Arrays


def write_bundle(path: Path, arrays: Arrays) -> None:
    values = {name: np.asarray(array) for name, array in arrays.items()}
    fields = np.dtype([(name, array.dtype, array.shape) for name, array in values.items()], align=True)
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.save(file, np.array(tuple(values.values()), fields))


def read_bundle(path: Path) -> dict[str, np.ndarray]:
    record = np.asarray(np.load(path, mmap_mode="r"))
    return {name: record[name] for name in record.dtype.names or ()}
