"""A room, known by its measured responses."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from lmsenh.protocols.signals import at_level, excerpt, mono_at_level, through

SOURCES = 3  # of noise, sounding at once
SOURCE_SPREAD = 10  # dB between the loudest and the softest that a source can be


@dataclass(frozen=True)
class Room:
    ahead: np.ndarray  # (taps, channels): the response from the talker's place
    sides: np.ndarray  # (places, taps, channels): those from the places of noise

    def talker(self, speech: np.ndarray) -> np.ndarray:
        """Dry (samples, any) speech as the microphones hear it, (samples, channels)."""
        return through(mono_at_level(speech), self.ahead)

    def background(self, noises: Mapping[str, np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
        """(length, channels): random noises from random places, with their reverberation already built up."""
        total = np.zeros((length, self.ahead.shape[1]))
        for response in rng.choice(self.sides, SOURCES):
            name = list(noises)[rng.integers(len(noises))]
            source = excerpt(name, noises[name], length + len(response) - 1, rng)
            heard = scipy.signal.fftconvolve(source[:, None], response, "valid", axes=0)
            total += at_level(heard, -rng.uniform(0, SOURCE_SPREAD))
        return at_level(total)
