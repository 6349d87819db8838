"""Frames that overlap by half. Unlike in dsp/stft.py, any window will do and none is applied in synthesis."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


def split(audio: np.ndarray, hop: int) -> np.ndarray:
    """(..., samples) -> (..., frames, 2 hop): the frames that lie wholly within the audio."""
    return sliding_window_view(audio, 2 * hop, axis=-1)[..., ::hop, :]


def cover(audio: np.ndarray, hop: int) -> np.ndarray:
    """(samples,) -> (frames, 2 hop), with zeros beyond both ends so that every sample lies in two frames."""
    return split(np.pad(audio, (hop, hop + -len(audio) % hop)), hop)


def overlap_add(frames: np.ndarray) -> np.ndarray:
    """(..., frames, 2 hop) -> (..., (frames + 1) hop)."""
    *outer, count, length = frames.shape
    total = np.zeros((*outer, count + 1, length // 2))
    total[..., :-1, :] = frames[..., : length // 2]
    total[..., 1:, :] += frames[..., length // 2 :]
    return total.reshape(*outer, -1)


def join(frames: np.ndarray, window: np.ndarray, samples: int) -> np.ndarray:
    """The inverse of `cover`, for frames that carry `window`."""
    hop = len(window) // 2
    return overlap_add(frames)[hop : hop + samples] / np.resize(window[:hop] + window[hop:], samples)


@dataclass(frozen=True)
class Analysis:
    window: np.ndarray
    size: int  # of the FFT: even, and at least the window's length

    def spectra(self, frames: np.ndarray) -> np.ndarray:
        return fft.rfft(frames * self.window, self.size)

    def audio(self, spectra: np.ndarray, samples: int) -> np.ndarray:
        return join(fft.irfft(spectra)[:, : len(self.window)], self.window, samples)


def spectrum_mean(values: np.ndarray) -> float:
    """(bins,) -> the mean over the two-sided spectrum, where all bins but the first and the last occur twice."""
    return (values.sum() - (values[0] + values[-1]) / 2) / (len(values) - 1)
