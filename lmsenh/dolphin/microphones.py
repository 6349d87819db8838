"""Which of a recording's channels are the microphones of one array."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dolphin.features import MAX_DELAY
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
    gain: float = 1.0  # the factor by which `audio` was scaled

    @classmethod
    def of_array(cls, audio: np.ndarray, most: int) -> "Microphones":
        """Of channels that are known to be sound, with the reference first."""
        channels = _spread(np.arange(audio.shape[1]), most)
        return cls(audio[:, channels], channels, audio[:, 0])

    @classmethod
    def of(cls, audio: np.ndarray, is_noise: bool = False, most: int | None = None) -> "Microphones":
        """Dead channels are left out, and those of a call become one. A diffuse noise is taken as it is.

        Of more than `most` microphones, so many are taken at even steps; for 1, they are combined.
        """
        downmix = Downmix.of(audio)
        combined, powers = downmix(audio), np.einsum("sc,sc->c", audio, audio, dtype=float)
        if is_noise and downmix.coherence < _ONE_SOURCE and powers.min() > _DEAD_SHARE * powers.max():
            return cls(audio, np.arange(audio.shape[1]), combined)
        powers[downmix.weights == 0] = 0
        channels = np.flatnonzero(powers > _DEAD_SHARE * powers.max())
        channels = _spread(channels, most or len(channels))
        if len(channels) < 2 or downmix.is_call or np.ptp(downmix.delays) * RATE > MAX_DELAY:
            return cls(combined[:, None], np.zeros(1, int), combined)
        if len(channels) < audio.shape[1]:
            audio = audio[:, channels]
            downmix = Downmix.of(audio)
        gain = downmix.mean_loss if downmix.mean_loss > USUAL_MEAN_LOSS else 1
        scales = np.where(downmix.weights < 0, -gain, gain)
        delays = np.round(downmix.delays * RATE)
        sure = delays - int(np.median(delays)) if downmix.coherence > _ONE_SOURCE else None
        return cls(audio * scales.astype(np.float32), channels, combined, sure, gain)


def _spread(channels: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of them at even steps, from the first."""
    return channels[np.linspace(0, len(channels) - 1, min(most, len(channels))).round().astype(int)]
