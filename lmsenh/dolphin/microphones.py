"""Which of a recording's channels are the microphones of one array."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dolphin.covariances import MAX_DELAY
from lmsenh.dsp import RATE
from lmsenh.dsp.channels import UNRELATED, Downmix

_DEAD_SHARE = 0.03  # of the loudest channel's power
_MEAN_LOSS = 1.5  # the amplitude that the channels' mean may lose, as it does in a reverberant room
_ONE_SOURCE = 0.85  # at this coherence, the delays are those of a source far above all others


@dataclass(frozen=True)
class Microphones:
    audio: np.ndarray  # (samples, microphones) in one polarity, and scaled so that their mean keeps the level
    channels: np.ndarray  # (microphones,): where each is in the recording
    combined: np.ndarray  # (samples,): `one_channel` of the recording
    delays: np.ndarray | None = None  # (microphones,) samples behind the median one, if the recording leaves no doubt

    @classmethod
    def of(cls, audio: np.ndarray, is_noise: bool = False) -> "Microphones":
        """Dead channels are left out. Those of a call become one; a noise's channels need have nothing in common."""
        downmix = Downmix.of(audio)
        combined = downmix(audio)
        alone = cls(combined[:, None], np.zeros(1, int), combined)
        powers = np.einsum("sc,sc->c", audio, audio, dtype=float) * (downmix.weights != 0)
        channels = np.flatnonzero(powers > _DEAD_SHARE * powers.max())
        if len(channels) < 2:
            return alone
        if len(channels) < audio.shape[1]:
            if downmix.weights.all() and downmix.coherence < UNRELATED and not is_noise:
                return alone  # the quiet channel holds another talker
            audio = audio[:, channels]
            downmix = Downmix.of(audio)
        delays, loss = downmix.delays * RATE, np.abs(downmix.weights).sum()
        if not is_noise and (np.ptp(delays) > MAX_DELAY or (loss > _MEAN_LOSS and downmix.coherence < UNRELATED)):
            return alone
        scales = np.where(downmix.weights < 0, -1, 1) * (loss if loss > _MEAN_LOSS else 1)
        sure = (delays.round() - int(np.median(delays.round()))) if downmix.coherence > _ONE_SOURCE else None
        return cls(audio * scales.astype(np.float32), channels, combined, sure)
