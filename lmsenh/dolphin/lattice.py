"""The LogMax model for every frame, Gaussian and mel band at once: `logmax`, approximated in compiled loops.

The noise and the location enter through `share`: in equation 8 summed over d, it is the weight of p(speech = x), and
1 - share that of p(speech < x). `scales` are 1 / deviation.
"""

from typing import Any

import numpy as np

from lmsenh.dolphin.logmax import standard_log_hazard
from lmsenh.dsp.hmm import indices_above
from lmsenh.dsp.kernels import aligned, in_lanes, inline, kernel
from lmsenh.dsp.simd import absolute, item, log, maximum, minimum, series, store, vectors_of

GAUSSIAN_LANES, BAND_LANES = 64, 16  # the first is several registers, whose chains of operations overlap
load_gaussians, fill_gaussians = vectors_of(GAUSSIAN_LANES)
load_bands, fill_bands = vectors_of(BAND_LANES)

_REACH = 6  # deviations: a likelihood falls no further beyond them
_KNEE = 0.3
# Mills's ratio, p(s > z) / p(s = z) for z >= 0, is t times a cubic in t = 1 / (1 + _KNEE z), to a relative 1e-3.
_A, _B, _C, _D = series(lambda t: np.exp(-standard_log_hazard((1 - 1 / t) / _KNEE)) / t, 3, 0.3, 1)
# The density is the 16th power of a quartic in z², to a relative 5e-4. That takes half the time of an exp.
_ROOT = tuple(series(lambda square: (np.exp(-square / 2) / np.sqrt(2 * np.pi)) ** (1 / 16), 4, 0, _REACH**2))
_NEGLIGIBLE = 0.01  # of a frame's largest posterior


@inline
def _normal(z: Any) -> Any:
    """The standard normal density and distribution."""
    distance = minimum(absolute(z), _REACH)
    square, t = distance * distance, 1 / (1 + distance * _KNEE)
    density = _ROOT[0] + square * (_ROOT[1] + square * (_ROOT[2] + square * (_ROOT[3] + square * _ROOT[4])))
    for _ in range(4):
        density *= density
    tail = density * t * (_A + t * (_B + t * (_C + t * _D)))
    return density, maximum(tail, minimum(1 - tail, z * 1e9))  # the tail below the mean, and the rest above it


def log_likelihoods(observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Equation 9's first factor: (frames, Gaussians), up to a constant for each frame.

    `means` and `scales` are (Gaussians, bands).
    """
    gaussians = in_lanes(np.array([means.T, scales.T]).swapaxes(0, 1), GAUSSIAN_LANES, 1)
    scores = aligned((len(observed), gaussians.shape[2]))
    _log_likelihoods(np.ascontiguousarray(observed, "f4"), np.ascontiguousarray(share, "f4"), gaussians, scores)
    return scores[:, : len(means)]


@kernel
def _log_likelihoods(observed: np.ndarray, share: np.ndarray, gaussians: np.ndarray, out: np.ndarray) -> None:
    bands, _, width = gaussians.shape
    for lane in range(0, width, GAUSSIAN_LANES):
        for t in range(len(observed)):
            total, product = fill_gaussians(0), fill_gaussians(1)
            for k in range(bands):
                at, row = t * bands + k, 2 * k * width + lane
                mean, scale = load_gaussians(gaussians, row), load_gaussians(gaussians, row + width)
                density, below = _normal((item(observed, at) - mean) * scale)
                product *= scale * density * item(share, at) + below * (1 - item(share, at))
                if k % 3 == 2:  # three factors stay within float32's range
                    total, product = total + log(product), fill_gaussians(1)
            store(out, t * width + lane, total + log(product))


def moments(
    observed: np.ndarray, share: np.ndarray, means: np.ndarray, scales: np.ndarray, posteriors: np.ndarray
) -> np.ndarray:
    """(4, frames, bands), averaged over the Gaussians: D, equation 16, equation 12's slope and minus its curvature."""
    frames, gaussians = (in_lanes(np.array(pair), BAND_LANES, 0.5) for pair in ((observed, share), (means, scales)))
    posteriors, sums = np.ascontiguousarray(posteriors, "f4"), aligned((4, *frames[0].shape))
    least = _NEGLIGIBLE * posteriors.max(axis=1)
    _moments(*frames, *gaussians, posteriors, least, np.empty(len(means), np.intp), sums)
    return sums[..., : observed.shape[1]]


@kernel
def _moments(
    observed: np.ndarray,
    share: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    posteriors: np.ndarray,
    least: np.ndarray,
    likely: np.ndarray,
    out: np.ndarray,
) -> None:
    """Only Gaussians with a frame's `least` posterior count. `likely` is scratch space."""
    (frames, width), size = observed.shape, observed.size
    for t in range(frames):
        count = indices_above(posteriors, t * len(means), item(least, t), likely)
        for lane in range(0, width, BAND_LANES):
            at, total = t * width + lane, np.float32(0)
            x, equal = load_bands(observed, at), load_bands(share, at)
            dominance = depth = slope = curvature = fill_bands(0)
            for n in range(count):
                i = item(likely, n)
                weight, scale = item(posteriors, t * len(means) + i), load_bands(scales, i * width + lane)
                z = (x - load_bands(means, i * width + lane)) * scale
                density, below = _normal(z)
                hazard = maximum(density / below, 0 - z)
                hidden = (1 - equal) / (equal * scale * hazard + (1 - equal))
                drop = hidden * (z + hazard)
                total += weight
                dominance += (1 - hidden) * weight
                depth += drop / scale * weight
                slope += scale * (z - drop) * weight
                curvature += scale * scale * (1 - hidden + hazard * drop) * weight
            for row, mean in enumerate((dominance / total, x - depth / total, slope / total, curvature / total)):
                store(out, row * size + at, mean)
