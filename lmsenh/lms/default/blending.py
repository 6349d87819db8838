"""Fitting the matches to the talker.

In each window, the blend is the linear combination of the matches that comes closest to what can be heard of the
speech: the posterior mean under a Gaussian with the matches' own covariance. Bands and frames that the noise masks
follow those that it does not, and the result can sound like a talker who is not in the corpus.
"""

import numpy as np
from scipy.linalg.lapack import sposv

from lmsenh.dsp.simd import from_half, kernel
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.matching import Candidates
from lmsenh.lms.default.settings import MatchingSettings


def blend(
    corpus: Corpus, candidates: Candidates, target: np.ndarray, precision: np.ndarray, settings: MatchingSettings
) -> np.ndarray:
    """The speech's mean, given that each of its (frames, bands) was observed at `target` with this `precision`."""
    (length, bands), window = target.shape, candidates.taper
    frames, weights = corpus.features.view(np.uint16), candidates.weights(settings.blend_likelihood_exponent)
    total, cover = np.zeros_like(target), np.zeros((length, 1), np.float32)
    windows = zip(candidates.firsts.tolist(), candidates.positions, candidates.gains, weights, strict=True)
    for first, positions, gains, weight in windows:
        span = slice(max(first, 0), min(first + len(window), length))
        taper = window[span.start - first : span.stop - first, None]
        rows, mean = _departures(frames, positions + span.start - first, gains, weight, target[span])
        whitened = rows * np.sqrt(precision[span] * np.sqrt(taper)).ravel()
        products, prior = whitened @ whitened.T, np.diag(1 / (settings.blend_covariance_scale * weight + 1e-9))
        coefficients = sposv(products[:-1, :-1] + prior, products[-1, :-1])[1]
        total[span] += taper * (mean + coefficients @ rows[:-1]).reshape(-1, bands)
        cover[span] += taper
    return total / cover


@kernel
def _departures(
    frames: np.ndarray, positions: np.ndarray, gains: np.ndarray, weights: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each match and then the target, less the matches' mean, as a row of all its frames; and that mean."""
    rows, mean = np.empty((len(positions) + 1, target.size), np.float32), np.zeros(target.size, np.float32)
    for i, position in enumerate(positions):
        segment, row, gain, weight = frames[position : position + len(target)].ravel(), rows[i], gains[i], weights[i]
        for j in range(len(segment)):
            row[j] = from_half(segment[j]) + gain
            mean[j] += weight * row[j]
    rows[-1] = target.ravel()
    for row in rows:
        for j in range(len(row)):
            row[j] -= mean[j]
    return rows, mean
