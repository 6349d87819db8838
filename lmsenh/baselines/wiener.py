"""Wiener filtering with a decision-directed a priori SNR (Scalart and Vieira Filho, 1996)."""

import numpy as np

from lmsenh.baselines.settings import DecisionDirectedSettings
from lmsenh.baselines.spectral import SpectralMethod, decision_directed


class Wiener(SpectralMethod):
    """gain = prior / (1 + prior)"""

    enhance_settings = DecisionDirectedSettings

    def gains(self, powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        return decision_directed(powers / noises, lambda prior, _: prior / (1 + prior), self.settings)
