"""A room, given by its measured impulse responses."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from lmsenh.dsp import RATE
from lmsenh.protocols.signals import at_level, convolved, excerpt, mono_at_level

AMBIENT_SOURCES = 3
EVENT_SHARE = (0.2, 0.8)  # of a sentence: the least and the most that an event lasts
EVENT_RAMP = RATE // 50  # samples in which it rises and falls


@dataclass(frozen=True)
class Room:
    ahead: np.ndarray  # (taps, channels): the response from the speaker's place
    sides: np.ndarray  # (places, taps, channels): those from the places of noise

    def reverberant(self, speech: np.ndarray) -> np.ndarray:
        """Dry (samples, any) speech as the microphones hear it, (samples, channels)."""
        return convolved(mono_at_level(speech), self.ahead)

    def ambience(self, noises: Mapping[str, np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
        """(length, channels): several noises from as many places, throughout."""
        return at_level(np.sum([self._source(noises, length, rng) for _ in range(AMBIENT_SOURCES)], axis=0))

    def event(self, noises: Mapping[str, np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
        """(length, channels): one noise from one place, which sounds for a part of the time."""
        return self._source(noises, length, rng, rng.uniform(*EVENT_SHARE))

    def _source(
        self, noises: Mapping[str, np.ndarray], length: int, rng: np.random.Generator, share: float = 1
    ) -> np.ndarray:
        """A random noise from a random place, for a `share` of the time. One that began earlier is fully built up."""
        response, name = rng.choice(self.sides), list(noises)[rng.integers(len(noises))]
        source = excerpt(name, noises[name], length + len(response) - 1, rng).astype(float)
        if share < 1:
            time, start = np.arange(1 - len(response), length), rng.uniform(0, 1 - share) * length
            source *= np.clip(np.minimum(time - start, start + share * length - time) / EVENT_RAMP + 0.5, 0, 1)
        return at_level(scipy.signal.fftconvolve(source[:, None], response, "valid", axes=0))
