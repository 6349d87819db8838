"""The features of Kaldi's `compute-mfcc-feats` and `compute-fbank-feats`, under their options."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp import fft
from lmsenh.dsp.mel import dct_matrix, mel_bank
from lmsenh.dsp.stft import power, split_frames

SCALE = 32768  # Kaldi reads 16-bit samples as integers
WINDOWS = ("povey", "hamming", "hanning", "sine", "blackman", "rectangular")
_EPSILON = float(np.finfo(np.float32).eps)

Change = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""((frames, bins) power spectra, (bins,) that of white noise of variance 1) -> the spectra to use in their place."""


@dataclass(frozen=True)
class KaldiFeatures:
    """The fields are Kaldi's options, with the defaults of `compute-mfcc-feats`. Frames are always 10 ms apart."""

    kind: str = "mfcc"  # or "fbank"
    sample_frequency: float = 16000
    frame_length: float = 25  # ms
    snip_edges: bool = True
    dither: float = 1
    remove_dc_offset: bool = True
    preemphasis_coefficient: float = 0.97
    window_type: str = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20
    high_freq: float = 0
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: float = 0
    htk_compat: bool = False
    num_ceps: int = 13
    cepstral_lifter: float = 22
    use_log_fbank: bool = True
    use_power: bool = True

    @property
    def rate(self) -> int:
        return int(self.sample_frequency)

    @property
    def hop(self) -> int:
        return self.rate // 100

    @property
    def length(self) -> int:
        return int(self.rate * 0.001 * float(np.float32(self.frame_length)))

    @property
    def size(self) -> int:
        """The FFT's size."""
        return 1 << (self.length - 1).bit_length() if self.round_to_power_of_two else self.length

    @property
    def first_sample(self) -> int:
        """Where frame 0 starts."""
        return 0 if self.snip_edges else self.hop // 2 - self.length // 2

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.rate / 2 + self.high_freq

    @cached_property
    def bank(self) -> np.ndarray:
        return mel_bank(self.num_mel_bins, self.size // 2 + 1, self.low_freq, self.top_freq, self.rate)

    def count(self, samples: int) -> int:
        """The number of frames."""
        if self.snip_edges:
            return max((samples - self.length) // self.hop + 1, 0)
        return (samples + self.hop // 2) // self.hop

    def frames(self, audio: np.ndarray) -> np.ndarray:
        """(samples,) -> (frames, length). Without `snip_edges`, the audio is mirrored at its ends."""
        if not (count := self.count(len(audio))):
            return np.empty((0, self.length), np.float32)
        audio = audio.astype(np.float32, copy=False)
        if not self.snip_edges:
            audio = np.pad(audio, (-self.first_sample, self.length), "symmetric")
        return split_frames(audio, self.length, self.hop)[:count]

    def of_frames(self, frames: np.ndarray, level: float = 1, change: Change | None = None) -> np.ndarray:
        """(frames, length) on the scale ±1 once multiplied by `level` -> (frames, features).

        Dither enters as the power that it adds on average, so the result is always the same.
        """
        spectra = self._spectra(frames, self.preemphasis_coefficient)
        shaped = self._at_level(change(spectra, self._white) if change else spectra, self._white, level)
        values = (shaped if self.use_power else np.sqrt(shaped)) @ self.bank.T
        if self.use_log_fbank:
            values = np.log(np.maximum(values, _EPSILON))
        if self.kind == "mfcc":
            values = values @ self._liftered_dct
        if self.use_energy:
            energy = self._raw_energy(frames, level, change) if self.raw_energy else self._energy(shaped)
            energy = np.log(np.maximum(energy, max(self.energy_floor, _EPSILON)))
            values = np.column_stack([energy, values[:, 1:] if self.kind == "mfcc" else values])
        elif self.kind == "mfcc" and self.htk_compat:
            values[:, 0] *= np.sqrt(2)
        if self.htk_compat and (self.kind == "mfcc" or self.use_energy):
            values = np.roll(values, -1, axis=1)
        return values.astype(np.float32)

    @cached_property
    def _window(self) -> np.ndarray:
        hann, phase = np.hanning(self.length), np.linspace(0, np.pi, self.length)
        blackman = hann + (self.blackman_coeff - 0.5) * (1 - np.cos(4 * phase))
        shapes = hann**0.85, np.hamming(self.length), hann, np.sin(phase), blackman, np.ones(self.length)
        return (shapes[WINDOWS.index(self.window_type)] * SCALE).astype(np.float32)

    @cached_property
    def _liftered_dct(self) -> np.ndarray:
        lifter, orders = self.cepstral_lifter, np.arange(self.num_ceps)
        weights = 1 + lifter / 2 * np.sin(np.pi * orders / lifter) if lifter else 1
        return dct_matrix(self.num_ceps, self.num_mel_bins).T * weights

    @cached_property
    def _white(self) -> np.ndarray:
        return self._spectra(np.eye(self.length, dtype=np.float32), self.preemphasis_coefficient).sum(axis=0)

    @cached_property
    def _raw_white(self) -> np.ndarray:
        return self._spectra(np.eye(self.length, dtype=np.float32), 0).sum(axis=0)

    def _centred(self, frames: np.ndarray) -> np.ndarray:
        return frames - frames.mean(axis=-1, keepdims=True) if self.remove_dc_offset else frames

    def _spectra(self, frames: np.ndarray, preemphasis: float) -> np.ndarray:
        centred = self._centred(frames)
        previous = np.concatenate([centred[:, :1], centred[:, :-1]], axis=1)
        return power(fft.rfft((centred - np.float32(preemphasis) * previous) * self._window, self.size))

    def _at_level(self, spectra: np.ndarray, white: np.ndarray, level: float) -> np.ndarray:
        return spectra * np.float64(level) ** 2 + white * (self.dither / SCALE) ** 2

    def _energy(self, spectra: np.ndarray) -> np.ndarray:
        """Parseval's sum."""
        return (2 * spectra.sum(axis=1) - spectra[:, 0] - spectra[:, -1]) / self.size

    def _raw_energy(self, frames: np.ndarray, level: float, change: Change | None) -> np.ndarray:
        """Before pre-emphasis and the window. A change scales it as it does the energy of the windowed frame."""
        energy = np.square(self._centred(frames), dtype=np.float64).sum(axis=1) * (level * SCALE) ** 2
        if change:
            spectra = self._spectra(frames, 0)
            energy *= self._energy(change(spectra, self._raw_white)) / (self._energy(spectra) + _EPSILON)
        return energy + self.dither**2 * (self.length - self.remove_dc_offset)
