"""Spatial clustering of the bins by a guided mixture of complex angular central Gaussians (cACGMM).

Source k has a covariance R_k in each bin, and a prior share a_k(t) of it in each frame, which is 0 while it is silent.
With x the bin's vector of channels, and d_k = x^H R_k^-1 x:

    E:  g_k(t) ∝ a_k(t) / (det R_k · d_k(t)^channels)
    M:  R_k ∝ sum over t of g_k(t) x x^H / d_k(t)

The M-step's sums are the scatters: (sources, channels, channels, bins), packed as in `spatial.packed_covariance`.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import spatial
from lmsenh.dsp.cholesky import inverse_root, log_determinant
from lmsenh.dsp.kernels import aligned, in_lanes, kernel
from lmsenh.dsp.simd import absolute, exp, item, log, maximum, store
from lmsenh.dsp.spatial import BLOCK, LANES, add_weighted, fill, load, outer_product

LOADING = 1e-5  # share of a covariance's mean diagonal that is added to it


@dataclass(frozen=True)
class Guide:
    """The last source is the noise. a_k = activity_k · speech_share for a speaker, and 1 - speech_share for noise."""

    activity: np.ndarray  # (speakers, frames) float32 from 0 to 1
    speech_share: np.ndarray  # (frames, bins) float32, above 0 and below 1


def step(spectra: np.ndarray, guide: Guide, scatters: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The new scatters, and the first speaker's (frames, bins) posterior. Without scatters, posteriors are priors."""
    (_, channels, bins), sources = spectra.shape, len(guide.activity) + 1
    if scatters is None:
        scatters = np.zeros((sources, channels, channels, bins), np.float32)
    inverses, log_dets = (in_lanes(np.array(each), LANES) for each in zip(*map(_inverse, scatters), strict=True))
    activity = np.column_stack([guide.activity.T, np.ones(len(spectra))]).astype(np.float32, order="C")
    share = in_lanes(guide.speech_share, LANES)
    updated, posterior = in_lanes(np.zeros(inverses.shape, np.float32), LANES), np.zeros_like(share)
    scratch = aligned((channels * 2 * LANES,)), aligned((channels**2, LANES)), *aligned((2, sources, LANES))
    _step(spatial.as_floats(spectra), activity, share, inverses, log_dets, *scratch, updated, posterior)
    return updated[..., :bins], posterior[:, :bins]


def _inverse(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R^-1, such that its product with a packed x x^H sums to d, and ln det R."""
    whitening = inverse_root(spatial.normalised(spatial.unpacked(scatter), LOADING))
    rows = whitening.transpose(1, 2, 0).conj()
    inverse = spatial.packed_covariance(rows, np.ones(rows[:, 0].shape)) * (2 - np.eye(len(rows)))[..., None]
    return inverse, log_determinant(whitening)


@kernel
def _step(
    floats: np.ndarray,
    activity: np.ndarray,
    share: np.ndarray,
    inverses: np.ndarray,
    log_dets: np.ndarray,
    x: np.ndarray,
    outer: np.ndarray,
    distances: np.ndarray,
    joints: np.ndarray,
    scatters: np.ndarray,
    first_posterior: np.ndarray,
) -> None:
    """Only the sources that are active in a frame, by (frames, sources) `activity`. `x` to `joints` are scratch."""
    (frames, width), sources, elements = share.shape, len(log_dets), len(outer)
    for first in range(0, frames, BLOCK):
        for lane in range(0, width, LANES):
            for t in range(first, min(first + BLOCK, frames)):
                outer_product(floats, t, lane, x, outer)
                best, total, speech = fill(-1e30), fill(0), load(share, t * width + lane)
                for k in range(sources):
                    if item(activity, t * sources + k):
                        distance = fill(1e-20)
                        for element in range(elements):
                            inverse = load(inverses, (k * elements + element) * width + lane)
                            distance += inverse * load(outer, element * LANES)
                        density = 0 - load(log_dets, k * width + lane) - log(absolute(distance)) * floats.shape[1]
                        store(distances, k * LANES, absolute(distance))
                        store(joints, k * LANES, density)
                        best = maximum(best, density)
                for k in range(sources):
                    if item(activity, t * sources + k):
                        prior = 1 - speech if k == sources - 1 else speech * item(activity, t * sources + k)
                        store(joints, k * LANES, exp(load(joints, k * LANES) - best) * prior)
                        total += load(joints, k * LANES)
                for k in range(sources):
                    if item(activity, t * sources + k):
                        posterior, at = load(joints, k * LANES) / total, k * elements * width + lane
                        add_weighted(outer, posterior / load(distances, k * LANES), scatters, at, width)
                        if k == 0:
                            store(first_posterior, t * width + lane, posterior)
