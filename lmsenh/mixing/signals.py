"""Levels, excerpts and convolution: what the protocols share."""

import hashlib

import numpy as np
from scipy.signal import fftconvolve

LEVEL = 0.03  # RMS of the speech in every mixture
PEAK = 0.99
PARTS = {"all": (0, 1), "train": (0, 0.5), "dev": (0.5, 0.75), "test": (0.75, 1)}


def seeded(*names: str) -> np.random.Generator:
    """A generator that depends on the names alone, so that no result depends on the order of the work."""
    return np.random.default_rng(list(hashlib.sha256("\n".join(names).encode()).digest()))


def at_level(audio: np.ndarray, decibels: float = 0) -> np.ndarray:
    """The audio without its DC offset, at an RMS of `decibels` above LEVEL. Silence stays silence."""
    centred = audio - audio.mean(axis=0, dtype=np.float64)
    return centred * (LEVEL * 10 ** (decibels / 20) / (np.sqrt(np.mean(centred**2)) or 1))


def part_of(noise: np.ndarray, part: str) -> np.ndarray:
    """The stretch of a noise that a set may use. Those of train, dev and test do not overlap."""
    start, end = (int(share * len(noise)) for share in PARTS[part])
    return noise[start:end]


def excerpt(noise: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """`length` samples from a random place. Only a noise that is too short is looped."""
    start = rng.integers(len(noise) - length + 1 if len(noise) >= length else len(noise))
    return noise[(start + np.arange(length)) % len(noise)]


def through(speech: np.ndarray, response: np.ndarray) -> np.ndarray:
    """(samples,) through (taps, channels) -> (samples, channels), with the delay up to the response's peak removed."""
    delay = np.abs(response).max(axis=1).argmax()
    return fftconvolve(speech[:, None], response, axes=0)[delay : delay + len(speech)]


def headroom(*signals: np.ndarray) -> float:
    """The one gain, at most 1, under which none of the signals clips."""
    return PEAK / max(PEAK, *(float(np.abs(signal).max()) for signal in signals))
