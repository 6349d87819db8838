"""Levels, excerpts and convolution: what the protocols share."""

import hashlib
from collections.abc import Iterable

import numpy as np
import scipy  # loads scipy.signal, which takes a second, only when it is used

from lmsenh.dsp import RATE
from lmsenh.errors import InputError

LEVEL = 0.03  # RMS of the speech in every mixture
PEAK = 0.99


def seeded(*names: str) -> np.random.Generator:
    """A generator that depends on the names alone, so that no result depends on the order of the work."""
    return np.random.default_rng(list(hashlib.sha256("\n".join(names).encode()).digest()))


def draw(names: Iterable[str], key: str) -> str:
    """One of the names, uniformly over keys. Adding a name moves only the keys that it takes."""
    return max(names, key=lambda name: seeded(key, "draw", name).random())


def at_level(audio: np.ndarray, decibels: float = 0) -> np.ndarray:
    """The audio without its DC offset, at an RMS of `decibels` above LEVEL. Silence stays silence."""
    centred = audio - audio.mean(axis=0, dtype=np.float64)
    return centred * (LEVEL * 10 ** (decibels / 20) / (np.sqrt(np.mean(centred**2)) or 1))


def mono_at_level(speech: np.ndarray) -> np.ndarray:
    """(samples, channels) -> (samples,) at LEVEL."""
    from lmsenh.dsp.channels import one_channel  # planning a run does without scipy.fft

    return at_level(one_channel(speech))


def excerpt(name: str, noise: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """`length` samples from a random place. Only a noise that is too short is looped. Silence is an error."""
    start = rng.integers(len(noise) - length + 1 if len(noise) >= length else len(noise))
    stretch = noise[(start + np.arange(length)) % len(noise)]
    if (stretch == stretch[0]).all():
        raise InputError(
            f"the noise {name} is silent in the {length / RATE:.1f} s that were drawn from it, so the mixture would "
            "be clean; cut its digital silence out, as local/noise.py does"
        )
    return stretch


def band_pass(low: float, high: float, order: int) -> np.ndarray:
    """(taps,): the response of a Butterworth filter."""
    sections = scipy.signal.butter(order, (low, high), "bandpass", fs=RATE, output="sos")
    return scipy.signal.sosfilt(sections, scipy.signal.unit_impulse(RATE // 4))


def convolved(speech: np.ndarray, response: np.ndarray) -> np.ndarray:
    """(samples,) through (taps, channels) -> (samples, channels), with the delay up to the response's peak removed."""
    delay = np.abs(response).max(axis=1).argmax()
    return scipy.signal.fftconvolve(speech[:, None], response, axes=0)[delay : delay + len(speech)]


def headroom(*signals: np.ndarray) -> float:
    """The one gain, at most 1, under which none of the signals clips."""
    return PEAK / max(PEAK, *(float(np.abs(signal).max()) for signal in signals))


def in_16_bits(audio: np.ndarray) -> np.ndarray:
    """Rounded once, from float64: the writer works in float32, which would round a few samples the other way."""
    return np.rint(audio * 32768) / 32768
