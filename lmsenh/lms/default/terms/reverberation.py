"""Late reverberation, as a noise that is a decayed copy of the input's past (Lebart, Boucher and Denbigh 2001).

The decay is fixed, and only its strength is estimated. Reverberation is a floor that the input cannot fall through, so
the strength shows where the input falls fastest: dry speech drops far below any such tail at each stop and pause.
A slow voice falls slowly too, but it also rises slowly, which no room causes. So the same measure is taken backwards.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.mel import mel_bank
from lmsenh.lms.corpus.features import FLOOR
from lmsenh.lms.default.model import Model, Term

_DECAY_SECONDS = 0.5  # for 60 dB
_EARLY_SECONDS = 0.06  # after which reverberation is late
_QUANTILE = 0.1  # share of the input that may lie below the tail
_BACKWARD_QUANTILE, _SLOW_VOICE = 0.25, 0.7  # quantile of the time-reversed strength; its value for a slow voice
_DRY_STRENGTH = 0.12  # that dry speech may seem to have
_STRENGTH_SCALE = 2.1  # on the strength beyond that
_REGIONS = 10  # mel bands in which the strength is measured; the lowest and the two highest hold too little speech
_TAIL_SNR = 3  # a tail counts in the estimate from this many times the noise's power


@dataclass(frozen=True)
class Reverberation(Term):
    def updated(self, model: Model) -> "Reverberation":
        if not model.settings.reverberation:
            return self
        observed, noise = model.observed, model.background_in_bins + model.events.power
        decay = np.float32(10 ** (-6 / observed.frames(_DECAY_SECONDS)))
        delay = round(observed.frames(_EARLY_SECONDS))
        excess = np.maximum(model.excess - model.events.power, 0)
        tail, reversed_tail = decayed(excess, decay, delay), decayed(excess[::-1].copy(), decay, delay)[::-1]
        strength = _STRENGTH_SCALE * (tail_strength(observed.power, tail, noise, _QUANTILE) - _DRY_STRENGTH)
        slowness = tail_strength(observed.power, reversed_tail, noise, _BACKWARD_QUANTILE)
        return Reverberation(tail * np.float32(np.clip(strength, 0, 1) * max(1 - (slowness / _SLOW_VOICE) ** 2, 0)))


def tail_strength(observed: np.ndarray, tail: np.ndarray, noise: np.ndarray, quantile: float) -> float:
    """A low quantile of (observed - noise) / tail, over the regions and frames in which the tail exceeds the noise."""
    regions = mel_bank(_REGIONS, observed.shape[1])[1:-2].T
    observed, tail, noise = observed @ regions, tail @ regions + FLOOR, noise @ regions
    ratios = np.maximum(observed - noise, observed / 10) / tail
    weights = (tail / (tail + _TAIL_SNR * noise)) ** 4 + 1e-9
    return float(np.quantile(ratios, quantile, weights=weights, method="inverted_cdf"))


def decayed(power: np.ndarray, decay: np.float32, delay: int) -> np.ndarray:
    """tail[t] = (1 - decay) * the sum over d >= delay of decay^d * power[t - d]."""
    _decay(power, decay, delay, tail := np.zeros_like(power))
    return tail


@kernel
def _decay(power: np.ndarray, decay: np.float32, delay: int, tail: np.ndarray) -> None:
    weight = (np.float32(1) - decay) * decay**delay
    for t in range(delay, len(power)):
        for k in range(power.shape[1]):
            tail[t, k] = decay * tail[t - 1, k] + weight * power[t - delay, k] + np.float32(1e-20)
