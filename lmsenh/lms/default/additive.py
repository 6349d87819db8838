"""What an observed band says of the speech and the noise whose powers add up to it (eq. 1)."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.simd import exp, kernel
from lmsenh.lms.default.logmax import sharpness

_RATIOS = np.concatenate([np.arange(-16, -4), np.arange(-4, 4.1, 0.5), np.arange(5, 17)])  # ln(speech / noise)
_STEPS = np.gradient(_RATIOS).astype(np.float32)
_SPEECH_GAPS, _NOISE_GAPS = np.logaddexp(0, [-_RATIOS, _RATIOS]).astype(np.float32)  # how far each lies below y
_ONE = np.float32(1)
_MOST_LEVEL = 30


def bounded(log_power: np.ndarray) -> np.ndarray:
    """Held within a range that no normalised audio leaves, and whose powers and ratios float32 can hold.

    Under extreme settings a Newton step can overshoot by any amount.
    """
    return np.clip(log_power, -_MOST_LEVEL, _MOST_LEVEL)


@dataclass(frozen=True)
class Belief:
    """The mean and variance of a log power, (frames, bands) or broadcast to that."""

    mean: np.ndarray
    variance: np.ndarray

    def plus(self, log_power: np.ndarray) -> "Belief":
        """With a known power added, and the same spread."""
        return Belief(np.log(np.exp(self.mean) + np.exp(log_power)), self.variance)

    def evidence(self, posterior: "Belief", floor: float) -> tuple[np.ndarray, np.ndarray]:
        """The Gaussian observation that would turn this prior into the posterior, as seen from the prior's mean.

        Returns its precision, the prior's own spread included, and its distance from the mean. A band that the other
        source masks has little precision; `floor` bounds it from below, and so bounds the distance.
        """
        kalman_gain = np.clip(1 - posterior.variance / self.variance, floor, 1)
        return kalman_gain / self.variance, (posterior.mean - self.mean) / kalman_gain


@dataclass(frozen=True)
class Separation:
    speech: Belief
    noise: Belief
    share: np.ndarray  # the speech's expected share of the power


def separate(y: np.ndarray, speech: Belief, noise: Belief) -> Separation:
    """Both posteriors, for logistic priors, by summing over the ratio of the two powers."""
    priors = (speech.mean, sharpness(speech.variance), noise.mean, sharpness(noise.variance))
    full = [np.array(np.broadcast_to(part, y.shape), np.float32, order="C") for part in (y, *priors)]
    speech_gap, speech_square, noise_gap, noise_square, share = _moments(*full)
    return Separation(
        Belief(y - speech_gap, speech_square - speech_gap**2), Belief(y - noise_gap, noise_square - noise_gap**2), share
    )


@kernel
def _moments(
    y: np.ndarray, speech: np.ndarray, speech_sharp: np.ndarray, noise: np.ndarray, noise_sharp: np.ndarray
) -> np.ndarray:
    frames, bands = y.shape
    out = np.empty((5, frames, bands), np.float32)
    weights, sums = np.empty(bands, np.float32), np.empty((6, bands), np.float32)
    for t in range(frames):
        sums[:] = 0
        for j in range(len(_STEPS)):
            speech_gap, noise_gap, step = _SPEECH_GAPS[j], _NOISE_GAPS[j], _STEPS[j]
            for k in range(bands):
                first = exp(-abs(y[t, k] - speech_gap - speech[t, k]) * speech_sharp[t, k])
                second = exp(-abs(y[t, k] - noise_gap - noise[t, k]) * noise_sharp[t, k])
                spread = (_ONE + first) * (_ONE + second)
                weights[k] = step * first * second / (spread * spread)
            values = (speech_gap, speech_gap * speech_gap, noise_gap, noise_gap * noise_gap, exp(-speech_gap), _ONE)
            for i in range(6):
                value = values[i]
                for k in range(bands):
                    sums[i, k] += weights[k] * value
        for i in range(5):
            for k in range(bands):
                out[i, t, k] = sums[i, k] / sums[5, k]
    return out
