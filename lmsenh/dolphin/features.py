"""The analysis of section 4: delay-and-sum, 100 ms frames every 25 ms, 40 mel bands and 13 MFCCs."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.channels.delay import phat_delays
from lmsenh.dsp.channels.microphones import MAX_DELAY
from lmsenh.dsp.mel import dct_matrix, mel_bank
from lmsenh.dsp.silence import nearest_rows
from lmsenh.dsp.spatial import beamform
from lmsenh.dsp.stft import Stft, power

STFT = Stft(length=1600, hop=400, size=1600)
BANDS = 40
CEPSTRA = 13
BANK = mel_bank(BANDS, STFT.bins)
BANK /= BANK.sum(axis=1, keepdims=True)  # a band holds the mean power of its bins
DCT = dct_matrix(CEPSTRA, BANDS)
SPREAD = np.array([np.interp(np.arange(STFT.bins), BANK @ np.arange(STFT.bins), row) for row in np.eye(BANDS)], "f4")
"""(bands, bins): linear interpolation between the bands' centres."""

_POWER_FLOOR = 1e-8  # against a level of 1


def level(powers: np.ndarray) -> float:
    """The active speech level: the log-power of the loud frames among (frames,) powers."""
    powers = np.maximum(powers.astype(np.float64), 1e-30)
    return float(np.average(np.log(powers), weights=np.sqrt(powers)))


def band_level(bands: np.ndarray) -> float:
    """`level` from (frames, bands) log-mel spectra."""
    return level(np.exp(bands) @ SPREAD.mean(axis=1))


def cepstra(bands: np.ndarray) -> np.ndarray:
    """Equation 2: the MFCCs of log-mel spectra."""
    return bands @ DCT.T


@dataclass(frozen=True)
class Frames:
    """The spectra of a recording at level 1, without its frames of digital silence."""

    spectra: np.ndarray  # (frames, channels, bins)
    live: np.ndarray  # (all frames,) bool: the frames that were kept
    whole: np.ndarray  # (all frames, channels, bins)
    scale: np.float32  # restores the audio's level

    @classmethod
    def of(cls, audio: np.ndarray) -> "Frames":
        peak = np.float32(np.abs(audio).max() or 1)  # powers of very quiet or loud audio would leave float32's range
        frames = STFT.frames(audio / peak)
        centre = slice((STFT.length - STFT.hop) // 2, (STFT.length + STFT.hop) // 2)
        live = np.abs(frames[..., centre]).max(axis=(1, 2)) > 1e-6
        whole = STFT.transform(frames)
        rows = whole.reshape(len(whole), -1)
        gain = np.float32(np.exp(-level(np.vecdot(rows, rows).real[live] / rows.shape[1]) / 2) if live.any() else 1)
        whole *= gain
        return cls(whole if live.all() else whole[live], live, whole, peak / gain)

    def resynthesised(self, weights: np.ndarray, gain: np.ndarray, samples: int) -> np.ndarray:
        """Section 2.2's last step: a (frames, bins) gain on the beamformer's output, and overlap-add."""
        gain = gain.astype(np.float32, copy=False)[nearest_rows(self.live)]
        return STFT.synthesise(beamform(self.whole, weights) * gain, samples) * self.scale


def delay_and_sum(delays: np.ndarray) -> np.ndarray:
    """(channels, bins) beamformer weights for a speaker who reaches each channel `delays` samples late."""
    phases = 2 * np.pi / STFT.size * np.outer(delays, np.arange(STFT.bins))
    return (np.exp(1j * phases) / len(delays)).astype(np.complex64)


def delays(covariances: np.ndarray) -> np.ndarray:
    """(channels,): whole samples by which a source reaches each channel after the median one, by GCC-PHAT."""
    cross = covariances[:, :, np.einsum("kmm->m", covariances).real.argmax()]
    found = phat_delays(cross.T, STFT.size, MAX_DELAY)
    return found - int(np.median(found))


@dataclass(frozen=True)
class Observation:
    """One channel's log-power spectra, at both of the paper's resolutions."""

    bins: np.ndarray  # (frames, bins): x with a tilde
    bands: np.ndarray  # (frames, bands): x

    @classmethod
    def of(cls, spectrum: np.ndarray) -> "Observation":
        powers = power(spectrum) + np.float32(_POWER_FLOOR)
        return cls(np.log(powers), np.log(powers @ BANK.T))
