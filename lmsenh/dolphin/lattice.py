"""The LogMax model for every frame, Gaussian and mel band at once: `logmax` with tables, in compiled loops.

The noise and the location enter through `share`: in equation 8 summed over d, it is the weight of p(speech = x), and
1 - share that of p(speech < x). `scales` are 1 / deviation.
"""

import numpy as np
from scipy.special import ndtr

from lmsenh.dsp.simd import inline, kernel

_REACH, _STEPS = 6, 64  # the tables cover so many deviations on each side, in so many steps a deviation
_GRID = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS
_DENSITY = (np.exp(-0.5 * _GRID**2) / np.sqrt(2 * np.pi)).astype(np.float32)
_BELOW = ndtr(_GRID).astype(np.float32)
_HAZARD = _DENSITY / _BELOW
_NEGLIGIBLE = 0.01  # of a frame's largest posterior


@inline
def _cell(z: np.float32) -> np.uint32:
    middle = np.float32(_REACH * _STEPS)
    return np.uint32(min(max(z * np.float32(_STEPS), -middle), middle) + middle + np.float32(0.5))


@kernel
def log_likelihoods(observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Equation 9's first factor: (frames, Gaussians), up to a constant a frame. `means` are (Gaussians, bands)."""
    means, scales = means.T.copy(), scales.T.copy()
    scores = np.empty((len(observed), means.shape[1]), np.float32)
    for t in range(len(observed)):
        product = np.ones(means.shape[1])
        for k in range(len(means)):
            x, equal, below = observed[t, k], share[t, k], np.float32(1) - share[t, k]
            for i in range(means.shape[1]):
                cell = _cell((x - means[k, i]) * scales[k, i])
                product[i] *= equal * scales[k, i] * _DENSITY[cell] + below * _BELOW[cell]
        for i in range(means.shape[1]):
            scores[t, i] = np.log(product[i] + 1e-300)
    return scores


@kernel
def moments(
    observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray, posteriors: np.ndarray
) -> np.ndarray:
    """(4, frames, bands), averaged over the Gaussians: D, equation 16, equation 12's slope and minus its curvature."""
    sums = np.zeros((4, *observed.shape), np.float32)
    one = np.float32(1)
    for t in range(len(observed)):
        least, total = _NEGLIGIBLE * posteriors[t].max(), np.float32(0)
        local = np.zeros((4, observed.shape[1]), np.float32)
        for i in range(len(means)):
            weight = posteriors[t, i]
            if weight < least:
                continue
            total += weight
            for k in range(observed.shape[1]):
                x, scale = observed[t, k], scales[i, k]
                z = (x - means[i, k]) * scale
                hazard = max(_HAZARD[_cell(z)], -z)
                hidden = (one - share[t, k]) / (share[t, k] * scale * hazard + one - share[t, k])
                local[0, k] += weight * (one - hidden)
                local[1, k] += weight * (x - hidden * (z + hazard) / scale)
                local[2, k] += weight * scale * (z - hidden * (z + hazard))
                local[3, k] += weight * scale * scale * (one - hidden + hidden * hazard * (z + hazard))
        for row in range(4):
            for k in range(observed.shape[1]):
                sums[row, t, k] = local[row, k] / total
    return sums
