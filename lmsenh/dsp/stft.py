"""Short-time Fourier analysis, and overlap-add synthesis that inverts it exactly."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.dsp import fft

_PART = 1 << 16  # samples


@cache
def hann(length: int) -> np.ndarray:
    return (np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2).astype(np.float32)


def split_frames(audio: np.ndarray, length: int, hop: int) -> np.ndarray:
    """(..., samples) -> (..., frames, length): a view of the frames that lie wholly within the audio."""
    return sliding_window_view(audio, length, axis=-1)[..., ::hop, :]


def overlap_add(frames: np.ndarray, hop: int) -> np.ndarray:
    """(..., frames, length) -> (..., samples), with zeros after the last frame."""
    *outer, count, length = frames.shape
    parts = -(-length // hop)
    total = np.zeros((*outer, count + parts, hop), frames.dtype)
    for part in range(parts):
        piece = frames[..., part * hop : (part + 1) * hop]
        total[..., part : part + count, : piece.shape[-1]] += piece
    return total.reshape(*outer, -1)


@dataclass(frozen=True)
class Stft:
    """Frame t is centred on sample `t * hop + offset`. Frames and spectra have the precision of the window."""

    length: int
    hop: int
    size: int  # of the FFT, at least `length`
    offset: int = 0
    make_window: Callable[[int], np.ndarray] = hann
    synthesis_window: bool = True  # weighted overlap-add, which is the least-squares inverse

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    @cached_property
    def window(self) -> np.ndarray:
        return self.make_window(self.length)

    def count(self, samples: int) -> int:
        """The number of frames for a signal: its last sample lies at or before the last frame's centre."""
        return max(samples - 1 - self.offset + self.hop - 1, 0) // self.hop + 1

    def frames(self, audio: np.ndarray) -> np.ndarray:
        """(samples[, channels]) -> (frames[, channels], length), not yet windowed, with zeros beyond both ends."""
        before = self.length // 2 - self.offset
        after = (self.count(len(audio)) - 1) * self.hop + self.length - before - len(audio)
        padded = np.zeros((*audio.shape[1:], before + len(audio) + after), self.window.dtype)  # channels first
        padded[..., before : before + len(audio)] = audio.T
        return split_frames(padded, self.length, self.hop).swapaxes(0, -2)

    def transform(self, frames: np.ndarray) -> np.ndarray:
        """(frames, ..., length) -> (frames, ..., bins), a part at a time, which stays in the cache."""
        spectra = np.empty((*frames.shape[:-1], self.bins), np.result_type(frames, self.window, np.complex64))
        step = 16 * -(-_PART // (16 * math.prod(frames.shape[1:])))
        for first in range(0, len(frames), step):
            part = slice(first, first + step)
            fft.rfft(np.multiply(frames[part], self.window, order="C"), self.size, out=spectra[part])
        return spectra

    def analyse(self, audio: np.ndarray) -> np.ndarray:
        """(samples[, channels]) -> (frames[, channels], bins)."""
        return self.transform(self.frames(audio))

    def synthesise(self, spectrum: np.ndarray, samples: int) -> np.ndarray:
        """(frames, bins) -> (samples,)."""
        frames = fft.irfft(spectrum, self.size)[:, : self.length]
        if self.synthesis_window:
            return self.join(frames * self.window, self.window**2, samples)
        return self.join(frames, self.window, samples)

    def join(self, frames: np.ndarray, weights: np.ndarray, samples: int) -> np.ndarray:
        """(frames, length) -> (samples,): the inverse of `frames`, for frames that were multiplied by `weights`."""
        kept = slice(self.length // 2 - self.offset, self.length // 2 - self.offset + samples)
        total, norm = (overlap_add(each, self.hop)[kept] for each in (frames, np.broadcast_to(weights, frames.shape)))
        return total / norm


def power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum.real**2 + spectrum.imag**2


def total_power(spectra: np.ndarray) -> np.ndarray:
    """(frames, channels, bins) -> (frames, bins): the sum over the channels."""
    squares = np.einsum("tmk,tmk->tk", *[np.ascontiguousarray(spectra).view(spectra.real.dtype)] * 2)
    return squares[:, ::2] + squares[:, 1::2]
