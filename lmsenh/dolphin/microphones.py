"""Which of a recording's channels are the microphones of one array."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dolphin.covariances import MAX_DELAY
from lmsenh.dsp import RATE
from lmsenh.dsp.channels import USUAL_MEAN_LOSS, Downmix

_DEAD_SHARE = 0.03  # of the loudest channel's power
_ONE_SOURCE = 0.85  # at this coherence, the delays are those of a source far above all others


@dataclass(frozen=True)
class Microphones:
    audio: np.ndarray  # (samples, microphones) in one polarity, and scaled so that their mean keeps the level
    channels: np.ndarray  # (microphones,): where each is in the recording
    combined: np.ndarray  # (samples,): `one_channel` of the recording
    delays: np.ndarray | None = None  # (microphones,) samples behind the median one, if the recording leaves no doubt

    @classmethod
    def of(cls, audio: np.ndarray, is_noise: bool = False) -> "Microphones":
        """Dead channels are left out, and those of a call become one. A diffuse noise is taken as it is."""
        downmix = Downmix.of(audio)
        combined, powers = downmix(audio), np.einsum("sc,sc->c", audio, audio, dtype=float)
        if is_noise and downmix.coherence < _ONE_SOURCE and powers.min() > _DEAD_SHARE * powers.max():
            return cls(audio, np.arange(audio.shape[1]), combined)
        powers[downmix.weights == 0] = 0
        channels = np.flatnonzero(powers > _DEAD_SHARE * powers.max())
        if len(channels) < 2 or downmix.is_call or np.ptp(downmix.delays) * RATE > MAX_DELAY:
            return cls(combined[:, None], np.zeros(1, int), combined)
        if len(channels) < audio.shape[1]:
            audio = audio[:, channels]
            downmix = Downmix.of(audio)
        gain = downmix.mean_loss if downmix.mean_loss > USUAL_MEAN_LOSS else 1
        scales = np.where(downmix.weights < 0, -gain, gain)
        delays = np.round(downmix.delays * RATE)
        sure = delays - int(np.median(delays)) if downmix.coherence > _ONE_SOURCE else None
        return cls(audio * scales.astype(np.float32), channels, combined, sure)
