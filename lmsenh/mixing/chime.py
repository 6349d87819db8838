"""CHiME-1's protocol: a talker straight ahead in a room, in backgrounds at fixed SNRs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import fftconvolve

from lmsenh.mixing.conditions import Condition, chime_conditions
from lmsenh.mixing.signals import at_level, excerpt, seeded, through

SOURCES = 3  # of noise, sounding at once
SOURCE_SPREAD = 10  # dB between the loudest and the softest that a source can be


@dataclass(frozen=True)
class Room:
    ahead: np.ndarray  # (taps, channels): the response from the talker's place
    sides: np.ndarray  # (places, taps, channels): those from the places of noise

    def talker(self, speech: np.ndarray) -> np.ndarray:
        """Dry (samples, any) speech as the microphones hear it, (samples, channels)."""
        return through(at_level(speech.mean(axis=1)), self.ahead)

    def background(self, noises: Sequence[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
        """(length, channels): random noises from random places, with their reverberation already built up."""
        total = np.zeros((length, self.ahead.shape[1]))
        for response in rng.choice(self.sides, SOURCES):
            source = excerpt(noises[int(rng.integers(len(noises)))], length + len(response) - 1, rng)
            total += at_level(fftconvolve(source[:, None], response, "valid", axes=0), -rng.uniform(0, SOURCE_SPREAD))
        return at_level(total)


@dataclass(frozen=True)
class ChimeMixer:
    background: Callable[[int, np.random.Generator], np.ndarray]  # length -> (length, channels)
    snrs: Sequence[float]
    room: Room | None = None  # None: the speech is already reverberant

    @property
    def conditions(self) -> list[Condition]:
        return chime_conditions(self.snrs)

    def choose(self, key: str, role: str) -> list[Condition]:
        """The conditions of one utterance: all, except for training, which takes one."""
        conditions = self.conditions
        return [conditions[seeded(key, "conditions").integers(len(conditions))]] if role == "train" else conditions

    def mix(self, key: str, speech: np.ndarray, conditions: Sequence[Condition]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The reference (samples,), which is the reverberant speech with its channels averaged, and the mixtures."""
        talker = at_level(self.room.talker(speech) if self.room else speech)
        noises = [at_level(self.background(len(talker), seeded(key, c.name)), -float(c.snr)) for c in conditions]
        return talker.mean(axis=1), [talker + noise for noise in noises]
