"""The posteriors of the speech and the noise in a band, given that their powers add up to the observation (eq. 1)."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.kernels import aligned, kernel
from lmsenh.dsp.simd import absolute, item, rough_exp, store, vectors_of
from lmsenh.lms.default.logmax import sharpness

LANES = 16
load, fill = vectors_of(LANES)

_RATIOS = np.concatenate([np.arange(-16, -4), np.arange(-4, 4.1, 0.5), np.arange(5, 17)])  # ln(speech / noise)
_GAPS = np.logaddexp(0, [-_RATIOS, _RATIOS])  # how far the speech and the noise lie below y
_NODES = np.column_stack([*_GAPS, np.exp(-_GAPS[0]), np.gradient(_RATIOS)]).astype(np.float32, order="C")
_MAX_LEVEL = 30


def bounded(log_power: np.ndarray) -> np.ndarray:
    """Clipped to a range that covers all normalised audio, and whose powers and ratios float32 can hold.

    Under extreme settings a Newton step can overshoot by any amount.
    """
    return np.clip(log_power, -_MAX_LEVEL, _MAX_LEVEL)


@dataclass(frozen=True)
class Gaussian:
    """The mean and variance of a log power, (frames, bands) or broadcast to that."""

    mean: np.ndarray
    variance: np.ndarray

    @property
    def log_mean(self) -> np.ndarray:
        """The logarithm of the mean power."""
        return self.mean + self.variance / 2

    def plus(self, log_power: np.ndarray) -> "Gaussian":
        """With a known power added, and the same variance."""
        return Gaussian(np.log(np.exp(self.mean) + np.exp(log_power)), self.variance)

    def evidence(self, posterior: "Gaussian", floor: float) -> tuple[np.ndarray, np.ndarray]:
        """The Gaussian observation that would turn this prior into the posterior, as seen from the prior's mean.

        Returns its precision, the prior's own variance included, and its distance from the mean. A band that the other
        source masks has little precision; `floor` bounds it from below, and so bounds the distance.
        """
        kalman_gain = np.clip(1 - posterior.variance / self.variance, floor, 1)
        return kalman_gain / self.variance, (posterior.mean - self.mean) / kalman_gain


@dataclass(frozen=True)
class Separation:
    speech: Gaussian
    noise: Gaussian
    share: np.ndarray  # the speech's expected share of the power


def separate(y: np.ndarray, speech: Gaussian, noise: Gaussian) -> Separation:
    """Both posteriors, for logistic priors, by summing over the ratio of the two powers."""
    rows = aligned((5, y.size + -y.size % LANES))
    rows[:, y.size :] = 0
    parts = [row[: y.size].reshape(y.shape) for row in rows]
    parts[0][:], parts[1][:] = y - speech.mean, sharpness(speech.variance)
    parts[2][:], parts[3][:] = y - noise.mean, sharpness(noise.variance)
    _moments(_NODES, rows)
    speech_gap, speech_square, noise_gap, noise_square, share = parts
    return Separation(
        Gaussian(y - speech_gap, speech_square - speech_gap**2),
        Gaussian(y - noise_gap, noise_square - noise_gap**2),
        share,
    )


@kernel
def _moments(nodes: np.ndarray, rows: np.ndarray) -> None:
    """The rows hold y's excess over each source's mean, and that source's sharpness. They become the moments."""
    size = rows.shape[1]
    for at in range(0, size, LANES):
        speech, speech_sharp = load(rows, at), 0 - load(rows, size + at)
        noise, noise_sharp = load(rows, 2 * size + at), 0 - load(rows, 3 * size + at)
        total = speech_sum = speech_squares = noise_sum = noise_squares = shares = fill(0)
        for node in range(0, nodes.size, 4):
            speech_gap, noise_gap = item(nodes, node), item(nodes, node + 1)
            first = rough_exp(absolute(speech - speech_gap) * speech_sharp)
            second = rough_exp(absolute(noise - noise_gap) * noise_sharp)
            denominator = (1 + first) * (1 + second)
            weight = first * second * item(nodes, node + 3) / (denominator * denominator)
            total += weight
            speech_sum += weight * speech_gap
            speech_squares += weight * (speech_gap * speech_gap)
            noise_sum += weight * noise_gap
            noise_squares += weight * (noise_gap * noise_gap)
            shares += weight * item(nodes, node + 2)
        store(rows, at, speech_sum / total)
        store(rows, size + at, speech_squares / total)
        store(rows, 2 * size + at, noise_sum / total)
        store(rows, 3 * size + at, noise_squares / total)
        store(rows, 4 * size + at, shares / total)
