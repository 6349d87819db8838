"""The steps that the baselines share: downmix, peak normalisation, and the search for a pause."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from lmsenh.baselines.noise import find_pause, reference_stft
from lmsenh.baselines.settings import BaselineSettings
from lmsenh.dsp.bypass import bypass_short
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.silence import digital_silence
from lmsenh.method import Enhanced, Method


class Baseline(Method):
    enhance_settings: ClassVar[type] = BaselineSettings

    @abstractmethod
    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        """(samples,) with a peak of 1 -> (samples,).

        `pause` is at least a frame of noise alone. `tracked` says which STFT frames may update the noise.
        """

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        mono, settings = one_channel(audio), self.settings
        sounding = ~digital_silence(mono)
        if not sounding.any():
            return Enhanced(mono)
        peak = np.abs(mono).max()
        scaled = mono.astype(np.float64) / peak
        tracked = reference_stft(settings.hop, np.ones).frames(sounding).all(axis=1) & settings.track_noise
        output = peak * self.denoise(scaled, find_pause(scaled[sounding], settings), tracked)
        return Enhanced(
            bypass_short(mono, np.where(sounding, output, mono).astype(np.float32), settings.spared_seconds)
        )
