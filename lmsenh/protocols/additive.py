"""Aurora 4's groups A and B alone, with a part of each noise kept apart to train on."""

import numpy as np

from lmsenh.protocols import SetToMix
from lmsenh.protocols.aurora import Aurora
from lmsenh.protocols.signals import at_level, draw, excerpt, seeded


class Additive(Aurora):
    options = ()
    room_roles = ("noise",)
    keeps_noise_apart = True
    layout = "plain"
    groups = "AB"

    @classmethod
    def sets(cls, mix: bool, multi: bool) -> list[SetToMix]:
        return [("noise", "train", "noise", "train_noise")] * mix + super().sets(mix, multi)

    def unmixed(self, key: str, speech: np.ndarray, role: str) -> np.ndarray:
        """One of the noises alone, for as long as the utterance lasts."""
        name = draw(self.noises, key)
        return at_level(excerpt(name, self.noises[name], len(speech), seeded(key, "alone")))
