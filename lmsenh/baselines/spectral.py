"""What the baselines have in common: each is a gain on the short-time spectrum, given the tracked noise."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from lmsenh.baselines import noise
from lmsenh.baselines.settings import DecisionDirectedSettings, SpectralSettings
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.sparing import spared
from lmsenh.dsp.stft import Stft, power
from lmsenh.method import Enhanced, Method

_FLOOR = 1e-12  # of the mean power


class SpectralMethod(Method):
    """Combines the channels, tracks the noise and applies `gains`. The input's phase is kept."""

    enhance_settings: ClassVar[type] = SpectralSettings

    @abstractmethod
    def gains(self, powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        """The amplitude gain of each bin. All three arrays are (frames, bins), and both inputs are positive."""

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        mono = one_channel(audio)
        peak = np.abs(mono).max()
        if peak == 0:
            return Enhanced(mono)
        hop = self.settings.hop
        stft = Stft(2 * hop, hop, 2 * hop)
        spectrum = stft.analyse(mono / peak)
        powers = power(spectrum).astype(np.float64)
        powers += _FLOOR * powers.mean()
        gains = self.gains(powers, noise.track(powers, self.settings)).astype(np.float32)
        return Enhanced(spared(mono, peak * stft.synthesise(spectrum * gains, len(mono)), self.settings.spared_seconds))


def decision_directed(
    snrs: np.ndarray, rule: Callable[[np.ndarray, np.ndarray], np.ndarray], settings: DecisionDirectedSettings
) -> np.ndarray:
    """The gains `rule(a priori SNR, a posteriori SNR)` for (frames, bins) a posteriori SNRs.

    The a priori SNR is Ephraim and Malah's (1984): mostly the SNR of the previous frame's output.
    """
    memory, least = settings.snr_memory, 10 ** (settings.least_snr_db / 10)
    excess = np.maximum(snrs - 1, 0)
    gains = np.empty_like(snrs)
    previous = excess[0]  # the first frame may be speech
    for frame, snr in enumerate(snrs):
        prior = np.maximum(memory * previous + (1 - memory) * excess[frame], least)
        gains[frame] = rule(prior, snr)
        previous = gains[frame] ** 2 * snr
    return gains
