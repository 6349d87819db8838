"""Multi-band spectral subtraction (Kamath and Loizou, 2002)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.baselines.spectral import STFT, SpectralMethod

_WEIGHTS = np.array([1, 2.5, 2.5, 2.5, 2.5, 2.5, 1.5, 1.5])  # one for each band of 1 kHz
_STARTS = np.arange(len(_WEIGHTS)) * (STFT.bins // len(_WEIGHTS))
_WIDTHS = np.diff(_STARTS, append=STFT.bins)
_SMOOTHING = np.array([0.25, 0.5, 0.25])  # of the amplitudes, over frames
_FLOOR = 0.01


class MultiBand(SpectralMethod):
    """gain² = max(1 - alpha weight noise / smoothed power, floor)

    In each band the over-subtraction alpha is 4 - 0.15 SNR, with the band's SNR held to -5..20 dB.
    """

    @staticmethod
    def gains(powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        amplitudes = np.pad(np.sqrt(powers), ((1, 1), (0, 0)), "edge")
        smoothed = (sliding_window_view(amplitudes, len(_SMOOTHING), axis=0) @ _SMOOTHING) ** 2
        snrs = 10 * np.log10(np.add.reduceat(smoothed, _STARTS, axis=1) / np.add.reduceat(noises, _STARTS, axis=1))
        factors = np.repeat((4 - 0.15 * np.clip(snrs, -5, 20)) * _WEIGHTS, _WIDTHS, axis=1)
        return np.sqrt(np.maximum(1 - factors * noises / smoothed, _FLOOR))
