"""Multi-band spectral subtraction (Kamath and Loizou, 2002)."""

import numpy as np

from lmsenh.baselines.baseline import Baseline
from lmsenh.baselines.noise import FLOOR, reference_stft, spectrum_mean, track_noise
from lmsenh.baselines.settings import MultiBandSettings
from lmsenh.dsp.stft import power, split_frames


class MultiBand(Baseline):
    """output power = smoothed - alpha weight noise, or a floor where that is negative, plus a share of smoothed

    `smoothed` is the square of the smoothed input amplitude. In each band, alpha = over_subtraction -
    over_subtraction_slope · the band's SNR in dB, and at least 0. The input's phase is kept.
    """

    enhance_settings = MultiBandSettings

    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        hop = self.settings.hop
        stft = reference_stft(hop, lambda length: np.sqrt(np.hamming(length)), 1 << (2 * hop - 1).bit_length())
        spectra = stft.analyse(audio)
        amplitudes = np.sqrt(power(spectra) + FLOOR)
        smoothed = self._smoothed(amplitudes) ** 2
        noise = power(stft.transform(split_frames(pause, 2 * hop, 2 * hop))).mean(axis=0) + FLOOR
        noises = track_noise(smoothed, noise, tracked, self.settings.noise_memory, self._is_noise)
        speech = self._subtracted(smoothed, noises)
        return stft.synthesise(spectra * (np.sqrt(speech) / amplitudes), len(audio))

    def _smoothed(self, amplitudes: np.ndarray) -> np.ndarray:
        """Each bin takes a share of the one below. Then five frames are averaged, the first two already smoothed."""
        near, far = self.settings.smoothing, self.settings.far_smoothing
        taps = np.array([far, near, 1 - 2 * (near + far), near, far])
        padded = np.pad(amplitudes, ((2, 2), (0, 0)), "edge")
        padded[:, 1:] -= self.settings.bin_smoothing * np.diff(padded)
        for frame in range(len(amplitudes)):
            padded[frame + 2] = taps @ padded[frame : frame + 5]
        return padded[2:-2]

    def _is_noise(self, noisy: np.ndarray, noise: np.ndarray) -> bool:
        """The VAD: whether the mean of snr - log10(snr) - 1 is below the threshold."""
        snr = noisy / noise
        return spectrum_mean(snr - np.log10(snr) - 1) < self.settings.speech_threshold

    def _subtracted(self, smoothed: np.ndarray, noises: np.ndarray) -> np.ndarray:
        settings, bins = self.settings, smoothed.shape[1]
        starts = np.arange(settings.bands) * ((bins - 1) // settings.bands)
        widths = np.diff(starts, append=bins)
        snrs = 10 * np.log10(np.add.reduceat(smoothed, starts, axis=1) / np.add.reduceat(noises, starts, axis=1))
        snrs = np.clip(snrs, settings.least_snr_db, settings.most_snr_db)
        alphas = np.maximum(settings.over_subtraction - settings.over_subtraction_slope * snrs, 0)
        weights = [settings.low_weight, *[settings.middle_weight] * (settings.bands - 2), settings.high_weight]
        left = smoothed - np.repeat(alphas * weights, widths, axis=1) * noises
        shares = np.where(np.arange(bins) < starts[-1], settings.add_back, settings.high_add_back)
        return np.where(left < 0, 10 ** (settings.gain_floor_db / 10) * smoothed, left) + shares * smoothed
