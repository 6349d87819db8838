"""Log-mel power spectra, the domain in which LMS matches speech."""

from functools import cache

import numpy as np

from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.mel import mel_bank, to_mel
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.corpus.settings import TrainSettings

HOP = kaldi_mfcc.HOP
CENTRE = kaldi_mfcc.LENGTH // 2 - HOP
"""The sample in the middle of frame 0."""
FLOOR = 1e-7
"""The least power in a band, against speech of power 1: about the rounding noise of a 16-bit recording."""


def level(audio: np.ndarray) -> float:
    """The RMS that gain normalisation divides by. Digital silence does not count."""
    return float(np.sqrt(np.square(audio, dtype=np.float64).sum() / max(np.count_nonzero(audio), 1)))


@cache
def band_to_bin(bands: int, bins: int) -> np.ndarray:
    """(bands, bins): interpolates values from mel bands to FFT bins."""
    triangles = mel_bank(bands, bins)
    triangles[0, 0] = triangles[-1, -1] = 1
    return triangles / triangles.sum(axis=0)


@cache
def bin_to_band(bands: int, bins: int) -> np.ndarray:
    """(bands, bins): takes the mean over each mel band's bins."""
    triangles = mel_bank(bands, bins)
    return triangles / triangles.sum(axis=1, keepdims=True)


class FrontEnd:
    """Spectra as power densities: white noise of variance 1 has power 1 in every bin and band.

    Frame t + 1 has the same centre as Kaldi's frame t, so estimates carry over to feats.scp without interpolation.
    """

    def __init__(self, settings: TrainSettings) -> None:
        self.stft = Stft(settings.frame_ms * RATE // 1000, HOP, kaldi_mfcc.SIZE, CENTRE)
        self.window_energy = float(np.square(self.stft.window).sum())
        self.bank = bin_to_band(settings.bands, self.stft.bins)
        self.spread = band_to_bin(settings.bands, self.stft.bins)
        self.edges = 700 * np.expm1(np.linspace(0, to_mel(RATE / 2), settings.bands + 2) / 1127)  # Hz

    def density(self, spectrum: np.ndarray) -> np.ndarray:
        return power(spectrum) / self.window_energy + np.float32(FLOOR)

    def log_mel(self, density: np.ndarray) -> np.ndarray:
        return np.log(density @ self.bank.T)
