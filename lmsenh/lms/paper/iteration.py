"""Section 4.1: smooth the segments' estimates, compensate the corpus model with them, and search again."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import powers
from lmsenh.lms import scan
from lmsenh.lms.corpus.features import FLOOR, FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.explanation import Explanation, Pass
from lmsenh.lms.paper.likelihood import Levels
from lmsenh.lms.paper.lognormal import amplified, density_weights, to_linear, to_log
from lmsenh.lms.paper.longest import Compensation, Matches, longest_matches
from lmsenh.lms.paper.settings import PaperSettings


def white_noise(front: FrontEnd, variance_floor: float) -> np.ndarray:
    """(2, bands): linear moments of a Gaussian fitted to the log spectrum of white noise at the corpus's power."""
    samples = np.random.default_rng(0).standard_normal(10 * RATE, np.float32)
    return _fitted(front.log_mel(front.density(front.stft.analyse(samples)))[2:-2], variance_floor)


def _fitted(frames: np.ndarray, variance_floor: float) -> np.ndarray:
    return to_linear(frames.mean(axis=0), np.maximum(frames.var(axis=0), variance_floor))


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


def shortlists(
    y: np.ndarray, corpus: Corpus, channel: np.ndarray, noise: np.ndarray, settings: PaperSettings
) -> np.ndarray:
    """Candidates for `longest_matches`, ranked under one guess at the channel and the noise (linear moments)."""
    speech = np.ascontiguousarray(to_linear(corpus.gmm.means + channel, corpus.gmm.variances).swapaxes(1, 2))
    steps = settings.paper_shortlist_steps
    window = max(settings.paper_scan_steps, steps) * scan.STEP  # so that each start frame's segment is in the corpus
    stretches = [slice(first, first + steps * scan.STEP) for first in range(0, len(y), steps * scan.STEP)]
    table = np.vstack([powers(y[part]) @ density_weights(speech, noise[:, part].mean(axis=1)) for part in stretches])
    found = scan.shortlist(scan.quantise(table), corpus.labels, corpus.starts, window, settings.candidates)
    return scan.filled(found[::steps])


def _log_noise(noise: np.ndarray, variance_floor: float) -> tuple[np.ndarray, np.ndarray]:
    mean, variance = to_log(noise.astype(float) + np.array([FLOOR, 0])[:, None, None])
    return mean.astype(np.float32), np.maximum(variance, variance_floor, dtype=np.float32)


def explain(y: np.ndarray, corpus: Corpus, front: FrontEnd, settings: PaperSettings) -> Explanation:
    """The paper's iteration on log-mel frames `y`."""
    widths = front.spread.sum(axis=1)
    observed = np.exp(y).mean(axis=0)
    edge, floor = settings.paper_noise_frames, settings.paper_variance_floor
    white, measured = white_noise(front, floor), _fitted(np.concatenate([y[:edge], y[-edge:]]), floor)
    model = Compensation(np.zeros(y.shape[1]), np.zeros((2, *y.shape), np.float32))
    denoised = np.maximum(observed - measured[0], observed * settings.paper_start_floor)
    speech = uniform_filter1d(np.log(denoised / corpus.power), settings.paper_start_bands)
    guess = (speech if settings.channel else np.full_like(speech, np.median(speech)), measured[:, None] + model.noise)
    passes: list[Pass] = []
    while len(passes) < settings.iterations and not _settled(passes, settings.paper_stop_change):
        power = corpus.power * np.exp(model.channel) + model.noise[0].mean(axis=0)
        gain = normalising_gain(observed, power, widths)
        noises = np.stack([amplified(white, power @ widths / widths.sum()), amplified(measured, gain)], axis=1)
        matches = longest_matches(
            y + np.float32(np.log(gain)),
            corpus,
            model,
            noises,
            _levels(settings, is_first=not passes),
            shortlists(y, corpus, *guess, settings),
            settings,
        )
        if passes and settings.paper_balance:
            matches = balanced(matches)
        model = accumulate(model, matches)
        to_input = smooth_in_time(matches, matches.gains)[:, None] - np.log(gain)  # from the model's scale
        guess = (model.channel + to_input.mean(), amplified(model.noise, np.exp(to_input)))
        passes.append(Pass(matches.positions, matches.lengths, guess[0], *_log_noise(guess[1], floor)))
    labels = corpus.labels[passes[-1].best_frames()]
    mean = corpus.gmm.means[labels] + model.channel + to_input
    return Explanation(passes, mean, corpus.gmm.variances[labels])


def _levels(settings: PaperSettings, is_first: bool) -> Levels:
    """Later iterations search a narrower grid, since the model is already compensated."""
    gains = settings.paper_gain_levels if is_first else settings.paper_later_gain_levels
    channels = settings.paper_channel_levels if is_first else settings.paper_later_channel_levels
    return Levels(gains, channels if settings.channel else 1, settings.paper_level_step_db)


def _settled(passes: list[Pass], stop_change: float) -> bool:
    return len(passes) > 1 and abs(passes[-1].lengths.mean() / passes[-2].lengths.mean() - 1) < stop_change
