"""Aurora 4's protocol: noise at a random SNR, with and without a channel."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lmsenh.errors import InputError
from lmsenh.protocols import Protocol
from lmsenh.protocols.conditions import CLEAN, Condition, snr_range
from lmsenh.protocols.signals import at_level, convolved, draw, excerpt, seeded

HISS = -35  # dB: a second microphone's own noise, which keeps a filter from being undone exactly


def aurora_conditions(noises: Sequence[str], snr: str = "5..15") -> list[Condition]:
    """Groups A (clean), B (noise), C (channel) and D (both): Aurora 4's 14 conditions for six noises."""
    return [
        Condition(CLEAN, "A"),
        *(Condition(noise, "B", noise, False, snr) for noise in noises),
        Condition(f"{CLEAN}_ch", "C", "", True),
        *(Condition(f"{noise}_ch", "D", noise, True, snr) for noise in noises),
    ]


class Aurora(Protocol):
    options: ClassVar[tuple[str, ...]] = ("channels",)
    layout = "lms_paper"

    def conditions(self) -> list[Condition]:
        if len(self.snrs) > 2:
            raise InputError("--snr: Aurora 4's protocol takes one SNR, or the least and the greatest")
        return aurora_conditions(sorted(self.noises), snr_range(self.snrs))

    def choose(self, key: str, role: str) -> list[Condition]:
        """All conditions in a test set, and one of each group in a dev set.

        For training there is one: as in Aurora 4, half get a channel, and three quarters of each half get noise.
        """
        conditions = self.conditions()
        if role == "test":
            return conditions
        weights = {one.group: 3 if one.snr else 1 for one in conditions}
        shares = [group for group, weight in weights.items() for _ in range(weight)]
        groups = weights if role == "dev" else seeded(key, "conditions").choice(shares, 1)
        members = [{one.name: one for one in conditions if one.group == group} for group in groups]
        return [group[draw(group, key)] for group in members]

    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        """A noise is the same at each SNR and with the channel, and the channel is the same under every noise."""
        audio = self.reference(speech)
        if condition.channel:
            rng = seeded(key, "channel")
            response = self.channels[int(rng.integers(len(self.channels)))]
            audio = at_level(convolved(audio, response[:, None])[:, 0]) + at_level(rng.normal(size=len(audio)), HISS)
        if condition.noise:
            rng = seeded(key, "noise", condition.noise)
            noise = excerpt(condition.noise, self.noises[condition.noise], len(audio), rng)
            snr = float(condition.snr) if condition.has_one_snr else rng.uniform(min(self.snrs), max(self.snrs))
            audio = audio + at_level(noise, -snr)
        return audio

    def noises_in(self, condition: Condition) -> list[str]:
        return [condition.noise] if condition.noise else []

    @staticmethod
    def is_clean(condition: Condition) -> bool:
        return condition.group == "A"
