"""The noise that the slow spectrum cannot follow: events and late reverberation.

Both are fitted in FFT bins, where a note differs from a harmonic, and handed to the search in its bands.
"""

from dataclasses import dataclass, replace

import numpy as np

from lmsenh.dsp.mel import mel_bank
from lmsenh.lms.corpus.features import FLOOR, band_to_bin
from lmsenh.lms.default import band_limit
from lmsenh.lms.default.additive import Belief, bounded
from lmsenh.lms.default.environment import Environment
from lmsenh.lms.default.events import Events
from lmsenh.lms.default.harmonics import with_harmonics
from lmsenh.lms.default.reverberation import late_reverberation
from lmsenh.lms.default.settings import ChangingNoiseSettings

_COVER = np.float32(2)  # a steady noise of so many times the input leaves the events nothing to explain


@dataclass(frozen=True)
class ChangingNoise:
    """Powers are (frames, bins)."""

    observed: np.ndarray
    y: np.ndarray  # (frames, bands) log-mel, empty bands included
    searched: slice  # of those bands
    settings: ChangingNoiseSettings
    reverberation: np.ndarray
    power: np.ndarray  # of the reverberation and the events
    events: Events | None = None

    @classmethod
    def start(
        cls, observed: np.ndarray, y: np.ndarray, searched: slice, start: Environment, settings: ChangingNoiseSettings
    ) -> "ChangingNoise":
        """The reverberation, and no events yet."""
        none = cls(observed, y, searched, settings, np.zeros_like(observed), np.zeros_like(observed))
        if not settings.reverberation:
            return none
        steady = none._in_bins(start.spectrum + start.variance / 2, y).mean(axis=0)
        reverberation = late_reverberation(observed, steady, settings)
        return replace(none, reverberation=reverberation, power=reverberation)

    def refit(self, environment: Environment, speech: Belief, states: np.ndarray, confirm: bool) -> "ChangingNoise":
        """Fit the events, given the speech's prior before the channel and the posterior of the noise states.

        Until they are confirmed, events compete freely with the speech, which would otherwise keep them.
        """
        settings, slow = self.settings, environment.slow_noise(states)
        noise = self._in_bins(slow.mean + slow.variance / 2, self.y)
        voice = speech.mean + environment.channel + settings.speech_variance_share * speech.variance
        voice = self._in_bins(voice, self.y - settings.channel_depth_limit)
        if settings.harmonics:
            voice = with_harmonics(self.observed, voice, settings.noise_scale * noise + self.power, settings)
        noise = np.where(self._at_band_limit, noise + _COVER * self.observed, noise + self.reverberation)
        events = self.events or Events.start(self.observed, voice, noise, self._learnt(environment), settings)
        events = events.refit(voice, noise).pruned()
        power = (events.confirmed() if confirm else events).power()
        return replace(self, events=events, power=self.reverberation + power)

    def added_to(self, environment: Environment) -> Environment:
        return replace(environment, changing=log_bands(self.power, self.y.shape[1])[:, self.searched])

    @property
    def _at_band_limit(self) -> np.ndarray:
        """(bins,) True in and beside empty bands. A steep edge, which the bands cannot follow, is no event."""
        bands = band_limit.with_margin(band_limit.empty_bands(self.y, self.settings), self.settings)
        return bands @ band_to_bin(len(bands), self.observed.shape[1]) > 0

    def _learnt(self, environment: Environment) -> np.ndarray:
        shapes, bins = environment.corpus.noise_shapes, self.observed.shape[1]
        if shapes is None or not self.settings.learnt_noise:
            return np.empty((0, bins), np.float32)
        wanted, given = np.linspace(0, 1, bins), np.linspace(0, 1, shapes.shape[1])
        return np.array([np.interp(wanted, given, shape) for shape in shapes], np.float32)

    def _in_bins(self, log_power: np.ndarray, when_empty: np.ndarray) -> np.ndarray:
        """Powers, from the log powers of the searched bands and of the empty ones, which count as steady noise."""
        bands = when_empty.astype(np.float32)
        bands[:, self.searched] = bounded(log_power)
        return np.exp(bands @ band_to_bin(bands.shape[1], self.observed.shape[1]))


def log_bands(power: np.ndarray, bands: int) -> np.ndarray:
    """(frames, bands): the expected logarithm of a band's power, which lies below the logarithm of its expectation."""
    triangles = mel_bank(bands, power.shape[1])
    return np.log(power @ (triangles / triangles.sum(axis=1, keepdims=True)).T + np.float32(FLOOR / 100)) - 0.3
