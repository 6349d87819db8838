"""The corpus segments that eq. 3 and 4 are evaluated on, since the whole corpus would cost too much.

A scan of the Gaussian sequences gives each window of the input a pool. The pool is then ranked on the corpus's own
frames, by the distance between cepstra, which hides the pitch that 50 narrow bands resolve. Both steps work under one
guess at the channel and the noise, where eq. 3 fits them to each segment.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from lmsenh.dsp.gmm import Gmm, powers
from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.mel import dct_matrix
from lmsenh.dsp.simd import exp, from_half, item, lane_sum, log, prefetch, store, vectors_of
from lmsenh.lms import scan
from lmsenh.lms.corpus.features import FLOOR
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.paper.lognormal import amplified, density_weights
from lmsenh.lms.paper.longest import LinearCorpus, Shortlists
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.scan import STEP

LANES = 16  # cepstra that the kernel holds for a frame
load, fill = vectors_of(LANES)

_AHEAD = 2  # segments that are fetched from memory before their turn


@dataclass(frozen=True)
class Guess:
    """The input without its channel, as corpus speech plus noise."""

    y: np.ndarray  # (frames, bands)
    noise: np.ndarray  # (2, frames, bands) linear moments

    @classmethod
    def of(cls, y: np.ndarray, channel: np.ndarray, noise: np.ndarray, floor: np.ndarray | float = 0) -> "Guess":
        """Build it from the input, the speech's log gain in each band, and the noise as it is in the input.

        The corpus's frames already hold a noise of power `floor`, so only the excess over that is added to them.
        """
        excess = np.maximum(np.exp(-channel) - floor / (noise[0] + FLOOR), 0)
        return cls((y - channel).astype(np.float32), amplified(noise, excess))


def corpus_floor(gmm: Gmm, quantile: float) -> np.ndarray:
    """(bands,): the power below which that share of the corpus's frames lie."""
    return np.exp(np.quantile(gmm.means, quantile, axis=0, weights=gmm.weights, method="inverted_cdf"))


def frame_likelihoods(guess: Guess, linear: LinearCorpus, settings: PaperSettings) -> tuple[np.ndarray, np.ndarray]:
    """The scan's table (frames, Gaussians), and each frame's log-likelihood (frames,) under its likeliest Gaussian."""
    frames, tables, peaks = settings.paper_scan_noise_frames, [], []
    for first in range(0, len(guess.y), frames):
        weights = density_weights(linear.by_band, guess.noise[:, first : first + frames].mean(axis=1))
        table = powers(guess.y[first : first + frames]) @ weights
        tables.append(scan.quantise(table))
        peaks.append(table.max(axis=1))
    return np.vstack(tables), np.concatenate(peaks)


def pools(table: np.ndarray, corpus: Corpus, settings: PaperSettings) -> np.ndarray:
    """(windows, pool) corpus positions. Window w starts at frame w * STEP."""
    window, size = settings.paper_scan_steps * STEP, max(settings.paper_pool, settings.candidates)
    return scan.filled(scan.shortlist(table, corpus.labels, corpus.starts, window, size, settings.paper_pool_spacing))


def shortlists(guess: Guess, corpus: Corpus, pool: np.ndarray, settings: PaperSettings) -> Shortlists:
    """The nearest of each pool, the nearest first.

    The bands that the noise masks are estimated from the nearest segments, and the pool is then ranked again.
    """
    kept = max(settings.paper_voters, settings.candidates)
    pool, found = _nearest(pool, distances(guess, corpus, pool, settings), kept)
    more = continuations(corpus, pool[:, 0], settings)
    pool, found = _nearest(np.hstack([pool, more]), np.hstack([found, distances(guess, corpus, more, settings)]), kept)
    if settings.paper_voters:
        guess = unmasked(guess, consensus(corpus, pool, found, settings))
        found = distances(guess, corpus, pool, settings)
    pool, found = _nearest(pool, found, settings.candidates)
    return Shortlists(pool, _frames_in_beam(guess, corpus, pool, found, settings))


def _frames_in_beam(
    guess: Guess, corpus: Corpus, pool: np.ndarray, found: np.ndarray, settings: PaperSettings
) -> np.ndarray:
    """Follow each segment through the next windows, until its distance is over `paper_beam` times a window's least."""
    window, limits = settings.paper_scan_steps * STEP, settings.paper_beam * found[:, :1]
    is_near = found <= limits
    frames = is_near * window
    for lag in range(1, (settings.paper_longest_frames + 2 * STEP - 2 - window) // STEP + 1):
        later = np.minimum(np.roll(pool, lag, axis=0) + lag * STEP, len(corpus.labels) - window)
        is_near &= np.roll(distances(guess, corpus, later, settings) <= limits, -lag, axis=0)
        frames += is_near * STEP
    return frames


def _nearest(pool: np.ndarray, found: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` nearest, in order. The repeats of a position are infinitely far."""
    order = np.argsort(pool, axis=1, kind="stable")
    pool, found = np.take_along_axis(pool, order, axis=1), np.take_along_axis(found, order, axis=1)
    found[:, 1:][pool[:, 1:] == pool[:, :-1]] = np.inf
    order = np.argsort(found, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(pool, order, axis=1), np.take_along_axis(found, order, axis=1)


def continuations(corpus: Corpus, best: np.ndarray, settings: PaperSettings) -> np.ndarray:
    """(windows, neighbours): where the neighbouring windows' `best` lead in each window, if their utterance lasts."""
    own, reach = np.arange(len(best))[:, None], settings.paper_continuation_steps
    others = np.clip(own + np.arange(-reach, reach + 1), 0, len(best) - 1)
    positions, utterances = best[others] + STEP * (own - others), corpus.utterance(best)[others]
    ends = positions + settings.paper_scan_steps * STEP
    inside = (positions >= corpus.starts[utterances]) & (ends <= corpus.starts[utterances + 1])
    return np.where(inside, positions, best[own])


def consensus(corpus: Corpus, pool: np.ndarray, found: np.ndarray, settings: PaperSettings) -> np.ndarray:
    """(frames, bands): the mean of the segments over each frame, weighted by their distances `found`."""
    taper = _taper(settings)
    relative = found / (found.min(axis=1, keepdims=True) + 1e-6)
    weights = scipy.special.softmax(relative * -settings.paper_vote_sharpness, axis=1)
    total = np.zeros((len(pool) * STEP + len(taper) - STEP, corpus.features.shape[1] + 1), np.float32)
    _add_segments(corpus.features.view(np.uint16), pool, weights.astype(np.float32), taper, total)
    return total[:, :-1] / total[:, -1:]


def unmasked(guess: Guess, speech: np.ndarray) -> Guess:
    """Clean speech: the estimate `speech`, moved towards the input as far as it stands above the noise."""
    speech = speech[: len(guess.y)]
    mixed = np.exp(speech) + guess.noise[0]
    heard = np.exp(speech) / mixed
    return Guess(speech + heard * (guess.y - np.log(mixed)), np.zeros_like(guess.noise))


def distances(guess: Guess, corpus: Corpus, pool: np.ndarray, settings: PaperSettings) -> np.ndarray:
    """Squared distances of liftered cepstra and their slopes, tapered: section 4.2 uses the middle of a segment."""
    count, bands = settings.paper_cepstra, guess.y.shape[1]
    basis = np.zeros((bands, LANES), np.float32)
    basis[:, :count] = dct_matrix(count, bands).T * np.sqrt(np.minimum(1 + np.arange(count), settings.paper_lifter))
    weights = np.float32(settings.paper_gain_tolerance), np.float32(settings.paper_slope_weight)
    y, noise = np.ascontiguousarray(guess.y), np.ascontiguousarray(guess.noise[0])
    out = np.empty(pool.shape, np.float32)
    _distances(y, noise, corpus.features.view(np.uint16), pool, basis, _taper(settings), *weights, out)
    return out


def _taper(settings: PaperSettings) -> np.ndarray:
    window = settings.paper_scan_steps * STEP
    return np.sin(np.pi * (np.arange(window, dtype=np.float32) + 0.5) / window) ** 2


@kernel
def _add_segments(
    frames: np.ndarray, pool: np.ndarray, weights: np.ndarray, taper: np.ndarray, out: np.ndarray
) -> None:
    """The last column holds the sum of the weights."""
    bands = frames.shape[1]
    for w in range(len(pool)):
        for i in range(pool.shape[1]):
            for t in range(len(taper)):
                row, speech, weight = out[w * STEP + t], frames[pool[w, i] + t], weights[w, i] * taper[t]
                for k in range(bands):
                    row[k] += weight * from_half(speech[k])
                row[bands] += weight


@kernel
def _distances(
    y: np.ndarray,
    noise: np.ndarray,
    frames: np.ndarray,
    pool: np.ndarray,
    basis: np.ndarray,
    taper: np.ndarray,
    gain_tolerance: np.float32,
    slope_weight: np.float32,
    out: np.ndarray,
) -> None:
    bands = y.shape[1]
    errors, cepstra = np.ones(len(taper) * bands + LANES, np.float32), np.empty((len(taper), LANES), np.float32)
    logs = errors.copy()
    for w in range(len(pool)):
        length, first = min(len(taper), len(y) - w * STEP), w * STEP * bands
        size = length * bands
        for i in range(pool.shape[1]):
            segment, coming = pool[w, i] * bands, pool[w, min(i + _AHEAD, pool.shape[1] - 1)] * bands
            for part in range(0, size, LANES):
                j = min(part, size - LANES)  # the last vector may overlap the one before
                prefetch(frames, coming + j)
                store(errors, j, exp(load(frames, segment + j)) + load(noise, first + j))
            for j in range(0, size, LANES):  # two short loops overlap better in the processor than one long one
                store(logs, j, log(load(errors, j)))
            for part in range(0, size, LANES):
                j = min(part, size - LANES)
                store(errors, j, load(y, first + j) - load(logs, j))
            for t in range(0, len(taper), STEP):  # the sums of four frames overlap in the processor
                one = two = three = four = fill(0)
                for k in range(bands):
                    row, at = load(basis, k * LANES), t * bands + k
                    one += row * item(errors, at)
                    two += row * item(errors, at + bands)
                    three += row * item(errors, at + 2 * bands)
                    four += row * item(errors, at + 3 * bands)
                store(cepstra, t * LANES, one)
                store(cepstra, (t + 1) * LANES, two)
                store(cepstra, (t + 2) * LANES, three)
                store(cepstra, (t + 3) * LANES, four)
            level = weight = np.float32(0)
            for t in range(length):
                level, weight = level + taper[t] * cepstra[t, 0], weight + taper[t]
            for t in range(length):
                cepstra[t, 0] -= gain_tolerance * level / weight
            total = fill(0)
            for t in range(length):
                at = t * LANES
                total += load(cepstra, at) * load(cepstra, at) * taper[t]
                if 2 <= t < length - 2:
                    after = load(cepstra, at + LANES) + load(cepstra, at + 2 * LANES)
                    slope = after - load(cepstra, at - LANES) - load(cepstra, at - 2 * LANES)
                    total += slope * slope * (taper[t] * slope_weight)
            out[w, i] = lane_sum(total)
