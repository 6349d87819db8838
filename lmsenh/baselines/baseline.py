"""What the baselines have in common: one channel, one level, and a pause from which to learn the noise."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from lmsenh.baselines import noise
from lmsenh.baselines.frames import cover
from lmsenh.baselines.settings import BaselineSettings
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.sparing import spared
from lmsenh.method import Enhanced, Method


class Baseline(Method):
    enhance_settings: ClassVar[type] = BaselineSettings

    @abstractmethod
    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        """(samples,) with a peak of 1 -> (samples,).

        `pause` is at least a frame of noise alone. `tracked` says which frames of `cover` may update the noise.
        """

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        mono, settings = one_channel(audio), self.settings
        sounding = noise.sounding(mono)
        if not sounding.any():
            return Enhanced(mono)
        peak = np.abs(mono).max()
        scaled = mono.astype(np.float64) / peak
        tracked = cover(sounding, settings.hop).all(axis=1) & settings.track_noise
        output = peak * self.denoise(scaled, noise.find_pause(scaled[sounding], settings), tracked)
        return Enhanced(spared(mono, np.where(sounding, output, mono).astype(np.float32), settings.spared_seconds))
