"""CHiME-1's protocol: a talker straight ahead in a room, in backgrounds at fixed SNRs.

Without a room, the speech is already reverberant, and the noise was recorded with the same microphones.
"""

from collections.abc import Sequence

import numpy as np

from lmsenh.protocols import Protocol, SetToMix
from lmsenh.protocols.conditions import Condition
from lmsenh.protocols.signals import at_level, seeded


def chime_conditions(snrs: Sequence[float] = (-6, -3, 0, 3, 6, 9)) -> list[Condition]:
    """One condition an SNR, named as CHiME-1's folders are: m6dB, 0dB."""
    return [Condition(f"{snr:g}dB".replace("-", "m"), snr=f"{snr:g}") for snr in sorted(set(snrs))]


class Chime(Protocol):
    options = ("room",)
    room_roles = ("corpus", "noise")
    keeps_noise_apart = True
    layout = "dolphin_paper"

    @classmethod
    def sets(cls, mix: bool, multi: bool) -> list[SetToMix]:
        if not mix:
            return [("train", "train", "train_noise", "train_multi")] if multi else []
        results = {"corpus": "train", "noise": "train_noise"} | ({"train": "train_multi"} if multi else {})
        training = [(role, "train_clean", "noise", result) for role, result in results.items()]
        return training + super().sets(mix, multi=False)

    def conditions(self) -> list[Condition]:
        return chime_conditions(self.snrs)

    def choose(self, key: str, role: str) -> list[Condition]:
        conditions = self.conditions()
        return [conditions[seeded(key, "conditions").integers(len(conditions))]] if role == "train" else conditions

    def reference(self, speech: np.ndarray) -> np.ndarray:
        """The reverberant speech, with its channels averaged."""
        return self._talker(speech).mean(axis=1)

    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        background = self._background(len(speech), seeded(key, condition.name))
        return self._talker(speech) + at_level(background, -float(condition.snr))

    def unmixed(self, key: str, speech: np.ndarray, role: str) -> np.ndarray:
        """The talker in the quiet room, or as long a stretch of the room's noise without the talker."""
        return self._talker(speech) if role == "corpus" else self._background(len(speech), seeded(key, role))

    def _talker(self, speech: np.ndarray) -> np.ndarray:
        return at_level(self.room.talker(speech) if self.room else speech)

    def _background(self, length: int, rng: np.random.Generator) -> np.ndarray:
        if self.room:
            return self.room.background(self.noises, length, rng)
        assert self.recorded_noise
        return self.recorded_noise(length, rng)
