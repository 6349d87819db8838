"""Fitting the matches to the talker.

In each window, the blend is the linear combination of the matches that comes closest to what can be heard of the
speech: the posterior mean under a Gaussian with the matches' own covariance. Bands and frames that the noise masks
follow those that it does not, and the result can sound like a talker who is not in the corpus. A few dozen matches
cannot fit the whole spectrum at once, so each region of bands gets a combination of its own, which also heeds the
regions beside it.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import sposv

from lmsenh.dsp.simd import from_half, kernel
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.environment import neighbours
from lmsenh.lms.matching import LEAD, TAPER, WINDOW, Candidates
from lmsenh.lms.scan import STEP

REGIONS = 4
HEED = 0.8  # how far a region looks, in regions
WORTH = 0.005  # of a window's log-likelihood, in the matches' weights
REACH = 0.15  # the share of the matches' covariance that a blend may draw on


def blend(corpus: Corpus, candidates: Candidates, target: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The speech's mean, given that each of its (frames, bands) was observed at `target` with this `precision`."""
    length, bands = target.shape
    frames, weights = corpus.features.view(np.uint16), candidates.weights(WORTH)
    edges = np.arange(REGIONS + 1) * bands // REGIONS
    centres = (edges[:-1] + edges[1:] - 1) / 2
    shares = np.array([np.interp(np.arange(bands), centres, row) for row in np.eye(REGIONS)], np.float32)
    total, cover = np.zeros_like(target), np.zeros((length, 1), np.float32)
    for w, (positions, gains, weight) in enumerate(zip(candidates.positions, candidates.gains, weights, strict=True)):
        first = w * STEP - LEAD
        span = slice(max(first, 0), min(first + WINDOW, length))
        taper = TAPER[span.start - first : span.stop - first, None]
        rows, mean = _departures(frames, positions + span.start - first, gains, weight, target[span])
        seen = rows * np.sqrt(precision[span] * np.sqrt(taper)).T.ravel()
        amounts = _amounts([seen[:, low:high] for low, high in pairwise(edges * len(taper))], weight)
        changes = (amounts @ rows[:-1]).reshape(REGIONS, bands, -1)
        total[span] += taper * (mean + np.einsum("rb,rbt->tb", shares, changes))
        cover[span] += taper
    return total / cover


def _amounts(regions: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """(regions, matches). In each region, the rows are the matches' departures and then the target's."""
    products = np.array([(part @ part.T).ravel() for part in regions])
    products = (neighbours(REGIONS, HEED) @ products).reshape(REGIONS, len(weights) + 1, -1)
    prior = np.diag(1 / (REACH * weights + 1e-9))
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
