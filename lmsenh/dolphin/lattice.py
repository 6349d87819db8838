"""The LogMax model for every frame, Gaussian and mel band at once: `logmax`, approximated in compiled loops.

The noise and the location enter through `share`: in equation 8 summed over d, it is the weight of p(speech = x), and
1 - share that of p(speech < x). `scales` are 1 / deviation.
"""

from typing import Any

import numpy as np

from lmsenh.dolphin.logmax import standard_log_hazard
from lmsenh.dsp.kernels import aligned, in_lanes, inline, kernel
from lmsenh.dsp.simd import absolute, exp, item, log, maximum, minimum, series, store, vectors_of

LANES = 16
load, fill = vectors_of(LANES)

_REACH = 6  # deviations: a likelihood falls no further beyond them
_KNEE = 0.3
# Mills's ratio, p(s > z) / p(s = z) for z >= 0, is t times a cubic in t = 1 / (1 + _KNEE z), to a relative 1e-3.
_A, _B, _C, _D = series(lambda t: np.exp(-standard_log_hazard((1 - 1 / t) / _KNEE)) / t, 3, 0.3, 1)
_NEGLIGIBLE = 0.01  # of a frame's largest posterior


@inline
def _normal(z: Any) -> Any:
    """The standard normal density and distribution."""
    distance = minimum(absolute(z), _REACH)
    density, t = exp(distance * distance * -0.5) * (2 * np.pi) ** -0.5, 1 / (1 + distance * _KNEE)
    tail = density * t * (_A + t * (_B + t * (_C + t * _D)))
    return density, maximum(tail, minimum(1 - tail, z * 1e9))  # the tail below the mean, and the rest above it


def log_likelihoods(observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Equation 9's first factor: (frames, Gaussians), up to a constant for each frame. `means` are (Gaussians,
    bands).
    """
    gaussians = in_lanes(np.array([means.T, scales.T]).swapaxes(0, 1), LANES, 1)
    scores = aligned((len(observed), gaussians.shape[2]))
    _log_likelihoods(in_lanes(observed, 1), in_lanes(share, 1), gaussians, scores)
    return scores[:, : len(means)]


@kernel
def _log_likelihoods(observed: np.ndarray, share: np.ndarray, gaussians: np.ndarray, out: np.ndarray) -> None:
    bands, _, width = gaussians.shape
    for t in range(len(observed)):
        for lane in range(0, width, LANES):
            total, product = fill(0), fill(1)
            for k in range(bands):
                at, scale = t * observed.shape[1] + k, load(gaussians, (2 * k + 1) * width + lane)
                density, below = _normal((item(observed, at) - load(gaussians, 2 * k * width + lane)) * scale)
                product *= scale * density * item(share, at) + below * (1 - item(share, at))
                if k % 3 == 2:  # three factors stay within float32's range
                    total, product = total + log(product), fill(1)
            store(out, t * width + lane, total + log(product))


def moments(
    observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray, posteriors: np.ndarray
) -> np.ndarray:
    """(4, frames, bands), averaged over the Gaussians: D, equation 16, equation 12's slope and minus its curvature."""
    weights = posteriors * (posteriors >= _NEGLIGIBLE * posteriors.max(axis=1, keepdims=True))
    parts = [in_lanes(part, LANES, 0.5) for part in (observed, share, means, scales)]
    sums = aligned((4, *parts[0].shape))
    sums[:] = 0
    _moments(*parts, np.ascontiguousarray(weights / weights.sum(axis=1, keepdims=True), np.float32), sums)
    return sums[..., : observed.shape[1]]


@kernel
def _moments(
    observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    (frames, width), size = observed.shape, observed.size
    for t in range(frames):
        for i in range(len(means)):
            weight = item(weights, t * len(means) + i)
            for lane in range(0, width * (weight > 0), LANES):
                at, scale = t * width + lane, load(scales, i * width + lane)
                x, equal = load(observed, at), load(share, at)
                z = (x - load(means, i * width + lane)) * scale
                density, below = _normal(z)
                hazard = maximum(density / below, 0 - z)
                hidden = (1 - equal) / (equal * scale * hazard + 1 - equal)
                drop = hidden * (z + hazard)
                store(out, at, load(out, at) + (1 - hidden) * weight)
                store(out, size + at, load(out, size + at) + (x - drop / scale) * weight)
                store(out, 2 * size + at, load(out, 2 * size + at) + scale * (z - drop) * weight)
                curvature = scale * scale * (1 - hidden + hazard * drop)
                store(out, 3 * size + at, load(out, 3 * size + at) + curvature * weight)
