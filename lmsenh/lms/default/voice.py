"""The bypass for clean voices, from each frame's periodicity. It needs no corpus, so it also fits a singer or a child.

The model always finds a noise and a channel, and where a voice is unlike the corpus they are the voice's own. Two
confidences from 0 to 1 scale their removal. Spectra are (frames, bins) powers.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.quick import ramp
from lmsenh.dsp.running import running_max
from lmsenh.lms.default.smoothing import smoothed

_PITCHES = np.exp(np.arange(np.log(65), np.log(1000), 0.006))  # Hz
_BINS = slice(3, 160)  # from 75 Hz to 4 kHz
_ENVELOPE_BINS, _VALLEY_BINS = 8.0, 6.0  # widths over which the spectrum is whitened, and its valleys are pooled
_VOICED = 0.13, 0.1  # start and width of the ramp from periodicity to voicing. Noise has a periodicity of 0.08
_VALLEY_MARGIN = 1.2  # the most power that a noise can have, over that between the harmonics
_ON_HARMONICS = 0.75, 0.45  # ramp on ln(removed power / its part between harmonics); noise and music lie below it
_USUAL_PITCH = 250  # Hz. The corpus has voices up to this pitch
_VOICED_SHARE = 0.02, 0.1  # start and width of the ramp from the voiced share of the loudness to channel_confidence


@cache
def _cosines() -> np.ndarray:
    """(pitches, bins): 1 on the harmonics, and -1 between them."""
    hertz = np.arange(_BINS.start, _BINS.stop) * RATE / 4 / _BINS.stop
    return np.cos(2 * np.pi * hertz / _PITCHES[:, None]).astype(np.float32)


@dataclass(frozen=True)
class Voice:
    power: np.ndarray  # in _BINS
    voiced: np.ndarray  # (frames,) from 0 to 1
    pitch: np.ndarray  # (frames,) index into _PITCHES

    @classmethod
    def of(cls, power: np.ndarray) -> "Voice":
        """The peak of each frame's autocorrelation. It is whitened and limited, so that many harmonics beat a tone."""
        power = power[:, _BINS]
        envelope = smoothed(power, _ENVELOPE_BINS)
        white, weights = np.minimum(power / envelope, 1.5), envelope**0.1
        correlation = (white - white.mean(axis=1, keepdims=True)) * weights @ _cosines().T
        return cls(power, ramp(correlation.max(axis=1) / weights.sum(axis=1), *_VOICED), correlation.argmax(axis=1))

    def between_harmonics(self, power: np.ndarray) -> np.ndarray:
        """The envelope that `power` has between this voice's harmonics."""
        weights = (1 - _cosines()[self.pitch]) ** 2 + np.float32(1e-4)
        return smoothed(weights * power[:, _BINS], _VALLEY_BINS) / smoothed(weights, _VALLEY_BINS)

    def noise_confidence(self, power: np.ndarray, gain: np.ndarray) -> float:
        """The confidence that `gain`, which turns the input's `power` into this voice, removes a second source.

        A second source also has power between the voice's harmonics. If the removed part has none, it is the voice.
        """
        removed = smoothed((power * (1 - gain) ** 2)[:, _BINS], _VALLEY_BINS) + np.float32(1e-12)
        between = np.minimum(removed, _VALLEY_MARGIN * running_max(self.between_harmonics(power), 3))
        return float(1 - ramp(np.log(removed.sum() / between.sum()), *_ON_HARMONICS))

    def channel_confidence(self, hertz: np.ndarray) -> np.ndarray:
        """For each band at `hertz`, whether the voice excites it. A whisper does not, nor a child below its pitch."""
        loudness = np.sqrt(self.power.sum(axis=1))
        reached = _PITCHES[self.pitch, None] < np.maximum(hertz, _USUAL_PITCH)
        return ramp(loudness * self.voiced @ reached / loudness.sum(), *_VOICED_SHARE)
