"""Spectral shapes of a user's noise, learnt from recordings of it alone by NMF under the KL divergence."""

from collections.abc import Sequence

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.corpus.features import FLOOR, level

STFT = Stft(RATE // 25, RATE // 50, RATE // 25)
_MAX_FRAMES = 10_000  # an even sample of a larger corpus
_STEPS = 60


def log_spectra(audio: np.ndarray) -> np.ndarray:
    """(frames, bins) float16 log powers of a recording at power 1."""
    return np.log(power(STFT.analyse(audio / level(audio))) + np.float32(FLOOR)).astype(np.float16)


def fit_shapes(parts: Sequence[np.ndarray], count: int) -> np.ndarray:
    """(count, bins) powers whose magnitudes, with weights of 0 or more, add up to those of the `log_spectra`."""
    stride = -(-sum(map(len, parts)) // _MAX_FRAMES)
    observed = np.exp(np.concatenate([part[::stride] for part in parts], dtype=np.float32) / 2)
    scale = observed.mean(axis=0)  # whitened, so that weak bands count too
    observed /= scale
    rng, loudness = np.random.default_rng(0), observed.sum(axis=1, keepdims=True)
    shapes = observed[rng.choice(len(observed), count, p=loudness[:, 0] / loudness.sum(dtype=float))] + 1
    activations = np.tile(loudness / count, count)
    for _ in range(_STEPS):
        shapes /= shapes.sum(axis=1, keepdims=True)
        ratio = observed / (activations @ shapes)
        shapes, activations = shapes * (activations.T @ ratio) + 1e-12, activations * (ratio @ shapes.T) + 1e-12
    return (shapes / shapes.sum(axis=1, keepdims=True) * scale) ** 2
