"""Mel filter banks and the cepstral transform."""

import numpy as np

from lmsenh.dsp import RATE


def to_mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def mel_bank(bands: int, bins: int, low: float = 0, high: float = RATE / 2, rate: int = RATE) -> np.ndarray:
    """(bands, bins) triangles of height 1, evenly spaced on the mel scale, as in Kaldi and HTK."""
    edges = np.linspace(to_mel(low), to_mel(high), bands + 2)
    distance = np.abs(to_mel(np.linspace(0, rate / 2, bins)) - edges[1:-1, None]) / (edges[1] - edges[0])
    return np.maximum(1 - distance, 0).astype(np.float32)


def dct_matrix(cepstra: int, bands: int) -> np.ndarray:
    """(cepstra, bands): the first rows of the orthonormal DCT-II."""
    rows = np.cos(np.pi / bands * np.outer(np.arange(cepstra), np.arange(bands) + 0.5)) * np.sqrt(2 / bands)
    rows[0] /= np.sqrt(2)
    return rows.astype(np.float32)
