"""The default search's model of the noise and the channel, and the Newton steps that fit it to an utterance.

The noise is a slowly moving spectrum plus one of a few states, from a lull to a burst, chosen frame by frame in
competition with the speech. Without the states a burst is unlikely in every band at once, and is explained as
speech. Their levels and priors are fixed: fitted to the utterance, they take over any speech that the corpus matches
badly.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from lmsenh.dsp.filters import filtered
from lmsenh.dsp.quick import expit
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Belief, Separation, bounded, separate
from lmsenh.lms.default.logmax import NoiseTerms
from lmsenh.lms.default.settings import EnvironmentSettings
from lmsenh.lms.default.smoothing import neighbours, smoothed, stretched


def _triangle_sums(values: np.ndarray, frames: int, stride: int) -> np.ndarray:
    """Sums over time under a triangle of height 1 that reaches `frames` each way. A row counts `stride` times."""
    side = np.arange(0, frames, stride)
    return filtered(values, stride * (1 - np.append(side[:0:-1], side) / frames), 0, mirrored=False)


@dataclass(frozen=True)
class Environment:
    """The noise and the channel that explain the log-mel frames `y`."""

    y: np.ndarray  # (frames, bands)
    corpus: Corpus
    settings: EnvironmentSettings
    channel: np.ndarray  # (bands,) log gain of the speech against the corpus
    spectrum: np.ndarray  # (frames, bands) log power of the noise, before its state's level is added
    variance: np.ndarray  # (bands,) within a state
    changing: np.ndarray  # (frames, bands) log power of the events and the reverberation, which adds to the rest
    stride: int = 1  # frames of the input that each of these stands for

    @classmethod
    def start(cls, y: np.ndarray, corpus: Corpus, settings: EnvironmentSettings) -> "Environment":
        """Noise from the quietest frames, wherever they lie, and a channel from the power that is left."""
        order = np.argsort(uniform_filter1d(y.mean(axis=1), settings.start_quiet_frames), kind="stable")
        quiet = y[order[: max(int(len(y) * settings.start_quiet_share), 1)]]
        variance = np.clip(quiet.var(axis=0), settings.start_variance_floor, settings.start_variance_ceiling)
        mean, variance = quiet.mean(axis=0), settings.start_variance_scale * variance
        observed = np.exp(y).mean(axis=0)
        speech = observed - settings.start_oversubtraction * np.exp(mean + variance / 2)
        speech = np.maximum(speech, settings.start_speech_floor * observed)
        channel = smoothed(np.log(speech / corpus.power), settings.start_channel_width if settings.channel else np.inf)
        return cls(y, corpus, settings, channel, np.broadcast_to(mean, y.shape), variance, bounded(y - np.inf))

    def thinned(self) -> "Environment":
        """The same for one in `fit_stride` frames. They overlap so far that these say nearly as much."""
        stride = self.settings.fit_stride
        y, spectrum, changing = (
            np.ascontiguousarray(part[::stride]) for part in (self.y, self.spectrum, self.changing)
        )
        return replace(self, y=y, spectrum=spectrum, changing=changing, stride=stride)

    def fitted_as(self, thinned: "Environment") -> "Environment":
        spectrum = stretched(thinned.spectrum, thinned.stride, len(self.y))
        return replace(self, channel=thinned.channel, spectrum=spectrum, variance=thinned.variance)

    @property
    def levels(self) -> np.ndarray:
        """(states,) each noise state's log power above the spectrum."""
        settings = self.settings
        bursts = settings.small_burst_level, settings.medium_burst_level, settings.large_burst_level
        return np.array([-settings.lull_depth, 0, *bursts] if settings.noise_states else [0], np.float32)

    @cached_property
    def terms(self) -> NoiseTerms:
        means = np.log(np.exp(self.spectrum)[:, None] * np.exp(self.levels)[:, None] + np.exp(self.changing)[:, None])
        variance = self.variance * self.settings.noise_variance_scale
        return NoiseTerms.of(self.y, means, variance, -self.settings.state_penalty * np.abs(self.levels))

    def slow_noise(self, states: np.ndarray) -> Belief:
        """Given each frame's posterior over the states."""
        return Belief(self.spectrum + states @ self.levels[:, None], self.variance)

    def noise(self, states: np.ndarray) -> Belief:
        """That, and the changing noise."""
        return self.slow_noise(states).plus(self.changing)

    def refit(self, speech: Belief, states: np.ndarray, moving: bool = True) -> "Environment":
        """One step, given the speech's prior before the channel. Unless `moving`, the noise stays stationary."""
        heard, noise = Belief(speech.mean + self.channel, speech.variance), self.noise(states)
        found = separate(self.y, heard, noise)
        precision, distance = heard.evidence(found.speech, self.settings.refit_evidence_floor)
        threshold = self.corpus.gmm.weights @ self.corpus.gmm.means + self.settings.channel_speech_level
        precision = self.stride * precision * expit(speech.mean - threshold)  # pauses say nothing about the channel
        noise_precision, noise_distance = noise.evidence(found.noise, self.settings.refit_evidence_floor)
        noise_precision = noise_precision * expit(self.spectrum - self.changing) ** 2 + 1e-6  # an event hides it
        return replace(
            self,
            channel=bounded(self._fit_channel(precision.sum(axis=0), (precision * distance).sum(axis=0))),
            spectrum=self._fit_spectrum(noise_precision, noise_distance, moving),
            variance=self._fit_variance(noise, found),
        )

    def _fit_channel(self, precision: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A Newton step from each band's log-likelihood, under priors that the channel is flat and smooth."""
        settings, channel = self.settings, self.channel
        if not settings.channel:
            return channel + gradient.sum() / (precision.sum() + 1)
        curvature = np.diff(np.eye(len(channel)), 2, axis=0)
        flat = self._cauchy(channel - np.median(channel), settings.channel_flat_precision, settings.channel_flat_scale)
        smooth = self._cauchy(curvature @ channel, settings.channel_smooth_precision, settings.channel_smooth_scale)
        prior = np.diag(flat) - np.outer(flat, flat) / flat.sum() + curvature.T * smooth @ curvature
        channel = np.linalg.solve(np.diag(precision + 1e-3) + prior, precision * channel + gradient)
        # A band far below the noise gives no evidence, so its channel would sink further at every step.
        deepest = self.spectrum.mean(axis=0) - np.log(self.corpus.power) - settings.channel_depth_limit
        return np.maximum(channel, deepest).astype(np.float32)

    def _cauchy(self, values: np.ndarray, precision: float, scale: float) -> np.ndarray:
        """The precision of the Gaussian that stands in for a Cauchy prior near `values`."""
        return precision / (1 + self.settings.channel_heavy_tails * (values / scale) ** 2)

    def _fit_spectrum(self, precision: np.ndarray, distance: np.ndarray, moving: bool) -> np.ndarray:
        """The observed noise's mean over time, and then what is left of it, smoothed on each time scale in turn."""
        settings, observed = self.settings, self.spectrum + distance
        spectrum = np.broadcast_to(np.average(observed, axis=0, weights=precision), precision.shape)
        if moving and settings.noise_drift:
            for frames, width, prior_precision in (
                (settings.slow_drift_frames, settings.slow_drift_width, settings.slow_drift_precision),
                (settings.medium_drift_frames, settings.medium_drift_width, settings.medium_drift_precision),
                (settings.fast_drift_frames, settings.fast_drift_width, settings.fast_drift_precision),
            ):
                near = neighbours(precision.shape[1], width)
                gradient, total = (
                    _triangle_sums(part @ near, frames, self.stride)
                    for part in (precision * (observed - spectrum), precision)
                )
                spectrum = spectrum + gradient / (total + prior_precision)
        return bounded(spectrum)

    def _fit_variance(self, prior: Belief, found: Separation) -> np.ndarray:
        squares = found.noise.variance + (found.noise.mean - prior.mean) ** 2
        variance = np.average(squares, axis=0, weights=(1 - found.share) ** 2 + 1e-3)
        variance = smoothed(variance, self.settings.noise_variance_width)
        return np.clip(variance, self.settings.noise_variance_floor, self.settings.noise_variance_ceiling)
