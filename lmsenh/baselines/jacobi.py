"""Eigenvectors of many small matrices, by one-sided Jacobi rotations (Hestenes 1958), LANES matrices at once.

Rotating pairs of B's columns until all are orthogonal leaves B B' as it is. Its eigenvalues are then the columns'
squared norms. Since B has only the root of their range, single precision is enough.
"""

import numpy as np

from lmsenh.dsp.kernels import in_lanes, kernel
from lmsenh.dsp.simd import absolute, lane_sum, sqrt, store, vectors_of

LANES = 16
load, fill = vectors_of(LANES)

_MOST_SWEEPS = 20
_CONVERGED = 1e-4  # the last sweep's sum of squared cosines between columns; convergence is quadratic


def eigh_of_product(roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As numpy.linalg.eigh(B @ B.mT) for (..., n, n) invertible `roots` B, but in no order."""
    size, scales = roots.shape[-1], np.abs(roots).max(axis=(-1, -2), keepdims=True) / 1e4  # for float32's range
    flat = (roots / scales).reshape(-1, size, size)
    groups = np.resize(flat, (-(-len(flat) // LANES), LANES, size, size))
    columns = in_lanes(groups.transpose(0, 3, 2, 1), LANES)
    _orthogonalise(columns)
    vectors = columns.transpose(0, 3, 2, 1).astype(float, order="C").reshape(-1, size, size)[: len(flat)]
    norms = np.sqrt(np.einsum("kmn,kmn->kn", vectors, vectors)).reshape(*roots.shape[:-2], 1, size)
    return (norms * scales)[..., 0, :] ** 2, vectors.reshape(roots.shape) / norms


@kernel
def _orthogonalise(columns: np.ndarray) -> None:
    """`columns` are (groups, columns, rows, LANES)."""
    length, size = columns[0, 0].size, columns[0].size
    for group in range(0, columns.size, size):
        for _ in range(_MOST_SWEEPS):
            cosines = fill(0)
            for one in range(group, group + size, length):
                for two in range(one + length, group + size, length):
                    first = second = cross = fill(0)
                    for row in range(0, length, LANES):
                        a, b = load(columns, one + row), load(columns, two + row)
                        first, second, cross = first + a * a, second + b * b, cross + a * b
                    cosines += cross * cross / (first * second)
                    half = (second - first) * 0.5 + 1e-15  # never 0, so that it has a sign
                    tangent = cross / (half + half / absolute(half) * sqrt(half * half + cross * cross))
                    cosine = 1 / sqrt(1 + tangent * tangent)
                    sine = cosine * tangent
                    for row in range(0, length, LANES):
                        a, b = load(columns, one + row), load(columns, two + row)
                        store(columns, one + row, cosine * a - sine * b)
                        store(columns, two + row, sine * a + cosine * b)
            if lane_sum(cosines) < _CONVERGED:
                break
