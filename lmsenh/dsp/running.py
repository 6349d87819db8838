"""Running extremes along the first axis, as scipy.ndimage's. Its import takes as long as LMS does on 4 s of audio."""

import numpy as np


def running_max(values: np.ndarray, size: int) -> np.ndarray:
    """The greatest of the `size` values that start `size // 2` before each, as far as the array goes."""
    return _running(np.maximum, values, size // 2, (size - 1) // 2)


def running_min(values: np.ndarray, size: int) -> np.ndarray:
    return _running(np.minimum, values, size // 2, (size - 1) // 2)


def opening(values: np.ndarray, size: int) -> np.ndarray:
    """The morphological opening: peaks narrower than `size` are cut off."""
    return _running(np.maximum, running_min(values, size), (size - 1) // 2, size // 2)


def _running(extreme: np.ufunc, values: np.ndarray, before: int, after: int) -> np.ndarray:
    """Each pass doubles the window."""
    found, width = np.concatenate([values[:1].repeat(before, 0), values, values[-1:].repeat(after, 0)]), 1
    while step := min(width, before + 1 + after - width):
        found, width = extreme(found[:-step], found[step:]), width + step
    return found
