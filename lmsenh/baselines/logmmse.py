"""The minimum mean-square error estimator of the log-spectral amplitude (Ephraim and Malah, 1985)."""

import numpy as np
from scipy.special import exp1

from lmsenh.baselines.settings import DecisionDirectedSettings
from lmsenh.baselines.spectral import SpectralMethod, decision_directed

# The exponential integral would be most of the cost, so exp(E1(v) / 2) is read from a table over ln v.
_LOG_V = np.linspace(-30, 3, 2048)
_HALF_INTEGRAL = exp1(np.exp(_LOG_V)) / 2


def _rule(prior: np.ndarray, snr: np.ndarray) -> np.ndarray:
    wiener = prior / (1 + prior)
    return np.minimum(wiener * np.exp(np.interp(np.log(wiener * snr), _LOG_V, _HALF_INTEGRAL)), 1)


class LogMmse(SpectralMethod):
    """gain = w exp(E1(w snr) / 2) with w = prior / (1 + prior), held to 1 so that silence stays silent."""

    enhance_settings = DecisionDirectedSettings

    def gains(self, powers: np.ndarray, noises: np.ndarray) -> np.ndarray:
        return decision_directed(powers / noises, _rule, self.settings)
