"""Section 4.1: smooth the segments' estimates, compensate the corpus model with them, and search again."""

from dataclasses import replace

import numpy as np
import scipy

from lmsenh.dsp import RATE
from lmsenh.lms.corpus.features import FLOOR, FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.explanation import Explanation, Pass
from lmsenh.lms.paper.likelihood import Levels
from lmsenh.lms.paper.lognormal import amplified, to_linear, to_log
from lmsenh.lms.paper.longest import Compensation, LinearCorpus, Matches, band_mismatch, frame_mismatch, longest_matches
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.paper.shortlist import Guess, corpus_floor, frame_likelihoods, pools, shortlists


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


def smooth_channel(matches: Matches, shares: np.ndarray | float = 1) -> np.ndarray:
    """Eq. 9, with the further weights `shares` (frames, bands)."""
    weights = np.broadcast_to((matches.posteriors[:, None] + 1e-9) * shares, matches.channels.shape)
    return np.average(matches.channels, axis=0, weights=weights)


def smooth_in_time(matches: Matches, values: np.ndarray) -> np.ndarray:
    """Eq. 10: at each frame, the posterior-weighted mean of `values` (frames, ...) over the segments that hold it."""
    total, weight = np.zeros(values.shape), np.zeros(len(values))
    for lag in reversed(range(matches.lengths.max())):
        posteriors = ((matches.posteriors + 1e-9) * (matches.lengths > lag))[: max(len(values) - lag, 0)]
        total[lag:] += (posteriors * values[: len(posteriors)].T).T
        weight[lag:] += posteriors
    return (total.T / weight).T


def smooth_noise(matches: Matches, least: np.ndarray) -> np.ndarray:
    """Eq. 10, then eq. 15 and 16. The level "no noise" has no logarithm, and counts as the noise `least` (2, bands)."""
    noises = np.where(matches.noises[0] > 0, matches.noises, least[:, None]).astype(float)
    return to_linear(*smooth_in_time(matches, np.stack(to_log(noises), axis=1)).swapaxes(0, 1))


def accumulate(
    model: Compensation, matches: Matches, least: np.ndarray, shares: np.ndarray | float = 1
) -> Compensation:
    """Eq. 17 to 19."""
    noise, gain = smooth_noise(matches, least), smooth_in_time(matches, matches.gains)[:, None]
    return Compensation(model.channel + smooth_channel(matches, shares), model.noise + amplified(noise, np.exp(-gain)))


def _log_noise(noise: np.ndarray, variance_floor: float) -> tuple[np.ndarray, np.ndarray]:
    mean, variance = to_log(noise.astype(float) + np.array([FLOOR, 0])[:, None, None])
    return mean.astype(np.float32), np.maximum(variance, variance_floor, dtype=np.float32)


class PaperSearch:
    """The paper's iteration, on one corpus."""

    def __init__(self, corpus: Corpus, front: FrontEnd, settings: PaperSettings) -> None:
        self.corpus, self.settings = corpus, settings
        self.linear = LinearCorpus.of(corpus, settings.paper_mixture_size)
        self.white = white_noise(front, settings.paper_variance_floor)
        self.floor = corpus_floor(corpus.gmm, settings.paper_corpus_floor)
        self.widths = front.spread.sum(axis=1)

    def explain(self, y: np.ndarray) -> Explanation:
        """Match the log-mel frames `y`. The result's `channel` and `noise` are the estimates as they are in the
        input.
        """
        corpus, settings, widths = self.corpus, self.settings, self.widths
        observed = np.exp(y).mean(axis=0)
        edge, floor = settings.paper_noise_frames, settings.paper_variance_floor
        measured = _fitted(np.concatenate([y[:edge], y[-edge:]]), floor)
        model = Compensation(np.zeros(y.shape[1]), np.zeros((2, *y.shape), np.float32))
        noise = measured[:, None] + model.noise
        channel = self._first_channel(observed, noise)
        passes: list[Pass] = []
        while len(passes) < settings.iterations and not _settled(passes, settings.paper_stop_change):
            guess = Guess.of(y, channel, amplified(noise, settings.paper_shortlist_noise), self.floor)
            if len(passes) < settings.paper_scans:
                table, likeliest = frame_likelihoods(guess, self.linear, settings)
                pool = pools(table, corpus, settings)
            listed = shortlists(guess, corpus, pool, settings)

            power = corpus.power * np.exp(model.channel) + model.noise[0].mean(axis=0)
            gain = normalising_gain(observed, power, widths)
            white = amplified(self.white, power @ widths / widths.sum())
            noises = np.stack([white, amplified(measured, gain * settings.paper_noise_scale)], axis=1)
            levels, normalised = _levels(settings, is_first=not passes), y + np.float32(np.log(gain))
            search = normalised, self.linear, model, noises, levels
            if settings.paper_mismatch == "bands":
                mismatch = band_mismatch(*search, settings.paper_longest_frames)
            else:
                mismatch = frame_mismatch(likeliest - settings.paper_mismatch_penalty, settings.paper_longest_frames)
            matches = longest_matches(*search, listed, mismatch)

            if passes and settings.paper_balance:
                matches = balanced(matches)
            shares = self.speech_shares(model, matches) if settings.paper_weight_by_snr else 1.0
            model = accumulate(model, matches, amplified(measured, gain * settings.paper_least_noise), shares)
            to_input = smooth_in_time(matches, matches.gains)[:, None] - np.log(gain)
            noise = amplified(model.noise, np.exp(to_input))
            level = self._speech_level(observed, noise, model.channel)
            channel = model.channel + level
            if settings.paper_renormalise:
                model = Compensation(model.channel, amplified(noise, np.exp(-level)))
            passes.append(Pass(matches.positions, matches.lengths, channel, *_log_noise(noise, floor)))
        labels = corpus.labels[passes[-1].best_frames()]
        return Explanation(passes, corpus.gmm.means[labels] + model.channel + to_input, corpus.gmm.variances[labels])

    def speech_shares(self, model: Compensation, matches: Matches) -> np.ndarray:
        """(frames, bands): S / (S + N) in each segment, for the corpus's speech S before the segment's own h."""
        span = np.arange(matches.lengths.max())
        powers = self.linear.gaussians[0][self.corpus.labels.take(matches.positions[:, None] + span, mode="clip")]
        means = (span < matches.lengths[:, None]) / matches.lengths[:, None].astype(np.float32)
        speech = (means[:, None] @ powers)[:, 0]
        noise = (model.noise[0] + matches.noises[0] * np.exp(-matches.gains)[:, None]) * np.exp(-model.channel)
        return speech / (speech + noise + self.floor)

    def _speech_power(self, observed: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.maximum(observed - noise[0].mean(axis=0), observed * self.settings.paper_start_floor)

    def _speech_level(self, observed: np.ndarray, noise: np.ndarray, channel: np.ndarray) -> float:
        """Footnote 2: the log gain at which the corpus's speech makes up the power that the noise leaves."""
        filtered = self.corpus.power * np.exp(channel)
        return float(np.log(self._speech_power(observed, noise) @ self.widths / (filtered @ self.widths)))

    def _first_channel(self, observed: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The channel for the first shortlist only: the input's mean spectrum, minus the noise, over the corpus's."""
        ratio = np.log(self._speech_power(observed, noise) / self.corpus.power)
        shape = scipy.ndimage.uniform_filter1d(ratio, self.settings.paper_start_bands) * self.settings.channel
        return shape + self._speech_level(observed, noise, shape)


def _levels(settings: PaperSettings, is_first: bool) -> Levels:
    """Later iterations search a narrower grid, since the model is already compensated."""
    gains = settings.paper_gain_levels if is_first else settings.paper_later_gain_levels
    channels = settings.paper_channel_levels if is_first else settings.paper_later_channel_levels
    return Levels(gains, channels if settings.channel else 1, settings.paper_level_step_db)


def _settled(passes: list[Pass], stop_change: float) -> bool:
    return len(passes) > 1 and abs(passes[-1].lengths.mean() / passes[-2].lengths.mean() - 1) < stop_change
