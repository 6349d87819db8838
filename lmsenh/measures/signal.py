"""The measures. Each takes (samples,) arrays of one length at RATE, and gives None if the reference cannot be scored.

Only the reference can leave an utterance unscored: a system that loses the speech gets the lowest score.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pesq
import pystoi
from scipy import fft

from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power

FRAME = 400
SNR_RANGE = (-10, 35)  # dB, of one frame
SDR_LIMIT = 35  # dB: an untouched clean signal would otherwise make every mean infinite
PESQ_FLOOR = 1.0
PESQ_PIECE = 20 * RATE  # P.862's code overruns its arrays past 50 bursts of speech, which take at least 0.4 s each
CEPSTRA = 12
SPEECH_RANGE = 1e-4  # frames more than 40 dB below the loudest are pauses
_STFT = Stft(length=FRAME, hop=160, size=512)
_TINY = 1e-20


def perceptual_quality(reference: np.ndarray, audio: np.ndarray, band: str) -> float | None:
    """PESQ as MOS-LQO: P.862.1 for the band "nb", P.862.2 for "wb". Long audio is the mean over equal pieces."""
    count = -(-len(reference) // PESQ_PIECE)
    scores = []
    for clean, piece in zip(np.array_split(reference, count), np.array_split(audio, count), strict=True):
        if clean.any():
            score = pesq.pesq(RATE, clean, piece, band, on_error=pesq.PesqError.RETURN_VALUES)
            if not score < 0:  # error codes are negative, and silence gives NaN
                scores.append(np.fmax(score, PESQ_FLOOR))
    return float(np.mean(scores)) if scores else None


def intelligibility(reference: np.ndarray, audio: np.ndarray) -> float | None:
    """STOI, which needs 30 frames (0.4 s) of speech."""
    if len(reference) < 0.4 * RATE:
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")
        try:
            return float(pystoi.stoi(reference, audio, RATE))
        except RuntimeWarning:
            return None


def scale_invariant_sdr(reference: np.ndarray, audio: np.ndarray) -> float:
    """SI-SDR in dB: the power of the audio's projection on the reference, against that of the rest."""
    target = reference * (audio @ reference / (reference @ reference))
    ratio = target @ target / (np.sum((audio - target) ** 2) + _TINY)
    return float(np.clip(10 * np.log10(ratio + _TINY), -SDR_LIMIT, SDR_LIMIT))


def segmental_snr(reference: np.ndarray, audio: np.ndarray) -> float | None:
    """The mean SNR in dB of 25 ms frames, pauses included, each held to SNR_RANGE."""
    whole = len(reference) // FRAME * FRAME
    if not whole:
        return None
    speech, error = ((x[:whole].reshape(-1, FRAME) ** 2).sum(axis=1) + _TINY for x in (reference, reference - audio))
    return float(np.clip(10 * np.log10(speech / error), *SNR_RANGE).mean())


def cepstral_distortion(reference: np.ndarray, audio: np.ndarray) -> float:
    """The mean distance in dB between log spectra smoothed to cepstra 1 to 12, over the frames that hold speech."""
    spectra = [power(_STFT.analyse(x)).astype(np.float64) for x in (reference, audio)]
    energy = spectra[0].sum(axis=1)
    clean, other = (np.log(s[energy >= SPEECH_RANGE * energy.max()] + 1e-6 * s.mean() + _TINY) for s in spectra)
    difference = fft.irfft(clean - other)[:, 1 : CEPSTRA + 1]
    return float(10 / np.log(10) * np.sqrt(2 * (difference**2).sum(axis=1)).mean())


MEASURES: dict[str, Callable[[np.ndarray, np.ndarray], float | None]] = {
    "pesq_nb": partial(perceptual_quality, band="nb"),
    "pesq_wb": partial(perceptual_quality, band="wb"),
    "stoi": intelligibility,
    "si_sdr": scale_invariant_sdr,
    "seg_snr": segmental_snr,
    "cep_dist": cepstral_distortion,
}


def measure(reference: np.ndarray, audio: np.ndarray) -> dict[str, float | None]:
    """Every measure, by name. A silent reference leaves all unscored."""
    if not np.ptp(reference):
        return dict.fromkeys(MEASURES)
    reference, audio = reference.astype(np.float64), audio.astype(np.float64)
    return {name: function(reference, audio) for name, function in MEASURES.items()}
