"""Fitting the matches to the speaker.

In each window, the blend is the linear combination of the matches that comes closest to the unmasked part of the
speech: the posterior mean under a Gaussian with the matches' own covariance. Bands and frames that the noise masks
follow those that it does not, and the result can sound like a speaker who is not in the corpus. A few dozen matches
cannot fit the whole spectrum at once, so each region of bands gets a combination of its own, in which the regions
beside it also count.
"""

import numpy as np

from lmsenh.dsp.kernels import aligned, kernel
from lmsenh.dsp.simd import item, lane_sums, store, vectors_of
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Gaussian, bounded, separate
from lmsenh.lms.default.environment import Environment
from lmsenh.lms.default.lanes import LANES, BandLanes
from lmsenh.lms.default.matching import Candidates, combined
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.smoothing import neighbours
from lmsenh.lms.scan import STEP

load, fill = vectors_of(LANES)

_LIKELIHOOD_EXPONENT = 0.005  # in a match's weight in the mean and the covariance
_COVARIANCE_SCALE = 0.15
_REGION_WIDTH = 0.8  # standard deviation, in regions, of the weights with which other regions count in a blend
_EVIDENCE_FLOOR = 0.02  # the least weight of a masked band
_KEPT_VARIANCE, _ADDED_VARIANCE = 0.3, 0.45  # of a blend: shares of the matches' variance and of the GMM's mean one
_BLOCK = 4  # rows and columns of products that are summed at a time


def blended(
    speech: Gaussian,
    matches: Gaussian,
    candidates: Candidates,
    environment: Environment,
    states: np.ndarray,
    corpus: Corpus,
    settings: DefaultSettings,
) -> Gaussian:
    """A better prior than `speech`: the blend of the matches that fits the posterior under it."""
    prior = environment.with_gain(speech)
    posterior = separate(environment.y, prior, environment.noise(states)).speech
    precision, distance = prior.evidence(posterior, _EVIDENCE_FLOOR)
    mean = bounded(blend(corpus, candidates, speech.mean + distance, precision, settings))
    return Gaussian(mean, _KEPT_VARIANCE * matches.variance + _ADDED_VARIANCE * corpus.frame_variance)


def blend(
    corpus: Corpus, candidates: Candidates, target: np.ndarray, precision: np.ndarray, settings: DefaultSettings
) -> np.ndarray:
    """The speech's mean, given that each of its (frames, bands) was observed at `target` with this `precision`."""
    bands, regions = target.shape[1], settings.blend_regions
    weights, edges = candidates.weights(_LIKELIHOOD_EXPONENT), np.arange(regions + 1) * bands // regions
    steps = _coefficients(corpus, candidates, weights, edges, np.array([target, np.sqrt(precision)]), settings)
    centres = (edges[:-1] + edges[1:] - 1) / 2
    shares = np.array([np.interp(np.arange(bands), centres, row) for row in np.eye(regions)], np.float32)
    coefficients = steps + weights[:, None] * (1 - steps.sum(axis=2, keepdims=True))  # on the matches themselves
    return combined(corpus, candidates, coefficients.mT @ shares)[0]


def _coefficients(
    corpus: Corpus,
    candidates: Candidates,
    weights: np.ndarray,
    edges: np.ndarray,
    observed: np.ndarray,
    settings: DefaultSettings,
) -> np.ndarray:
    """(windows, regions, matches), on each match's departure from their mean.

    `observed` holds the target and the root of its precision.
    """
    lanes, window, (windows, count) = BandLanes.of(corpus, *edges), candidates.window, weights.shape
    observed = lanes.packed(np.pad(observed, [(0, 0), (window - STEP, window), (0, 0)]).swapaxes(0, 1))
    near, stride = neighbours(len(edges) - 1, _REGION_WIDTH), settings.match_stride
    root, size = candidates.taper**0.25 * stride**0.5, count + _BLOCK - count % _BLOCK
    rows = aligned((len(near), len(lanes.starts) // len(near) * -(-window // stride), size, LANES))
    products, systems = aligned((2, len(near), size, size + -size % LANES))
    rows[:] = products[:] = 0
    frames, prior = corpus.features.view(np.uint16), 1 / (_COVARIANCE_SCALE * weights + np.float32(1e-9))
    solutions = np.empty((windows, len(near), count), np.float32)
    for w, matches in enumerate(zip(candidates.positions, candidates.gains, weights, strict=True)):
        used = _departures(frames, lanes.starts, *matches, observed[w * STEP :], root, w % stride, stride, rows)
        _products(rows, used, count, products)
        _solve(products, near, prior[w], systems, solutions[w])
    return solutions


@kernel
def _departures(
    frames: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    observed: np.ndarray,
    taper: np.ndarray,
    first: int,
    stride: int,
    out: np.ndarray,
) -> int:
    """Each match and then the target, less the matches' mean, and whitened. Returns the vectors used in each region.

    `out` is (regions, vectors, rows, LANES).
    """
    regions, length, rows, _ = out.shape
    count, vectors, width, used = len(positions), len(starts) // regions, observed.shape[2], 0
    for t in range(first, len(taper), stride):
        for vector in range(len(starts)):
            offset, mean = t * frames.shape[1] + item(starts, vector), fill(0)
            at = (vector // vectors * length + used + vector % vectors) * rows * LANES
            for i in range(count):
                value = load(frames, item(positions, i) * frames.shape[1] + offset) + item(gains, i)
                store(out, at + i * LANES, value)
                mean += value * item(weights, i)
            store(out, at + count * LANES, load(observed, 2 * t * width + vector * LANES))
            scale = load(observed, (2 * t + 1) * width + vector * LANES) * item(taper, t)
            for i in range(count + 1):
                store(out, at + i * LANES, (load(out, at + i * LANES) - mean) * scale)
        used += vectors
    return used


@kernel
def _products(rows: np.ndarray, used: int, count: int, out: np.ndarray) -> None:
    """The inner products of each region's rows, on and above the diagonal."""
    regions, length, size, _ = rows.shape
    for region in range(regions):
        for i in range(0, count, 2):
            for j in range(i - i % _BLOCK, size, _BLOCK):
                a = b = c = d = e = f = g = h = fill(0)
                for at in range(region * length * size, (region * length + used) * size, size):
                    upper, lower = load(rows, (at + i) * LANES), load(rows, (at + i + 1) * LANES)
                    one, two = load(rows, (at + j) * LANES), load(rows, (at + j + 1) * LANES)
                    three, four = load(rows, (at + j + 2) * LANES), load(rows, (at + j + 3) * LANES)
                    a, b, c, d = a + upper * one, b + upper * two, c + upper * three, d + upper * four
                    e, f, g, h = e + lower * one, f + lower * two, g + lower * three, h + lower * four
                store(out, (region * size + i) * out.shape[2] + j, lane_sums(a, b, c, d))
                store(out, (region * size + i + 1) * out.shape[2] + j, lane_sums(e, f, g, h))


@kernel
def _solve(products: np.ndarray, near: np.ndarray, prior: np.ndarray, systems: np.ndarray, out: np.ndarray) -> None:
    """Each region's normal equations: the `near` regions' products, with `prior` on the diagonal.

    The right-hand side follows the last column. The systems are symmetric and positive definite, so Gaussian
    elimination needs only the upper triangle, and no pivoting. The regions are interleaved, to hide latency.
    """
    (regions, count), width, size = out.shape, systems.shape[2], systems.size // len(systems)
    for region in range(regions):
        for at in range(0, count * width, LANES):
            total = fill(0)
            for other in range(regions):
                total += load(products, other * size + at) * item(near, region * regions + other)
            store(systems, region * size + at, total)
    for column in range(count):
        for first in range(0, systems.size, size):
            pivot = first + column * width
            scale = 1 / (item(systems, pivot + column) + item(prior, column))
            for lane in range(column - column % LANES, width, LANES):
                scaled = load(systems, pivot + lane) * scale
                for row in range(column + 1, min(lane + LANES, count)):
                    at = first + row * width + lane
                    store(systems, at, load(systems, at) - scaled * item(systems, pivot + row))
    for column in range(count - 1, -1, -1):
        for region in range(regions):
            pivot = region * size + column * width
            rest = item(systems, pivot + count)
            for later in range(column + 1, count):
                rest -= item(systems, pivot + later) * item(out, region * count + later)
            out[region, column] = rest / (item(systems, pivot + column) + item(prior, column))
