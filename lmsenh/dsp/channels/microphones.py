"""An array with its channels in their recorded order, for a method that is trained on that same array."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import Channels
from lmsenh.dsp.channels.downmix import USUAL_MEAN_LOSS

MAX_DELAY = 160  # samples between two microphones: 3.4 m
_DEAD_SHARE = 0.03  # of the loudest channel's power
_ONE_SOURCE = 0.85  # at this coherence, the delays are those of a source far above all others


@dataclass(frozen=True)
class Microphones:
    audio: np.ndarray  # (samples, microphones) in one polarity, and scaled so that their mean keeps the level
    channels: np.ndarray  # (microphones,): where each is in the recording
    combined: np.ndarray  # (samples,): `one_channel` of the recording
    delays: np.ndarray | None = None  # (microphones,) samples behind the median one, if they are reliable
    gain: float = 1.0  # the factor by which `audio` was scaled

    @classmethod
    def of_array(cls, audio: np.ndarray, most: int) -> "Microphones":
        """From an `Array`'s working channels."""
        channels = _spread(np.arange(audio.shape[1]), most)
        return cls(audio[:, channels], channels, audio[:, 0])

    @classmethod
    def of(cls, analysis: Channels, is_noise: bool = False, most: int | None = None) -> "Microphones":
        """Dead channels are left out, and several groups become one channel. A diffuse noise is taken as it is.

        Of more than `most` microphones, so many are taken at even steps; for 1, they are combined.
        """
        audio, combined, group, downmix = analysis.audio, analysis.combined, analysis.groups[0], analysis.downmixes[0]
        powers = np.square(audio.T, dtype=float, order="C").sum(axis=1)
        is_diffuse = downmix.coherence < _ONE_SOURCE or len(group) < audio.shape[1]
        if is_noise and is_diffuse and powers.min() > _DEAD_SHARE * powers.max():
            return cls(audio, np.arange(audio.shape[1]), combined)
        powers[downmix.weights == 0] = 0
        channels = np.flatnonzero(powers > _DEAD_SHARE * powers.max())
        channels = _spread(channels, most or len(channels))
        if len(channels) < 2 or len(analysis.groups) > 1 or np.ptp(downmix.delays) * RATE > MAX_DELAY:
            return cls(combined[:, None], np.zeros(1, int), combined)
        if len(channels) < len(group):
            downmix = analysis.downmix([index for index in group if index in channels])
        gain = downmix.mean_loss if downmix.mean_loss > USUAL_MEAN_LOSS else 1
        scales = np.where(downmix.weights[channels] < 0, -gain, gain)
        delays = np.round(downmix.delays[channels] * RATE)
        reliable = delays - int(np.median(delays)) if downmix.coherence > _ONE_SOURCE else None
        return cls(audio[:, channels] * scales.astype(np.float32), channels, combined, reliable, gain)


def _spread(channels: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of them at even steps, from the first."""
    return channels[np.linspace(0, len(channels) - 1, min(most, len(channels))).round().astype(int)]
