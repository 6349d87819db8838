"""The model of the input's power, in each frame and at each frequency:

    |Y|² ~ level · channel · speech · harmonics + background + reverberation + events + impulses

`speech` comes from the corpus, and windows.py finds it. Every other factor and summand is a `Term`, which the module
of its name in terms/ fits to the recording.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Gaussian, Separation, separate
from lmsenh.lms.default.band_limit import EMPTY_DEPTH
from lmsenh.lms.default.environment import STATE_LEVELS, Environment, mean_level
from lmsenh.lms.default.observation import Observation
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.smoothing import upsampled

if TYPE_CHECKING:
    from lmsenh.lms.default.terms.background import Background

_VARIANCE_SHARE = 0.2  # of the variance, added to the mean log power. A log-normal distribution's mean would take 0.5

OVERSUBTRACTION = 1.5
"""The over-subtraction factor on the background's power."""

EVIDENCE_FLOOR = 0.1
"""The least weight of a band that the other source masks, in a Newton step."""


def log_speech_power(speech: Gaussian) -> np.ndarray:
    return speech.mean + _VARIANCE_SHARE * speech.variance


@dataclass(frozen=True)
class Term(ABC):
    power: np.ndarray  # a factor or a summand, over the frames and the bands or bins

    @abstractmethod
    def updated(self, model: "Model") -> "Term":
        """One step towards the value that explains the input best, given the rest of the model."""


@dataclass(frozen=True)
class Model:
    observed: Observation
    corpus: Corpus
    settings: DefaultSettings
    speech: Gaussian  # (frames, bands) log power, as in the corpus
    states: np.ndarray  # (frames, noise states) posterior
    level: Term  # (frames, 1)
    channel: Term  # (bands,)
    harmonics: Term  # (frames, bins)
    background: "Background"  # (frames, bands)
    reverberation: Term  # (frames, bins)
    events: Term  # (frames, bins)
    impulses: Term  # (frames, bins)

    def with_speech(self, speech: Gaussian, states: np.ndarray) -> Self:
        return replace(self, speech=speech, states=states)

    def updated(self, *terms: str) -> Self:
        """One update of each of the named terms, given the others as they are now."""
        return replace(self, **{name: getattr(self, name).updated(self) for name in terms})

    @property
    def changing(self) -> np.ndarray:
        """(frames, bins): the noise that is not the background. The events may hold the impulses too."""
        return self.reverberation.power + np.maximum(self.events.power, self.impulses.power)

    @cached_property
    def environment(self) -> Environment:
        gain, changing = np.log(self.level.power * self.channel.power), self.observed.in_bands(self.changing)
        levels = STATE_LEVELS[: self.states.shape[1]]
        return Environment(self.observed.y, gain, self.background.log_power, changing, levels)

    def environment_of(self, y: np.ndarray) -> Environment:
        """For all frames `y` of the input, and not only those that the model is fitted on."""
        own = self.environment
        parts = own.gain, own.background.mean, own.background.variance, own.changing
        gain, mean, variance, changing = (upsampled(part, self.observed.stride, len(y)) for part in parts)
        return Environment(y, gain, Gaussian(mean, variance), changing, own.levels)

    @cached_property
    def speech_prior(self) -> Gaussian:
        """The speech's prior in the bands, at its level and through the channel."""
        return self.environment.with_gain(self.speech)

    @cached_property
    def noise(self) -> Gaussian:
        """The prior of the summands together, in the bands."""
        return self.environment.noise(self.states)

    @cached_property
    def posterior(self) -> Separation:
        return separate(self.observed.y, self.speech_prior, self.noise)

    @cached_property
    def speech_in_bins(self) -> np.ndarray:
        """(frames, bins): the power of `speech_prior`, without the harmonics."""
        return self.observed.in_bins(log_speech_power(self.speech_prior), EMPTY_DEPTH)

    @cached_property
    def background_in_bins(self) -> np.ndarray:
        """(frames, bins): the background's power in each frame's noise state."""
        return self.observed.in_bins(self.background.log_power.log_mean + mean_level(self.states))

    @cached_property
    def excess(self) -> np.ndarray:
        """(frames, bins): the input's power after over-subtraction of the background."""
        return np.maximum(self.observed.power - OVERSUBTRACTION * self.background_in_bins, 0)
