"""Fitting the matches to the talker.

In each window, the blend is the linear combination of the matches that comes closest to what can be heard of the
speech: the posterior mean under a Gaussian with the matches' own covariance. Bands and frames that the noise masks
follow those that it does not, and the result can sound like a talker who is not in the corpus. A few dozen matches
cannot fit the whole spectrum at once, so each region of bands gets a combination of its own, in which the regions
beside it also count.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import sposv

from lmsenh.dsp.simd import from_half, kernel
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.matching import Candidates
from lmsenh.lms.default.settings import MatchingSettings
from lmsenh.lms.default.smoothing import neighbours


def blend(
    corpus: Corpus, candidates: Candidates, target: np.ndarray, precision: np.ndarray, settings: MatchingSettings
) -> np.ndarray:
    """The speech's mean, given that each of its (frames, bands) was observed at `target` with this `precision`."""
    (length, bands), regions, window = target.shape, settings.blend_regions, candidates.taper
    frames, weights = corpus.features.view(np.uint16), candidates.weights(settings.blend_likelihood_exponent)
    edges = np.arange(regions + 1) * bands // regions
    centres = (edges[:-1] + edges[1:] - 1) / 2
    shares = np.array([np.interp(np.arange(bands), centres, row) for row in np.eye(regions)], np.float32)
    total, cover = np.zeros_like(target), np.zeros((length, 1), np.float32)
    windows = zip(candidates.firsts.tolist(), candidates.positions, candidates.gains, weights, strict=True)
    for first, positions, gains, weight in windows:
        span = slice(max(first, 0), min(first + len(window), length))
        taper = window[span.start - first : span.stop - first, None]
        rows, mean = _departures(frames, positions + span.start - first, gains, weight, target[span])
        whitened = rows * np.sqrt(precision[span] * np.sqrt(taper)).T.ravel()
        coefficients = _coefficients(
            [whitened[:, low:high] for low, high in pairwise(edges * len(taper))], weight, settings
        )
        changes = (coefficients @ rows[:-1]).reshape(regions, bands, -1)
        total[span] += taper * (mean + np.einsum("rb,rbt->tb", shares, changes))
        cover[span] += taper
    return total / cover


def _coefficients(regions: list[np.ndarray], weights: np.ndarray, settings: MatchingSettings) -> np.ndarray:
    """(regions, matches). In each region, the rows are the matches' departures and then the target's."""
    products = np.array([(part @ part.T).ravel() for part in regions])
    products = (neighbours(len(regions), settings.blend_region_width) @ products).reshape(
        len(regions), len(weights) + 1, -1
    )
    prior = np.diag(1 / (settings.blend_covariance_scale * weights + 1e-9))
    return np.array([sposv(part[:-1, :-1] + prior, part[-1, :-1])[1] for part in products])


@kernel
def _departures(
    frames: np.ndarray, positions: np.ndarray, gains: np.ndarray, weights: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each match and then the target, less the matches' mean, as rows that run band by band; and that mean."""
    length, bands = target.shape
    count = len(positions)
    values, mean = np.empty((count + 1, length * bands), np.float32), np.zeros(length * bands, np.float32)
    for i in range(count):
        segment, row, gain, weight = (
            frames[positions[i] : positions[i] + length].ravel(),
            values[i],
            gains[i],
            weights[i],
        )
        for j in range(len(segment)):
            row[j] = from_half(segment[j]) + gain
            mean[j] += weight * row[j]
    values[count] = target.ravel()
    rows = np.empty_like(values)
    for i in range(count + 1):
        for k in range(bands):
            for t in range(length):
                at = np.uintp(t * bands + k)
                rows[i, np.uintp(k * length + t)] = values[i, at] - mean[at]
    return rows, mean.reshape(length, bands)
