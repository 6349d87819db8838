"""The input on two scales: mel bands, in which the corpus is matched, and FFT bins, which resolve harmonics."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.filters import gaussian_smoothed
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.corpus.features import CENTRE, FLOOR, HOP, band_to_bin, bin_to_band
from lmsenh.lms.default.additive import bounded
from lmsenh.lms.default.voice import Voice

STFT = Stft(RATE // 25, HOP, RATE // 25, CENTRE)
"""Frames of 40 ms, with the centres of the front end's."""

_LOG_BIAS = 0.3  # by which the mean logarithm of a band's power lies below the logarithm of its mean


@dataclass(frozen=True)
class Spectrogram:
    samples: np.ndarray

    @cached_property
    def spectrum(self) -> np.ndarray:
        return STFT.analyse(self.samples)

    @cached_property
    def density(self) -> np.ndarray:
        """(frames, bins) power, on the front end's scale."""
        return power(self.spectrum) * np.float32(1 / np.square(STFT.window).sum()) + np.float32(FLOOR)


def log_bands(power: np.ndarray, bands: int) -> np.ndarray:
    """(frames, bands): the expected log-mel spectrum of a noise with this (frames, bins) power."""
    return np.log(power @ bin_to_band(bands, power.shape[1]).T + np.float32(FLOOR / 100)) - _LOG_BIAS


@dataclass(frozen=True)
class Observation:
    log_mel: np.ndarray  # (frames, all bands)
    power: np.ndarray  # (frames, bins)
    bands: slice  # those that are searched: all but the empty ones at either end
    stride: int = 1  # frames of the input that each of these stands for

    def decimated(self, stride: int) -> "Observation":
        """Every `stride`th frame. The power is smoothed first, so that a click cannot fall between two."""
        power = gaussian_smoothed(self.power, (0.4 * (stride - 1), 0), 1.5)[::stride].copy()
        return replace(self, log_mel=self.log_mel[::stride], power=power, stride=stride)

    @cached_property
    def y(self) -> np.ndarray:
        """(frames, searched bands)"""
        return np.ascontiguousarray(self.log_mel[:, self.bands])

    @cached_property
    def voiced(self) -> np.ndarray:
        return Voice.of(self.power).voiced

    def frames(self, seconds: float) -> float:
        return seconds * RATE / HOP / self.stride

    def in_bins(self, log_power: np.ndarray, depth: float = 0) -> np.ndarray:
        """(frames, bins) powers from the searched bands' log powers. An empty band is put `depth` below the input."""
        bands = self.log_mel - np.float32(depth)
        bands[:, self.bands] = bounded(log_power)
        return np.exp(bands @ band_to_bin(bands.shape[1], self.power.shape[1]))

    def in_bands(self, power: np.ndarray) -> np.ndarray:
        """The searched bands' log powers from (frames, bins) powers."""
        return log_bands(power, self.log_mel.shape[1])[:, self.bands]
