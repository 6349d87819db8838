"""The paper's search: the longest matching segment at every frame (eq. 4 and 8)."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.quick import expit
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.paper.likelihood import Levels, best_levels, match_likelihoods, mismatch_likelihoods
from lmsenh.lms.paper.lognormal import amplified, to_linear
from lmsenh.lms.scan import STEP

_BLOCK = 128  # candidates evaluated at a time, which bounds the memory


@dataclass(frozen=True)
class Compensation:
    """Section 4.1's corpus model: every Gaussian through a channel, plus a noise that changes frame by frame."""

    channel: np.ndarray  # (bands,) log gain
    noise: np.ndarray  # (2, frames, bands) linear moments

    def filtered(self, moments: np.ndarray) -> np.ndarray:
        return amplified(moments, np.exp(self.channel, dtype=np.float32))


@dataclass(frozen=True)
class Shortlists:
    """Eq. 4's candidates. Row w is set against the input from frame w * STEP, and serves STEP starts."""

    positions: np.ndarray  # (windows, candidates) in the corpus
    frames: np.ndarray  # (windows, candidates) for which each is a candidate: 0, or at least STEP


@dataclass(frozen=True)
class Matches:
    """Eq. 8's estimates for the segment that starts at each frame."""

    positions: np.ndarray  # (frames,) in the corpus
    lengths: np.ndarray  # (frames,)
    posteriors: np.ndarray  # (frames,)
    gains: np.ndarray  # (frames,) g
    channels: np.ndarray  # (frames, bands) h
    noises: np.ndarray  # (2, frames, bands) linear moments of the chosen noise model at the levels q


def band_mixtures(gmm: Gmm, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights, means and variances (components, bands) for eq. 5, which sees each band's marginal alone.

    Thousands of Gaussians in one dimension are merged, neighbour with neighbour, into `size` of the same moments.
    """
    order = np.argsort(gmm.means, axis=0)
    means, variances = (np.take_along_axis(part, order, 0).astype(float) for part in (gmm.means, gmm.variances))
    count = min(size, len(means))
    cuts = np.arange(count) * len(means) // count
    weights, first, second = (
        np.add.reduceat(gmm.weights[order] * moment, cuts) for moment in (1.0, means, variances + means**2)
    )
    return weights.astype(np.float32), first / weights, second / weights - (first / weights) ** 2


@dataclass(frozen=True)
class LinearCorpus:
    """A corpus with its Gaussians as linear moments, which every pass over every input needs."""

    corpus: Corpus
    gaussians: np.ndarray  # (2, Gaussians, bands)
    by_band: np.ndarray  # the same as (2, bands, Gaussians)
    mixture_weights: np.ndarray  # (components, bands) of `band_mixtures`
    mixtures: np.ndarray  # (2, components, bands)

    @classmethod
    def of(cls, corpus: Corpus, mixture_size: int) -> "LinearCorpus":
        gaussians = to_linear(corpus.gmm.means, corpus.gmm.variances)
        weights, *mixtures = band_mixtures(corpus.gmm, mixture_size)
        return cls(corpus, gaussians, np.ascontiguousarray(gaussians.swapaxes(1, 2)), weights, to_linear(*mixtures))


def log_odds(match: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    """Eq. 4 for the best of the candidates on the first axis, as ln(P / (1 - P)): P itself rounds to 1."""
    ranked = np.sort(match, axis=0)
    return ranked[-1] - np.logaddexp.reduce([*ranked[:-1], mismatch])


def band_mismatch(
    y: np.ndarray, linear: LinearCorpus, model: Compensation, noises: np.ndarray, levels: Levels, longest: int
) -> np.ndarray:
    """Eq. 5 as printed, (frames, lengths): each band of each frame may come from any corpus frame."""
    mixtures = model.filtered(linear.mixtures)
    return mismatch_likelihoods(y, linear.mixture_weights, mixtures, model.noise, noises, levels, longest)


def frame_mismatch(likelihoods: np.ndarray, longest: int) -> np.ndarray:
    """In place of eq. 5, (frames, lengths): the sum of the frames' own log-likelihoods over each segment."""
    return np.cumsum(sliding_window_view(np.pad(likelihoods, (0, longest - 1)), longest), axis=1)


def longest_matches(
    y: np.ndarray,
    linear: LinearCorpus,
    model: Compensation,
    noises: np.ndarray,
    levels: Levels,
    shortlists: Shortlists,
    mismatch: np.ndarray,
) -> Matches:
    """Eq. 8 at every frame, for the lengths that `mismatch` (frames, lengths) has. Eq. 4 sums over the shortlist."""
    corpus, gaussians, longest = linear.corpus, model.filtered(linear.gaussians), mismatch.shape[1]
    match, choices = _shortlist_likelihoods(
        y, corpus.labels, gaussians, model.noise, noises, levels, shortlists, longest
    )
    starts = np.arange(len(y))
    rows, offsets = np.divmod(starts, STEP)
    begins = shortlists.positions[rows].T + offsets  # (candidates, frames)
    room = np.minimum(corpus.starts.take(corpus.utterance(begins) + 1, mode="clip") - begins, len(y) - starts)
    best = np.where(np.arange(longest) < room[..., None], match[rows, :, offsets].swapaxes(0, 1), -np.inf)
    odds = log_odds(best, mismatch)
    lasts = odds.argmax(axis=1)
    winners = best[:, starts, lasts].argmax(axis=0)
    positions, lengths = begins[winners, starts], lasts + 1
    kinds, gains = np.divmod(choices[rows, winners, offsets, lasts], levels.gains)
    segments = np.column_stack([positions, lengths, kinds, gains])
    h, q = best_levels(y, corpus.labels, gaussians, model.noise, noises, levels, segments)
    steps, noise = np.log(levels.speech), amplified(noises[:, kinds], levels.noise[q])
    return Matches(positions, lengths, expit(odds[starts, lasts]), steps[gains], steps[h], noise)


def _shortlist_likelihoods(
    y: np.ndarray,
    labels: np.ndarray,
    gaussians: np.ndarray,
    added: np.ndarray,
    noises: np.ndarray,
    levels: Levels,
    shortlists: Shortlists,
    longest: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 3 as (windows, candidates, starts, lengths), and the number of the noise model and gain at its maximum."""
    match = np.full((*shortlists.frames.shape, STEP, longest), -np.inf, np.float32)
    choices, spans = np.zeros(match.shape, np.intp), np.minimum(shortlists.frames, STEP + longest - 1)
    for frames in np.unique(spans[spans > 0]):
        alike, span, lengths = np.argwhere(spans == frames), np.arange(frames), min(frames, longest)
        for first in range(0, len(alike), _BLOCK):
            rows, ranks = alike[first : first + _BLOCK].T
            times = np.minimum(STEP * rows[:, None] + span, len(y) - 1)
            sequences = labels.take(shortlists.positions[rows, ranks, None] + span, mode="clip")
            speech = gaussians.take(sequences, axis=1) + added.take(times, axis=1)
            found = match_likelihoods(y[times], speech, noises, levels, STEP, lengths)
            found = found.reshape(*found.shape[:3], -1)
            choices[rows, ranks, :, :lengths] = chosen = found.argmax(axis=3)
            match[rows, ranks, :, :lengths] = np.take_along_axis(found, chosen[..., None], 3)[..., 0]
    return match, choices
