"""Cholesky factorisation of a stack of small positive definite matrices, real or complex, one for each bin.

The loops run along the bins, which is faster than one LAPACK call for each. Matrices are (bins, channels, channels).
"""

import numpy as np

from lmsenh.dsp.kernels import inline, kernel


@kernel
def _eliminate(rest: np.ndarray, right: np.ndarray) -> None:
    """Factor R = L L^H in place, and turn `right` into L^-1 right. Both are (channels, columns, bins)."""
    channels, columns, bins = right.shape
    for m in range(channels):
        scale = 1 / np.sqrt(rest[m, m].real)
        for n in range(m, channels):
            _scale(rest[n, m], scale)
        for column in range(columns):
            _scale(right[m, column], scale)
        for n in range(m + 1, channels):
            factor = rest[n, m]
            for column in range(m + 1, n + 1):
                row, other = rest[n, column], rest[column, m]
                for k in range(bins):
                    row[k] -= factor[k] * other[k].conjugate()
            for column in range(columns):
                row, other = right[n, column], right[m, column]
                for k in range(bins):
                    row[k] -= factor[k] * other[k]


@inline
def _scale(row: np.ndarray, scale: np.ndarray) -> None:
    for k in range(len(row)):
        row[k] *= scale[k]


def _factored(covariances: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factors L and L^-1 right, with the bins last."""
    dtype = np.result_type(covariances, right, float)
    root, right = (np.array(each.transpose(1, 2, 0), dtype, order="C") for each in (covariances, right))
    _eliminate(root, right)
    return root, right


def inverse_root(covariances: np.ndarray) -> np.ndarray:
    """The inverse of each Cholesky factor."""
    identity = np.broadcast_to(np.eye(covariances.shape[1]), covariances.shape)
    return _factored(covariances, identity)[1].transpose(2, 0, 1)


def log_determinant(whitening: np.ndarray) -> np.ndarray:
    """(bins,): ln det R, from its `inverse_root`."""
    return -2 * np.log(np.einsum("kmm->mk", whitening).real).sum(axis=0, dtype=np.float32)


def solved(covariances: np.ndarray, right: np.ndarray) -> np.ndarray:
    """R^-1 right, for (bins, channels, columns)."""
    root, result = _factored(covariances, right)
    _substitute(root, result)
    return result.transpose(2, 0, 1)


@kernel
def _substitute(root: np.ndarray, right: np.ndarray) -> None:
    """Turn `right` into L^-H right."""
    channels, columns, bins = right.shape
    for m in range(channels - 1, -1, -1):
        for column in range(columns):
            known, diagonal = right[m, column], root[m, m]
            for k in range(bins):
                known[k] *= 1 / diagonal[k].real
            for n in range(m):
                row, factor = right[n, column], root[m, n]
                for k in range(bins):
                    row[k] -= factor[k].conjugate() * known[k]
