"""Kaldi archives with their script files."""

from collections.abc import Iterable
from pathlib import Path

import kaldiio
import numpy as np

from lmsenh.io.atomic import atomic


def write_ark(path: Path, entries: Iterable[tuple[str, np.ndarray]], place: Path | None = None) -> dict[str, str]:
    """Write float32 matrices or int32 vectors atomically, and return the table for their .scp file.

    `place` is where the archive will be, if it is to be moved.
    """
    table = {}
    with atomic(path) as temporary, temporary.open("wb") as file:
        for key, array in entries:
            table[key] = f"{(place or path).absolute()}:{file.tell() + len(key.encode()) + 1}"
            # Kaldi aborts on a matrix that has columns but no rows.
            kaldiio.save_ark(file, {key: array if array.size else array.reshape((0,) * array.ndim)})
    return table
