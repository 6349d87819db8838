"""The paper's search: the longest matching segment at every frame (eq. 4 and 8)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from lmsenh.dsp.gmm import Gmm
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.paper.likelihood import Levels, band_likelihoods, match_likelihoods, mismatch_likelihoods
from lmsenh.lms.paper.lognormal import amplified, to_linear
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.scan import STEP


@dataclass(frozen=True)
class Compensation:
    """Section 4.1's corpus model: every Gaussian through a channel, plus a noise that changes frame by frame."""

    channel: np.ndarray  # (bands,) log gain
    noise: np.ndarray  # (2, frames, bands) linear moments

    def filtered(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
        return to_linear(means + self.channel, variances)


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


def log_odds(match: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    """Eq. 4 for the best of the candidates on the first axis, as ln(P / (1 - P)): P itself rounds to 1."""
    ranked = np.sort(match, axis=0)
    return ranked[-1] - logsumexp([*ranked[:-1], mismatch], axis=0)


def longest_matches(
    y: np.ndarray,
    corpus: Corpus,
    model: Compensation,
    noises: np.ndarray,
    levels: Levels,
    shortlists: np.ndarray,
    settings: PaperSettings,
) -> Matches:
    """Eq. 8 at every frame.

    Row i of `shortlists` holds corpus positions to set against the first frame of stretch i. The stretch's other
    frames are set against the positions that follow those; the other candidates of eq. 4's sum are left out.
    """
    frames, longest, shared = len(y), settings.paper_longest_frames, settings.paper_shortlist_steps * STEP
    weights, means, variances = band_mixtures(corpus.gmm, settings.paper_mixture_size)
    mismatch = mismatch_likelihoods(y, weights, model.filtered(means, variances), model.noise, noises, levels, longest)
    gaussians = model.filtered(corpus.gmm.means, corpus.gmm.variances)
    found = []
    for first, candidates in zip(range(0, frames, shared), shortlists, strict=True):
        span = np.arange(shared + longest - 1)
        times = np.minimum(first + span, frames - 1)
        positions = candidates[:, None] + span
        speech = gaussians[:, corpus.labels.take(positions, mode="clip")] + model.noise[:, None, times]
        match = match_likelihoods(y[times], speech, noises, levels, shared, longest)
        count = min(shared, frames - first)
        begins = positions[:, :count]
        room = corpus.starts.take(corpus.utterance(begins) + 1, mode="clip") - begins
        room = np.minimum(room, frames - times[:count])
        best = np.where(np.arange(longest) < room[..., None], match[:, :count].max(axis=(3, 4)), -np.inf)
        odds = log_odds(best, mismatch[first : first + count])
        for t, n in enumerate(odds.argmax(axis=1)):
            winner = best[:, t, n].argmax()
            kind, gain = np.unravel_index(match[winner, t, n].argmax(), match.shape[3:])
            segment = y[first + t : first + t + n + 1], speech[:, winner, t : t + n + 1]
            choice = _best_levels(*segment, noises[:, kind], levels, int(gain))
            found.append((begins[winner, t], n + 1, odds[t, n], kind, gain, choice))
    positions, lengths, odds, kinds, gains, choices = map(np.array, zip(*found, strict=True))
    h, q = np.divmod(choices, gains[:, None] + 1)
    steps = np.log(levels.speech)
    return Matches(
        positions, lengths, expit(odds), steps[gains], steps[h], amplified(noises[:, kinds], levels.noise[q])
    )


def _best_levels(y: np.ndarray, speech: np.ndarray, noise: np.ndarray, levels: Levels, gain: int) -> np.ndarray:
    """Each band's best levels in eq. 3, as one number: the channel's times (gain + 1), plus the noise's."""
    speech_levels, noise_levels = levels.speech[gain : gain + levels.channels], levels.noise[: gain + 1]
    bands = band_likelihoods(y, np.ascontiguousarray(speech), np.ascontiguousarray(noise), speech_levels, noise_levels)
    return bands.reshape(-1, y.shape[1]).argmax(axis=0)
