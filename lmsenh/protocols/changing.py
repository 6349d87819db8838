"""Additive noise, and one more condition whose background changes within the utterance."""

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.protocols.additive import Additive
from lmsenh.protocols.conditions import Condition, snr_range
from lmsenh.protocols.signals import at_level, excerpt, seeded

CHANGING = "changing"
BACKGROUNDS = 3
QUIET_SNR = 35  # dB: the speech above the one quiet background
JITTER = 0.4  # of a background's even share of the time: the most that a change comes early or late
CROSSFADE = RATE // 50  # samples


class Changing(Additive):
    def conditions(self) -> list[Condition]:
        return [*super().conditions(), Condition(CHANGING, "E", snr=snr_range(self.snrs))]

    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        if condition.name != CHANGING:
            return super().mixture(key, speech, condition)
        return self.reference(speech) + self._backgrounds(len(speech), seeded(key, CHANGING))

    def noises_in(self, condition: Condition) -> list[str]:
        return list(self.noises) if condition.name == CHANGING else super().noises_in(condition)

    def _backgrounds(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """Noises in turn, different ones if there are enough. Each has its SNR against the whole utterance's speech."""
        names = np.resize(rng.permutation(sorted(self.noises)), BACKGROUNDS)
        snrs = rng.permutation([QUIET_SNR, *rng.uniform(min(self.snrs), max(self.snrs), BACKGROUNDS - 1)])
        changes = (np.arange(1, BACKGROUNDS) + rng.uniform(-JITTER, JITTER, BACKGROUNDS - 1)) * length / BACKGROUNDS
        time, total = np.arange(length), np.zeros(length)
        for name, snr, start, end in zip(names, snrs, [-np.inf, *changes], [*changes, np.inf], strict=True):
            share = np.clip(np.minimum(time - start, end - time) / CROSSFADE + 0.5, 0, 1)  # of the power
            noise = excerpt(name, self.noises[name], int(np.count_nonzero(share)), rng)
            total[share > 0] += np.sqrt(share[share > 0]) * at_level(noise, -snr)
        return total
