"""Short-time Fourier analysis, and overlap-add synthesis that inverts it exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.dsp import fft


@dataclass(frozen=True)
class Stft:
    """Hann-windowed frames. Frame t is centred on sample `t * hop + offset`."""

    length: int
    hop: int
    size: int  # of the FFT, at least `length`
    offset: int = 0

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    @cached_property
    def window(self) -> np.ndarray:
        return (np.sin(np.pi * (np.arange(self.length) + 0.5) / self.length) ** 2).astype(np.float32)

    def count(self, samples: int) -> int:
        """The number of frames for a signal: its last sample lies at or before the last frame's centre."""
        return max(samples - 1 - self.offset + self.hop - 1, 0) // self.hop + 1

    def frames(self, audio: np.ndarray) -> np.ndarray:
        """(samples, ...) -> (frames, ..., length), not yet windowed, with zeros beyond both ends."""
        before = self.length // 2 - self.offset
        after = (self.count(len(audio)) - 1) * self.hop + self.length - before - len(audio)
        padded = np.zeros((*audio.shape[1:], before + len(audio) + after), np.float32)  # each channel in one run
        padded[..., before : before + len(audio)] = np.moveaxis(audio, 0, -1)
        return np.moveaxis(sliding_window_view(padded, self.length, axis=-1)[..., :: self.hop, :], -2, 0)

    def transform(self, frames: np.ndarray) -> np.ndarray:
        """(..., length) -> (..., bins) complex64."""
        return fft.rfft(np.multiply(frames, self.window, order="C"), self.size)

    def analyse(self, audio: np.ndarray) -> np.ndarray:
        """(samples, ...) -> (frames, ..., bins) complex64."""
        return self.transform(self.frames(audio))

    def synthesise(self, spectrum: np.ndarray, samples: int) -> np.ndarray:
        """(frames, bins) -> (samples,): the signal whose analysis is closest in least squares."""
        frames = fft.irfft(spectrum, self.size)[:, : self.length] * self.window
        weights = np.broadcast_to(self.window**2, frames.shape)
        kept = slice(self.length // 2 - self.offset, self.length // 2 - self.offset + samples)
        return self._overlap_add(frames)[kept] / self._overlap_add(weights)[kept]

    def _overlap_add(self, frames: np.ndarray) -> np.ndarray:
        parts = -(-self.length // self.hop)
        total = np.zeros((len(frames) + parts, self.hop), np.float32)
        for part in range(parts):
            piece = frames[:, part * self.hop : (part + 1) * self.hop]
            total[part : part + len(frames), : piece.shape[1]] += piece
        return total.ravel()


def power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum.real**2 + spectrum.imag**2
