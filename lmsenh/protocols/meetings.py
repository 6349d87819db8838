"""Speakers round an array in a simulated room, with three noises. The conditions differ in how much they overlap.

A session keeps its room, its levels and its order of turns in every condition. A turn's reference is its speech at the
first microphone, without late reverberation.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, groupby, zip_longest

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.protocols import MixedSession, Session, SessionProtocol
from lmsenh.protocols.conditions import Condition, snr_range
from lmsenh.protocols.room import AMBIENT_SOURCES, Room
from lmsenh.protocols.rooms import HISS, early_speech, simulated_room
from lmsenh.protocols.signals import at_level, seeded

OVERLAPS = {"overlap0": 0.0, "overlap20": 0.2, "overlap40": 0.4}  # share of the speaking time with two speakers
SPEAKERS, ROUNDS = 4, 2  # in a session; each speaker has a turn in each round
LEVELS = -4, 4  # dB, of a speaker
SEAT_SHIFT = 0.3  # the most by which a speaker sits beside their place, in places
PAUSES = 0.2, 1.0  # seconds between turns that do not overlap
MARGIN = RATE  # samples before the first turn and after the last
_GRID = RATE // 100  # turns start on Kaldi's frames
_MAX_OVERLAP = 0.5  # of a turn with either neighbour, so that never three speakers speak


class Meetings(SessionProtocol):
    array = "circle4"

    def conditions(self) -> list[Condition]:
        if len(self.snrs) > 2:
            raise InputError("--snr: the protocol `meetings` takes one SNR, or the least and the greatest")
        return [Condition(name, snr=snr_range(self.snrs)) for name in OVERLAPS]

    def sessions(self, speakers: Mapping[str, str], role: str) -> list[Session]:
        """A test set has each session in every condition. In any other, three sessions share a room, one in each."""
        by_speaker = groupby(sorted(speakers, key=lambda key: (speakers[key], key)), speakers.get)
        spoken, groups = [list(keys) for _, keys in by_speaker], []
        for first in range(0, len(spoken), SPEAKERS):
            rounds = [[key for key in keys if key] for keys in zip_longest(*spoken[first : first + SPEAKERS])]
            groups += [[*chain(*rounds[start : start + ROUNDS])] for start in range(0, len(rounds), ROUNDS)]
        conditions = self.conditions()
        if role == "test":
            return [Session(f"room{index}", one, keys) for index, keys in enumerate(groups) for one in conditions]
        places = (divmod(index, len(conditions)) for index in range(len(groups)))
        return [
            Session(f"room{room}", conditions[which], keys) for (room, which), keys in zip(places, groups, strict=True)
        ]

    def session(self, session: Session, speakers: Sequence[str], speech: Sequence[np.ndarray]) -> MixedSession:
        """The SNR is that of a speaker of the mean level, over all microphones."""
        rng, names = seeded(session.room, "room"), sorted(set(speakers))
        response = simulated_room(rng, self.array)
        seats = (np.arange(SPEAKERS) + rng.uniform(-SEAT_SHIFT, SEAT_SHIFT, SPEAKERS)) * 2 * np.pi / SPEAKERS
        sides = np.array([response(angle) for angle in rng.uniform(0, 2 * np.pi, AMBIENT_SOURCES)])
        rooms, gains = [Room(response(seat), sides) for seat in seats], 10 ** (rng.uniform(*LEVELS, SPEAKERS) / 20)
        snr = rng.uniform(min(self.snrs), max(self.snrs))
        starts = schedule(speakers, [len(each) for each in speech], OVERLAPS[session.condition.name], rng)
        length = max(start + len(each) for start, each in zip(starts, speech, strict=True)) + MARGIN
        noise = at_level(rooms[0].ambience(self.noises, length, seeded(session.room, "noise")), -snr)
        audio, references = noise + at_level(rng.normal(size=noise.shape), HISS), []
        for start, speaker, own in zip(starts, speakers, speech, strict=True):
            room, gain = rooms[names.index(speaker)], gains[names.index(speaker)]
            ringing = np.pad(own - own.mean(axis=0), [(0, min(len(room.ahead), MARGIN)), (0, 0)])
            audio[start : start + len(ringing)] += gain * at_level(room.reverberant(ringing))
            references.append(gain * early_speech(room, ringing)[: len(own)])
        return MixedSession(audio, starts, references)


def schedule(speakers: Sequence[str], lengths: Sequence[int], overlap: float, rng: np.random.Generator) -> list[int]:
    """Each turn's first sample. Each breaks into another speaker's turn before it, as far as their lengths allow."""
    is_change = np.array(speakers[1:]) != np.array(speakers[:-1])
    most = _MAX_OVERLAP * np.minimum(lengths[1:], lengths[:-1]) * is_change
    leads = most * min(overlap / (1 + overlap) * sum(lengths) / (most.sum() or 1), 1)
    gaps = np.where(leads > 0, -leads, RATE * rng.uniform(*PAUSES, len(leads)))
    steps = np.ceil((lengths[:-1] + gaps) / _GRID).astype(int) * _GRID
    return np.cumsum([MARGIN, *steps]).tolist()
