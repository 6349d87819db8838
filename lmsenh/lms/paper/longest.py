"""The paper's search: the longest matching segment at every frame (eq. 4 and 8)."""

from dataclasses import dataclass

import numpy as np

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


def longest_matches(
    y: np.ndarray,
    linear: LinearCorpus,
    model: Compensation,
    noises: np.ndarray,
    levels: Levels,
    shortlists: np.ndarray,
    longest: int,
) -> Matches:
    """Eq. 8 at every frame.

    Row w of `shortlists` holds corpus positions to set against frame w * STEP, or -1 for none. The frames up to the
    next row's are set against the positions that follow those; the other candidates of eq. 4's sum are left out.
    """
    frames, corpus, candidates = len(y), linear.corpus, shortlists.shape[1]
    gaussians, mixtures = model.filtered(linear.gaussians), model.filtered(linear.mixtures)
    mismatch = mismatch_likelihoods(y, linear.mixture_weights, mixtures, model.noise, noises, levels, longest)
    span, rows = np.arange(STEP + longest - 1), max(_BLOCK // candidates, 1)
    blocks = []
    for row in range(0, len(shortlists), rows):
        listed = shortlists[row : row + rows]
        times = np.minimum(STEP * np.arange(row, row + len(listed)).repeat(candidates)[:, None] + span, frames - 1)
        labels = corpus.labels.take(listed.reshape(-1, 1) + span, mode="clip")
        heard, speech = y[times], gaussians.take(labels, axis=1) + model.noise.take(times, axis=1)
        match = match_likelihoods(heard, speech, noises, levels, STEP, longest)

        starts = np.arange(row * STEP, min((row + rows) * STEP, frames))
        own, offsets = np.divmod(starts - row * STEP, STEP)
        entries = own * candidates + np.arange(candidates)[:, None]  # (candidates, starts): indices of `match`
        begins = listed.ravel()[entries] + offsets
        room = np.minimum(corpus.starts.take(corpus.utterance(begins) + 1, mode="clip") - begins, frames - starts)
        room *= listed.ravel()[entries] >= 0
        best = np.where(np.arange(longest) < room[..., None], match.max(axis=(3, 4))[entries, offsets], -np.inf)
        odds = log_odds(best, mismatch[starts])
        each, lasts = np.arange(len(starts)), odds.argmax(axis=1)
        winners = best[:, each, lasts].argmax(axis=0)
        won = entries[winners, each]
        kinds, gains = np.divmod(match[won, offsets, lasts].reshape(len(won), -1).argmax(axis=1), levels.gains)
        h, q = best_levels(heard, speech, noises, levels, np.column_stack([won, offsets, lasts + 1, kinds, gains]))
        blocks.append((begins[winners, each], lasts + 1, odds[each, lasts], kinds, gains, h, q))
    positions, lengths, odds, kinds, gains, h, q = map(np.concatenate, zip(*blocks, strict=True))
    steps = np.log(levels.speech)
    return Matches(
        positions,
        lengths,
        expit(odds),
        steps[gains],
        steps[h],
        amplified(noises[:, kinds], levels.noise[q]),
    )
