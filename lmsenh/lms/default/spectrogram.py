"""The input in FFT bins that resolve harmonics, where the changing noise is fitted and the filter works."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.corpus.features import FLOOR, HOP, FrontEnd


@dataclass(frozen=True)
class Spectrogram:
    """Its frames have the centres of the front end's."""

    stft: Stft
    spectrum: np.ndarray  # (frames, bins) complex

    @classmethod
    def of(cls, samples: np.ndarray, front: FrontEnd, frame_ms: int) -> "Spectrogram":
        length = frame_ms * RATE // 1000
        stft = Stft(length, HOP, length, front.stft.offset)
        return cls(stft, stft.analyse(samples))

    @cached_property
    def density(self) -> np.ndarray:
        """(frames, bins) power, on the front end's scale."""
        return power(self.spectrum) / np.square(self.stft.window).sum() + np.float32(FLOOR)
