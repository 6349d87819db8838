"""The acoustic environment: the model's gain and noise in the mel bands, under which the matches are scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.lms.default.additive import Gaussian
from lmsenh.lms.default.logmax import NoiseTerms

STATE_LEVELS = np.array([0, -0.7, 0.8, 1.8, 3.0], np.float32)
"""The background's log gain in each noise state, in nats: 0, one lower level, and three for bursts.

The states are chosen frame by frame, in competition with the speech. Without them a burst is unlikely in every band at
once, and is explained as speech. Fitted to the input, they would take over any speech that the corpus matches badly.
"""

_STATE_PENALTY = 16  # fall of a state's log prior for each unit of level
_VARIANCE_SCALE = 1.3  # on the noise's variance in the likelihoods


def mean_level(states: np.ndarray) -> np.ndarray:
    """(frames, 1): the background's expected log gain, under the (frames, states) posterior of the noise states."""
    return states @ STATE_LEVELS[: states.shape[1], None]


def noise_terms(y: np.ndarray, means: np.ndarray, variance: np.ndarray, levels: np.ndarray) -> NoiseTerms:
    """For a noise with (frames, states, bands) `means`, in the states of these `levels`."""
    return NoiseTerms.of(y, means, _VARIANCE_SCALE * variance[:, None], -_STATE_PENALTY * np.abs(levels))


@dataclass(frozen=True)
class Environment:
    """Arrays are (frames, bands) log powers. `states` is each frame's posterior over the noise states."""

    y: np.ndarray
    gain: np.ndarray  # of the speech relative to the corpus: the channel and the level
    background: Gaussian
    changing: np.ndarray  # the reverberation, the events and the impulses
    levels: np.ndarray  # (states,)

    @cached_property
    def terms(self) -> NoiseTerms:
        background = np.exp(self.background.mean)[:, None] * np.exp(self.levels)[:, None]
        means = np.log(background + np.exp(self.changing)[:, None])
        return noise_terms(self.y, means, self.background.variance, self.levels)

    def with_gain(self, speech: Gaussian) -> Gaussian:
        """The corpus's `speech` at the input's level and through its channel."""
        return Gaussian(speech.mean + self.gain, speech.variance)

    def background_in(self, states: np.ndarray) -> Gaussian:
        return Gaussian(self.background.mean + mean_level(states), self.background.variance)

    def noise(self, states: np.ndarray) -> Gaussian:
        return self.background_in(states).plus(self.changing)
