"""The features of Kaldi's `compute-mfcc-feats --use-energy=false --dither=0` and `add-deltas`."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from lmsenh.dsp.mel import dct_matrix, mel_bank
from lmsenh.dsp.stft import power

LENGTH = 400
HOP = 160
SIZE = 512
CEPSTRA = 13
BANK = mel_bank(23, SIZE // 2 + 1, low=20)
_WINDOW = (np.hanning(LENGTH) ** 0.85 * 32768).astype(np.float32)  # "povey", and Kaldi's 16-bit scale
_LIFTERED_DCT = dct_matrix(CEPSTRA, len(BANK)).T * (1 + 11 * np.sin(np.pi * np.arange(CEPSTRA, dtype=np.float32) / 22))
_DELTA = np.arange(-2, 3) / 10
DELTA_FILTERS = np.stack([np.pad(_DELTA, 2), np.convolve(_DELTA, _DELTA)]).astype(np.float32)  # (2, 9 frames)


def frames(audio: np.ndarray) -> np.ndarray:
    """(samples,) -> (frames, LENGTH): only the frames that fit whole."""
    if len(audio) < LENGTH:
        return np.empty((0, LENGTH), np.float32)
    return sliding_window_view(audio.astype(np.float32, copy=False), LENGTH)[::HOP]


def power_spectra(framed: np.ndarray) -> np.ndarray:
    """(..., LENGTH) -> (..., bins), after DC removal, pre-emphasis and the window."""
    centred = framed - framed.mean(axis=-1, keepdims=True)
    previous = np.concatenate([centred[..., :1], centred[..., :-1]], axis=-1)
    return power(fft.rfft((centred - np.float32(0.97) * previous) * _WINDOW, SIZE))


def cepstra(mel_energies: np.ndarray) -> np.ndarray:
    """(..., 23) -> (..., CEPSTRA)."""
    return np.log(np.maximum(mel_energies, np.finfo(np.float32).eps)) @ _LIFTERED_DCT


def mfcc(audio: np.ndarray) -> np.ndarray:
    """(samples,) on the scale ±1 -> (frames, CEPSTRA)."""
    return cepstra(power_spectra(frames(audio)) @ BANK.T)


def deltas(features: np.ndarray) -> np.ndarray:
    """(frames, n) -> (frames, 2n): first and second differences, with the end frames repeated."""
    context = np.clip(np.arange(len(features))[:, None] + np.arange(-4, 5), 0, len(features) - 1)
    return (DELTA_FILTERS @ features[context]).reshape(len(features), 2 * features.shape[1])
