"""Delay-and-sum and WPE, the array baselines that need no model. Both return mono input unchanged."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import RATE, fft, spatial, wpe
from lmsenh.dsp.channels.delay import phat_delays
from lmsenh.dsp.stft import Stft, total_power
from lmsenh.method import Enhanced, Method
from lmsenh.method.settings import ArrayChoice, Between, setting

_LAGS_A_SAMPLE = 8
_FLOOR = 1e-10  # of the greatest power


@dataclass(frozen=True)
class DelayAndSumSettings(ArrayChoice):
    frame: int = setting(1024, "samples in a frame; a delay is at most a quarter of it", Between(64, 8192))


@dataclass(frozen=True)
class WpeSettings(ArrayChoice):
    taps: int = setting(
        10, "the number of past frames of each channel that predict the reverberation", Between(1, 64), main=True
    )
    delay: int = setting(3, "the prediction delay, in frames", Between(1, 64), main=True)
    iterations: int = setting(
        3, "iterations of estimating the speech's power and the prediction filter", Between(1, 20), main=True
    )
    hop: int = setting(128, "samples from one frame to the next; a frame is four times as long", Between(32, 2048))
    most_microphones: int = setting(8, "the most microphones that are used, from the first on", Between(2, 64))


class _ArrayMethod(Method):
    @property
    def array_settings(self) -> ArrayChoice:
        return self.settings


class DelayAndSum(_ArrayMethod):
    """The channels' mean, once each is aligned to the first by GCC-PHAT (Knapp and Carter 1976)."""

    enhance_settings = DelayAndSumSettings

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        frame, peak = self.settings.frame, np.abs(audio).max()
        if audio.shape[1] == 1 or not peak:
            return Enhanced(audio[:, 0])
        stft = Stft(frame, frame // 2, frame)
        spectra = stft.analyse(audio / peak)
        cross = np.einsum("tmk,tk->mk", spectra, spectra[:, 0].conj())
        delays = phat_delays(cross, frame * _LAGS_A_SAMPLE, frame * _LAGS_A_SAMPLE // 4) / _LAGS_A_SAMPLE / RATE
        weights = np.exp(2j * np.pi * np.outer(delays, fft.rfftfreq(frame, 1 / RATE))) / len(delays)
        return Enhanced(peak * stft.synthesise(spatial.beamform(spectra, weights.astype(np.complex64)), len(audio)))


class Wpe(_ArrayMethod):
    """Weighted prediction error (Nakatani et al. 2010): the first channel without its late reverberation."""

    enhance_settings = WpeSettings

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        settings, peak = self.settings, np.abs(audio).max()
        if audio.shape[1] == 1 or not peak:
            return Enhanced(audio[:, 0])
        stft, dry = dereverberated(audio / peak, settings)
        return Enhanced(peak * stft.synthesise(dry[:, 0], len(audio)))


def dereverberated(audio: np.ndarray, settings: WpeSettings) -> tuple[Stft, np.ndarray]:
    """The analysis, and the (frames, channels, bins) spectra after WPE."""
    stft = Stft(4 * settings.hop, settings.hop, 4 * settings.hop)
    spectra = stft.analyse(audio[:, : settings.most_microphones])
    lags, powers = range(settings.delay, settings.delay + settings.taps), total_power(spectra)
    dry = np.empty_like(spectra)
    for _ in range(settings.iterations):
        wpe.predicted(spectra, spectra, lags, 1 / np.maximum(powers, _FLOOR * powers.max()), out=dry)
        powers = total_power(np.subtract(spectra, dry, out=dry))
    return stft, dry
