"""Section 4.1: smooth the segments' estimates, compensate the corpus model with them, and search again."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import powers
from lmsenh.lms import scan
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.explanation import Explanation, Pass
from lmsenh.lms.features import FLOOR, FrontEnd
from lmsenh.lms.likelihood import Levels
from lmsenh.lms.lognormal import amplified, density_weights, to_linear, to_log
from lmsenh.lms.longest import SHARED, Compensation, Matches, longest_matches
from lmsenh.lms.settings import EnhanceSettings

_EDGE = 20  # frames at each end that are taken to hold no speech
_SETTLED = 0.05  # a smaller relative change of the mean segment length ends the iteration
_WINDOW = 24  # frames on which the scan ranks the candidates
_RESIDUAL = Levels(gains=4, channels=3)  # after the first iteration, little is left to find
_LEAST_VARIANCE = 0.05


def white_noise(front: FrontEnd) -> np.ndarray:
    """(2, bands): linear moments of a Gaussian fitted to the log spectrum of white noise at the corpus's power."""
    samples = np.random.default_rng(0).standard_normal(10 * RATE, np.float32)
    return _fitted(front.log_mel(front.density(front.stft.analyse(samples)))[2:-2])


def _fitted(frames: np.ndarray) -> np.ndarray:
    return to_linear(frames.mean(axis=0), np.maximum(frames.var(axis=0), _LEAST_VARIANCE))


def normalising_gain(observed: np.ndarray, model: np.ndarray, widths: np.ndarray) -> float:
    """Section 3.1: match the input's power to the model's, then that of the bands that are still too loud."""
    loud = observed * (model @ widths) >= model * (observed @ widths) * (1 - 1e-6)
    return float((model @ (widths * loud)) / (observed @ (widths * loud)))


def balanced(matches: Matches) -> Matches:
    """The same fit, with the loss that all bands share counted as gain rather than as channel.

    In a compensated model the fitted h lowers the old noise along with the speech, but eq. 17 keeps it for the speech
    alone. Since h is never positive, the model's speech would sink into its noise a little more at each iteration.
    """
    shared = matches.channels.mean(axis=1)
    return replace(matches, gains=matches.gains + shared, channels=matches.channels - shared[:, None])


def smooth_channel(matches: Matches) -> np.ndarray:
    """Eq. 9."""
    return np.average(matches.channels, axis=0, weights=matches.posteriors + 1e-9)


def smooth_in_time(matches: Matches, values: np.ndarray) -> np.ndarray:
    """Eq. 10: at each frame, the posterior-weighted mean of `values` (frames, ...) over the segments that hold it."""
    total, weight = np.zeros(values.shape), np.zeros(len(values))
    for t, (length, posterior) in enumerate(zip(matches.lengths, matches.posteriors + 1e-9, strict=True)):
        total[t : t + length] += posterior * values[t]
        weight[t : t + length] += posterior
    return (total.T / weight).T


def accumulate(model: Compensation, matches: Matches) -> Compensation:
    """Eq. 17 to 19. Eq. 10 averages the noise's linear moments, since "no noise" has no logarithm."""
    noise = smooth_in_time(matches, matches.noises.swapaxes(0, 1)).swapaxes(0, 1)
    gain = smooth_in_time(matches, matches.gains)[:, None]
    return Compensation(model.channel + smooth_channel(matches), model.noise + amplified(noise, np.exp(-gain)))


def shortlists(y: np.ndarray, corpus: Corpus, channel: np.ndarray, noise: np.ndarray, count: int) -> np.ndarray:
    """Candidates for `longest_matches`, ranked under one guess at the channel and the noise (linear moments)."""
    speech = np.ascontiguousarray(to_linear(corpus.gmm.means + channel, corpus.gmm.variances).swapaxes(1, 2))
    stretches = [slice(first, first + SHARED) for first in range(0, len(y), SHARED)]
    table = np.vstack([powers(y[part]) @ density_weights(speech, noise[:, part].mean(axis=1)) for part in stretches])
    found = scan.shortlist(scan.quantise(table), corpus.labels, corpus.starts, _WINDOW, count)
    return scan.filled(found[:: SHARED // scan.STEP])


def _log_noise(noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, variance = to_log(noise.astype(float) + np.array([FLOOR, 0])[:, None, None])
    return mean.astype(np.float32), np.maximum(variance, _LEAST_VARIANCE, dtype=np.float32)


def explain(y: np.ndarray, corpus: Corpus, front: FrontEnd, settings: EnhanceSettings) -> Explanation:
    """The paper's iteration on log-mel frames `y`."""
    widths = front.spread.sum(axis=1)
    observed = np.exp(y).mean(axis=0)
    white, measured = white_noise(front), _fitted(np.concatenate([y[:_EDGE], y[-_EDGE:]]))
    model = Compensation(np.zeros(y.shape[1]), np.zeros((2, *y.shape), np.float32))
    speech = uniform_filter1d(np.log(np.maximum(observed - measured[0], observed / 10) / corpus.power), 5)
    guess = (speech if settings.channel else np.full_like(speech, np.median(speech)), measured[:, None] + model.noise)
    passes: list[Pass] = []
    while len(passes) < settings.iterations and not _settled(passes):
        levels = _RESIDUAL if passes else Levels()
        power = corpus.power * np.exp(model.channel) + model.noise[0].mean(axis=0)
        gain = normalising_gain(observed, power, widths)
        noises = np.stack([amplified(white, power @ widths / widths.sum()), amplified(measured, gain)], axis=1)
        matches = longest_matches(
            y + np.float32(np.log(gain)),
            corpus,
            model,
            noises,
            levels if settings.channel else Levels(levels.gains, 1),
            shortlists(y, corpus, *guess, settings.candidates),
        )
        if passes:
            matches = balanced(matches)
        model = accumulate(model, matches)
        to_input = smooth_in_time(matches, matches.gains)[:, None] - np.log(gain)  # from the model's scale
        guess = (model.channel + to_input.mean(), amplified(model.noise, np.exp(to_input)))
        passes.append(Pass(matches.positions, matches.lengths, guess[0], *_log_noise(guess[1])))
    labels = corpus.labels[passes[-1].best_frames()]
    mean = corpus.gmm.means[labels] + model.channel + to_input
    return Explanation(passes, mean, corpus.gmm.variances[labels])


def _settled(passes: list[Pass]) -> bool:
    return len(passes) > 1 and abs(passes[-1].lengths.mean() / passes[-2].lengths.mean() - 1) < _SETTLED
