"""A distant speaker and three noises in a room, heard by arrays of several sizes.

Each utterance has a simulated room of its own, which is the same for every array. With a measured room, that room's
microphones are the one array. The reference is the speech at the first microphone, without late reverberation.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.protocols import Protocol
from lmsenh.protocols.conditions import Condition, snr_range
from lmsenh.protocols.room import AMBIENT_SOURCES, Room
from lmsenh.protocols.shoebox import Shoebox
from lmsenh.protocols.signals import LEVEL, at_level, convolved, mono_at_level, seeded

ARRAYS = {"pair": (2, 0.14), "circle4": (4, 0.1), "circle8": (8, 0.2)}  # microphones, and metres across
MEASURED = "measured"
EARLY = RATE // 20  # samples of the response after its peak that the reference keeps
HISS = -40  # dB: each microphone's own noise
SIZES = (5, 5, 2.6), (8, 7, 3.2)  # metres
REVERBERATION_TIMES = 0.25, 0.7  # seconds
DISTANCES, HEIGHTS = (1, 2), (0.2, 0.7)  # of a source from the array, in metres
ARRAY_HEIGHT, OFF_CENTRE = 0.9, 0.3  # metres
ASIDE = 0.5  # radians: the least angle between the speaker and a noise


def simulated_room(rng: np.random.Generator, array: str) -> Callable[[float], np.ndarray]:
    """A source's angle -> its (taps, channels) response. `rng` draws the room, and each distance and height."""
    count, width = ARRAYS[array]
    box = Shoebox(rng.uniform(*SIZES), rng.uniform(*REVERBERATION_TIMES))
    centre = np.append(box.size[:2] / 2 + rng.uniform(-OFF_CENTRE, OFF_CENTRE, 2), ARRAY_HEIGHT)

    def place(angle: float, distance: float, height: float) -> np.ndarray:
        return centre + np.array([distance * np.cos(angle), distance * np.sin(angle), height])

    microphones = np.array([place(2 * np.pi * index / count, width / 2, 0) for index in range(count)])
    return lambda angle: box.response(place(angle, rng.uniform(*DISTANCES), rng.uniform(*HEIGHTS)), microphones)


def early_speech(room: Room, speech: np.ndarray) -> np.ndarray:
    """(samples,): the first microphone's share of `at_level(room.reverberant(speech))`, without late reverberation."""
    early = room.ahead[: np.abs(room.ahead).max(axis=1).argmax() + EARLY]
    scale = LEVEL / np.sqrt(room.reverberant(speech).var(axis=0).mean())
    return scale * convolved(mono_at_level(speech), early)[:, 0]


@lru_cache(1)  # a mixture and its reference follow each other
def simulated(key: str, array: str) -> Room:
    response = simulated_room(rng := seeded(key, "room"), array)
    angles = rng.uniform(0, 2 * np.pi) + np.append(0, rng.uniform(ASIDE, 2 * np.pi - ASIDE, AMBIENT_SOURCES))
    ahead, *noises = map(response, angles)
    return Room(ahead, np.array(noises))


class Rooms(Protocol):
    options = ("room",)
    simulates_room = True

    def conditions(self) -> list[Condition]:
        if len(self.snrs) > 2:
            raise InputError("--snr: the protocol `rooms` takes one SNR, or the least and the greatest")
        return [Condition(name, snr=snr_range(self.snrs)) for name in ([MEASURED] if self.room else ARRAYS)]

    def choose(self, key: str, role: str) -> list[Condition]:
        """Every array in a test set, and one in any other."""
        return super().choose(key, "test" if role == "test" else "train")

    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        """The SNR is that of the reverberant speech, over all microphones."""
        room, rng = self.room or simulated(key, condition.name), seeded(key, "noise")
        snr = rng.uniform(min(self.snrs), max(self.snrs))
        noise = at_level(room.ambience(self.noises, len(speech), rng), -snr)
        return at_level(room.reverberant(speech)) + noise + at_level(rng.normal(size=noise.shape), HISS)

    def own_reference(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        return early_speech(self.room or simulated(key, condition.name), speech)
