"""Cepstral distortion."""

import numpy as np

from lmsenh.dsp import fft
from lmsenh.dsp.stft import Stft, power
from lmsenh.measures import TINY, Measure

CEPSTRA = 12
SPEECH_RANGE = 1e-4  # frames more than 40 dB below the loudest are pauses
_STFT = Stft(length=400, hop=160, size=512)


def cepstral_distortion(reference: np.ndarray, audio: np.ndarray) -> float:
    """The mean distance in dB between log spectra smoothed to cepstra 1 to 12, over the frames that hold speech."""
    spectra = [power(_STFT.analyse(x)).astype(np.float64) for x in (reference, audio)]
    energy = spectra[0].sum(axis=1)
    clean, other = (np.log(s[energy >= SPEECH_RANGE * energy.max()] + 1e-6 * s.mean() + TINY) for s in spectra)
    difference = fft.irfft(clean - other)[:, 1 : CEPSTRA + 1]
    return float(10 / np.log(10) * np.sqrt(2 * (difference**2).sum(axis=1)).mean())


CEPSTRAL_DISTORTION = Measure(
    "Cepstral distortion (dB)", "Cep. dist. dB", digits=2, higher_is_better=False, score=cepstral_distortion
)
