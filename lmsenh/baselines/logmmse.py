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
_SLOPES = np.diff(_HALF_INTEGRAL, append=_HALF_INTEGRAL[-1])
_FIRST, _STEP = _LOG_V[0], _LOG_V[1] - _LOG_V[0]


def _gain(prior: np.ndarray, snr: np.ndarray) -> np.ndarray:
    wiener = prior / (1 + prior)
    place = np.maximum((np.log(wiener * snr) - _FIRST) / _STEP, 0)  # np.interp would search for it
    row = place.astype(np.intp)
    return wiener * np.exp(_HALF_INTEGRAL.take(row, mode="clip") + (place - row) * _SLOPES.take(row, mode="clip"))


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
