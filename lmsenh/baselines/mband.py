"""Multi-band spectral subtraction (Kamath and Loizou, 2002)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.baselines.settings import MultiBandSettings
from lmsenh.baselines.spectral import SpectralMethod


class MultiBand(SpectralMethod):
    """gain² = max(1 - alpha weight noise / smoothed power, floor)

    In each band of 1 kHz, alpha = over_subtraction - over_subtraction_slope · the band's SNR in dB, and at least 0.
    """

    enhance_settings = MultiBandSettings

    def gains(self, powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        settings, bins = self.settings, powers.shape[1]
        weights = np.repeat([settings.low_weight, settings.middle_weight, settings.high_weight], [1, 5, 2])
        starts = np.arange(len(weights)) * (bins // len(weights))
        taps = np.array([settings.smoothing, 1 - 2 * settings.smoothing, settings.smoothing])
        amplitudes = np.pad(np.sqrt(powers), ((1, 1), (0, 0)), "edge")
        smoothed = (sliding_window_view(amplitudes, len(taps), axis=0) @ taps) ** 2
        snrs = 10 * np.log10(np.add.reduceat(smoothed, starts, axis=1) / np.add.reduceat(noises, starts, axis=1))
        snrs = np.clip(snrs, settings.least_snr_db, settings.most_snr_db)
        alphas = np.maximum(settings.over_subtraction - settings.over_subtraction_slope * snrs, 0)
        factors = np.repeat(alphas * weights, np.diff(starts, append=bins), axis=1)
        return np.sqrt(np.maximum(1 - factors * noises / smoothed, 10 ** (settings.gain_floor_db / 10)))
