"""The minimum mean-square error estimator of the log-spectral amplitude (Ephraim and Malah, 1985)."""

import numpy as np
from scipy.special import exp1

from lmsenh.baselines.baseline import Baseline
from lmsenh.baselines.decision_directed import decision_directed
from lmsenh.baselines.noise import reference_stft
from lmsenh.baselines.settings import LogMmseSettings
from lmsenh.dsp.stft import split_frames

# The exponential integral would be most of the cost, so E1(v) / 2 is read from a table over ln v.
_LOG_V = np.linspace(-30, 3, 2048)
_HALF_INTEGRAL = exp1(np.exp(_LOG_V)) / 2


def _gain(prior: np.ndarray, snr: np.ndarray) -> np.ndarray:
    wiener = prior / (1 + prior)
    return wiener * np.exp(np.interp(np.log(wiener * snr), _LOG_V, _HALF_INTEGRAL))


class LogMmse(Baseline):
    """gain = w exp(E1(w snr) / 2) with w = prior / (1 + prior)

    The first noise estimate is the square of the pause's mean amplitude, about 1 dB below its mean power.
    """

    enhance_settings = LogMmseSettings

    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        hop, most_snr = self.settings.hop, 10 ** (self.settings.most_snr_db / 10)
        stft = reference_stft(hop, lambda length: np.hanning(length + 2)[1:-1], 4 * hop)
        noise = np.abs(stft.transform(split_frames(pause, 2 * hop, 2 * hop))).mean(axis=0) ** 2
        spectra = decision_directed(stft.analyse(audio), noise, tracked, self.settings, _gain, most_snr)
        return stft.synthesise(spectra, len(audio))
