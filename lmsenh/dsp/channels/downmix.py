"""Downmixing without cancellation or loss of level.

The channels are aligned in time and polarity. Those that carry the same signal are then averaged, and those that do not
are added: each weight is 1 / the number of channels that carry its signal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels.activity import Activity
from lmsenh.dsp.channels.delay import Alignment, advanced
from lmsenh.dsp.stft import power

USUAL_MEAN_LOSS = 1.5  # `mean_loss` stays below this for the microphones of an array, even in a reverberant room
_IN_PHASE_EXPONENT = 16  # a frame's weight in the estimate is its in-phase share to this power
_MEAN_TOLERANCE = 1.2  # the plain mean is kept if no weight exceeds its weight by more than this factor
_DOMINANT = 4  # times the power of all other signals in a bin


@dataclass(frozen=True)
class Downmix:
    """y(t) = sum over the channels of weight · x(t + delay)"""

    weights: np.ndarray  # (channels,): negative for an inverted channel, 0 for one that is left out
    delays: np.ndarray  # (channels,) seconds
    coherence: float = 1.0  # 0 to 1: the least that a channel in use has with the others, at its best delay

    @classmethod
    def of_channel(cls, index: int, channels: int) -> "Downmix":
        return cls(np.eye(channels)[index], np.zeros(channels))

    @classmethod
    def fit(cls, audio: np.ndarray, rate: int, used: Mapping[int, Activity], second: Alignment) -> "Downmix":
        """Fit to the `used` channels of (channels, samples) audio. The first sets the timing and the polarity.

        `second` is the second's alignment to it. Each later channel is aligned to the sum of those before.
        """
        first, *others = used
        delays, signs, total, coherence = np.zeros(len(audio)), np.ones(len(audio)), used[first].active, 1.0
        aligned = [total]
        for index in others:
            activity = used[index]
            found = second if index == others[0] else Alignment.of(activity.active, total)
            delays[index], signs[index], coherence = found.delay, found.sign, min(coherence, found.coherence)
            if found.delay:
                activity = Activity.of(advanced(audio[index], found.delay, rate), rate)
            aligned.append(activity.active * np.float32(found.sign))
            total = total + aligned[-1]
        weights = np.zeros(len(audio))
        weights[list(used)] = _channel_weights(aligned, total)
        return cls(signs * weights, delays, coherence)

    @property
    def mean_loss(self) -> float:
        """The factor by which the mean of the channels in use would be too weak, once they are aligned."""
        return float(np.abs(self.weights).sum())

    def __call__(self, audio: np.ndarray, rate: int = RATE) -> np.ndarray:
        """(samples, channels) -> (samples,), at any rate. Delays are rounded to whole samples."""
        total = np.zeros(len(audio), np.result_type(audio, np.float32))
        for index in np.flatnonzero(self.weights):
            total += float(self.weights[index]) * advanced(audio[:, index], self.delays[index], rate)
        return total


def crosstalk_weights(spectra: Sequence[np.ndarray]) -> list[float]:
    """Weights for signals with different sources: 1 / the gain that their sum gives each, in the bins it dominates."""
    total, powers = sum(spectra), sum(map(power, spectra))
    weights = []
    for spectrum in spectra:
        own = spectrum * (power(spectrum) > _DOMINANT * (powers - power(spectrum)))
        weights.append(1 / max(1.0, float((total * own.conj()).real.sum() / (power(own).sum() + 1e-30))))
    return weights


def _channel_weights(spectra: list[np.ndarray], total: np.ndarray) -> np.ndarray:
    """Each channel's weight: 1 / the gain of a frame's loudest channel in `total`, averaged over its active frames.

    Frames in which the channels add up in phase count most, since one source fills them.
    """
    powers = np.array([power(each).sum(axis=1, dtype=float) for each in spectra]) + 1e-60
    shared = np.array([(total * each.conj()).real.sum(axis=1, dtype=float) for each in spectra])
    copies = np.take_along_axis(shared / powers, powers.argmax(axis=0)[None], axis=0)[0]
    amplitudes = np.sqrt(powers)
    in_phase = power(total).sum(axis=1, dtype=float) / amplitudes.sum(axis=0) ** 2
    frame_weights = amplitudes * in_phase**_IN_PHASE_EXPONENT + 1e-60
    weights = 1 / np.clip(frame_weights @ copies / frame_weights.sum(axis=1), 1, len(spectra))
    return weights if weights.max() * len(spectra) > _MEAN_TOLERANCE else np.full(len(spectra), 1 / len(spectra))
