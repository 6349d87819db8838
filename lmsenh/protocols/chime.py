"""CHiME-1's protocol: a speaker straight ahead in a room, in backgrounds at fixed SNRs.

Without a room, the speech is already reverberant, and the noise was recorded with the same microphones.
"""

from collections.abc import Sequence

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.protocols import Protocol, SetToMix
from lmsenh.protocols.conditions import Condition, snr_name
from lmsenh.protocols.signals import at_level, seeded

SNRS = (-6, -3, 0, 3, 6, 9)
LOWEST = 80  # Hz: rumble below it does not count towards an SNR
AMBIENT_SNR = 15  # dB: the speaker above the room between events


def chime_conditions(snrs: Sequence[float] = SNRS) -> list[Condition]:
    return [Condition(snr_name(snr), snr=f"{snr:g}") for snr in sorted(set(snrs))]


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
        return self._reverberant(speech).mean(axis=1)

    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        reverberant, snr = self._reverberant(speech), float(condition.snr)
        background = self._background(len(speech), snr, seeded(key, condition.name))
        return reverberant + background * np.sqrt(_power(reverberant) / _power(background)) * 10 ** (-snr / 20)

    def unmixed(self, key: str, speech: np.ndarray, role: str) -> np.ndarray:
        """The speaker in the quiet room, or as long a stretch of the room's noise without the speaker."""
        if role == "corpus":
            return self._reverberant(speech)
        rng = seeded(key, role)
        return at_level(self._background(len(speech), rng.choice(SNRS), rng))

    def _reverberant(self, speech: np.ndarray) -> np.ndarray:
        return at_level(self.room.reverberant(speech) if self.room else speech)

    def _background(self, length: int, snr: float, rng: np.random.Generator) -> np.ndarray:
        """The unscaled noise. CHiME-1 reaches a low SNR by choosing a moment with a loud event, not by scaling the
        room.
        """
        if self.room:
            share = min(10 ** ((snr - AMBIENT_SNR) / 10), 1)
            ambience, event = self.room.ambience(self.noises, length, rng), self.room.event(self.noises, length, rng)
            return np.sqrt(share) * ambience + np.sqrt(1 - share) * event
        assert self.recorded_noise
        return at_level(self.recorded_noise(length, rng))


def _power(audio: np.ndarray) -> float:
    """The mean over the channels of the power above LOWEST, up to a factor that depends on the length."""
    spectrum = np.fft.rfft(audio, axis=0)[np.fft.rfftfreq(len(audio), 1 / RATE) >= LOWEST]
    return float(np.mean(np.abs(spectrum) ** 2))
