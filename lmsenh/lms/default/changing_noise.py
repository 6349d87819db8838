"""The noise that the slow spectrum cannot follow: events and late reverberation.

Both are fitted in FFT bins, where a note differs from a harmonic, and handed to the search in its bands.
"""

from dataclasses import dataclass, replace

import numpy as np

from lmsenh.lms.corpus.features import FLOOR, band_to_bin, bin_to_band
from lmsenh.lms.default import band_limit
from lmsenh.lms.default.additive import Belief, bounded
from lmsenh.lms.default.environment import Environment
from lmsenh.lms.default.events import Events
from lmsenh.lms.default.harmonics import at_stride, with_harmonics
from lmsenh.lms.default.reverberation import late_reverberation
from lmsenh.lms.default.settings import ChangingNoiseSettings
from lmsenh.lms.default.smoothing import stretched

_COVER = np.float32(2)  # a steady noise of so many times the input leaves the events nothing to explain


@dataclass(frozen=True)
class ChangingNoise:
    """Powers are (frames, bins). All but the reverberation's are for the frames of a thinned environment."""

    observed: np.ndarray
    y: np.ndarray  # (frames, bands) log-mel, empty bands included
    searched: slice  # of those bands
    at_band_limit: np.ndarray  # (bins,) True in and beside empty bands. A steep edge is no event
    settings: ChangingNoiseSettings
    reverberation: np.ndarray
    event_power: np.ndarray
    events: Events | None = None

    @classmethod
    def start(
        cls, observed: np.ndarray, y: np.ndarray, searched: slice, start: Environment, settings: ChangingNoiseSettings
    ) -> "ChangingNoise":
        """The reverberation, and no events yet."""
        edge = band_limit.with_margin(band_limit.empty_bands(y, settings), settings)
        edge, seen = edge @ band_to_bin(len(edge), observed.shape[1]) > 0, slice(None, None, settings.fit_stride)
        zeros = np.zeros_like(observed)
        none = cls(observed[seen], y[seen], searched, edge, _for_thinned_frames(settings), zeros, zeros[seen])
        if not settings.reverberation:
            return none
        steady = none._in_bins(start.spectrum[seen] + start.variance / 2, none.y).mean(axis=0)
        return replace(none, reverberation=late_reverberation(observed, steady, settings))

    def refit(self, thinned: Environment, speech: Belief, states: np.ndarray, confirm: bool) -> "ChangingNoise":
        """Fit the events, given the speech's prior before the channel and the posterior of the noise states.

        Until they are confirmed, events compete freely with the speech, which would otherwise keep them.
        """
        settings, slow, late = self.settings, thinned.slow_noise(states), self.reverberation[:: thinned.stride]
        noise = self._in_bins(slow.mean + slow.variance / 2, self.y)
        voice = speech.mean + thinned.channel + settings.speech_variance_share * speech.variance
        voice = self._in_bins(voice, self.y - settings.channel_depth_limit)
        if settings.harmonics:
            voice = with_harmonics(
                self.observed, voice, settings.noise_scale * noise + late + self.event_power, settings
            )
        noise += np.where(self.at_band_limit, _COVER * self.observed, late)
        events = self.events or Events.start(self.observed, voice, noise, self._learnt(thinned), settings)
        events = events.refit(voice, noise).pruned()
        return replace(self, events=events, event_power=(events.confirmed() if confirm else events).power())

    def power(self, stride: int = 1) -> np.ndarray:
        """That of the reverberation and the events, in all frames or in the thinned ones."""
        if stride == self.settings.fit_stride:
            return self.reverberation[::stride] + self.event_power
        return self.reverberation + stretched(self.event_power, self.settings.fit_stride, len(self.reverberation))

    def added_to(self, environment: Environment) -> Environment:
        bands = log_bands(self.power(environment.stride), self.y.shape[1])
        return replace(environment, changing=bands[:, self.searched])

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


def _for_thinned_frames(settings: ChangingNoiseSettings) -> ChangingNoiseSettings:
    """The settings that count frames, or act from one frame to the next."""
    stride = settings.fit_stride
    return replace(
        at_stride(settings, stride),
        event_width=settings.event_width / stride,
        event_pause_frames=settings.event_pause_frames // stride | 1,
        event_pause_prior=settings.event_pause_prior / stride,
        event_speech_frames=-(-settings.event_speech_frames // stride),
    )


def log_bands(power: np.ndarray, bands: int) -> np.ndarray:
    """(frames, bands): the expected logarithm of a band's power, which lies below the logarithm of its expectation."""
    return np.log(power @ bin_to_band(bands, power.shape[1]).T + np.float32(FLOOR / 100)) - 0.3
