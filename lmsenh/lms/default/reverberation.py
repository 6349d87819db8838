"""Late reverberation, as a noise that is a decayed copy of the input's past (Lebart, Boucher and Denbigh 2001).

The decay is fixed, and only its strength is estimated. Reverberation is a floor that the input cannot fall through, so
the strength shows where the input falls fastest: dry speech drops far below any such tail at each stop and pause.
"""

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.mel import mel_bank
from lmsenh.lms.corpus.features import FLOOR, HOP
from lmsenh.lms.default.settings import ReverberationSettings

_REGIONS = 10  # mel bands in which the strength is measured; the lowest and the two highest hold too little speech
_HEARD_SNR = 3  # a tail counts as heard from so many times the noise's power


def late_reverberation(observed: np.ndarray, noise: np.ndarray, settings: ReverberationSettings) -> np.ndarray:
    """(frames, bins) power, from the `observed` power and that of the steady `noise`, (bins,)."""
    decay = np.float32(10 ** (-6 * HOP / RATE / settings.reverberation_time))
    tail = decayed(np.maximum(observed - settings.start_oversubtraction * noise, 0), decay, settings.early_frames)
    strength = tail_strength(observed, tail, noise, settings.reverberation_quantile) - settings.dry_strength
    return tail * np.float32(np.clip(settings.reverberation_scale * strength, 0, 1))


def tail_strength(observed: np.ndarray, tail: np.ndarray, noise: np.ndarray, quantile: float) -> float:
    """A low quantile of (observed - noise) / tail, over the regions and frames in which the tail would be heard."""
    regions = mel_bank(_REGIONS, observed.shape[1])[1:-2].T
    observed, tail, noise = observed @ regions, tail @ regions + FLOOR, noise @ regions
    ratios = np.maximum(observed - noise, observed / 10) / tail
    weights = (tail / (tail + _HEARD_SNR * noise)) ** 4 + 1e-9
    return float(np.quantile(ratios, quantile, weights=weights, method="inverted_cdf"))


@kernel
def decayed(power: np.ndarray, decay: np.float32, delay: int) -> np.ndarray:
    """tail[t] = (1 - decay) * the sum over d >= delay of decay^d * power[t - d]."""
    tail, weight = np.zeros_like(power), (np.float32(1) - decay) * decay**delay
    for t in range(delay, len(power)):
        for k in range(power.shape[1]):
            tail[t, k] = decay * tail[t - 1, k] + weight * power[t - delay, k] + np.float32(1e-20)
    return tail
