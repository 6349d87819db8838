"""Aurora 4's groups A and B alone, or a grid of noises by SNRs, with a part of each noise kept apart to train on."""

import numpy as np

from lmsenh.protocols import SetToMix
from lmsenh.protocols.aurora import Aurora
from lmsenh.protocols.conditions import CLEAN, Condition, snr_name
from lmsenh.protocols.signals import at_level, draw, excerpt, seeded


class Additive(Aurora):
    options = ()
    room_roles = ("noise",)
    keeps_noise_apart = True
    layout = "snr_grid"

    @classmethod
    def sets(cls, mix: bool, multi: bool) -> list[SetToMix]:
        return [("noise", "train", "noise", "train_noise")] * mix + super().sets(mix, multi)

    def conditions(self) -> list[Condition]:
        """Three SNRs or more make a grid, with a group for each SNR."""
        if len(self.snrs) <= 2:
            return [one for one in super().conditions() if not one.channel]
        grid = ((noise, snr_name(snr), f"{snr:g}") for snr in sorted(set(self.snrs)) for noise in sorted(self.noises))
        noisy = (Condition(f"{noise}_{group}", group, noise, snr=snr) for noise, group, snr in grid)
        return [Condition(CLEAN, "A"), *noisy]

    def unmixed(self, key: str, speech: np.ndarray, role: str) -> np.ndarray:
        """One of the noises alone, for as long as the utterance lasts."""
        name = draw(self.noises, key)
        return at_level(excerpt(name, self.noises[name], len(speech), seeded(key, "alone")))
