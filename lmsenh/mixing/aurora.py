"""Aurora 4's protocol: noise at a random SNR, with and without a channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, sosfilt, unit_impulse

from lmsenh.dsp import RATE
from lmsenh.mixing.conditions import Condition, aurora_conditions
from lmsenh.mixing.signals import at_level, excerpt, seeded, through

HISS = -35  # dB: a second microphone's own noise, which keeps a filter from being undone exactly


def band_pass(low: float, high: float, order: int) -> np.ndarray:
    """(taps,): the response of a Butterworth filter."""
    return sosfilt(butter(order, (low, high), "bandpass", fs=RATE, output="sos"), unit_impulse(RATE // 4))


@dataclass(frozen=True)
class AuroraMixer:
    noises: Mapping[str, np.ndarray]  # type -> (samples,)
    channels: Sequence[np.ndarray]  # impulse responses, (taps,) each
    snrs: Sequence[float]  # an SNR is drawn evenly between the least and the greatest

    @property
    def conditions(self) -> list[Condition]:
        return aurora_conditions(sorted(self.noises), f"{min(self.snrs):g}..{max(self.snrs):g}")

    def choose(self, key: str, role: str) -> list[Condition]:
        """The conditions of one utterance: all in a test set, and one of each group in a dev set.

        For training it has one: as in Aurora 4, half get a channel, and three quarters of each half get noise.
        """
        if role == "test":
            return self.conditions
        rng = seeded(key, "conditions")
        groups = "ABCD" if role == "dev" else rng.choice(list("ABBBCDDD"), 1)
        members = [[condition for condition in self.conditions if condition.group == group] for group in groups]
        return [group[rng.integers(len(group))] for group in members]

    def mix(self, key: str, speech: np.ndarray, conditions: Sequence[Condition]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The reference and a mixture for each condition, all (samples,), from (samples, channels) speech.

        A noise is the same with and without the channel, and the channel is the same under every noise.
        """
        clean = at_level(speech.mean(axis=1))
        rng = seeded(key, "channel")
        response = self.channels[int(rng.integers(len(self.channels)))]
        filtered = at_level(through(clean, response[:, None])[:, 0]) + at_level(rng.normal(size=len(clean)), HISS)
        return clean, [(filtered if c.channel else clean) + self._noise(key, c.noise, len(clean)) for c in conditions]

    def _noise(self, key: str, name: str, length: int) -> np.ndarray:
        if not name:
            return np.zeros(length)
        rng = seeded(key, "noise", name)
        return at_level(excerpt(self.noises[name], length, rng), -rng.uniform(min(self.snrs), max(self.snrs)))
