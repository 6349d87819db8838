"""Wiener filtering with a decision-directed a priori SNR (Scalart and Vieira Filho, 1996)."""

import numpy as np

from lmsenh.baselines.baseline import Baseline
from lmsenh.baselines.decision_directed import decision_directed
from lmsenh.baselines.frames import Analysis, cover, split
from lmsenh.baselines.settings import WienerSettings
from lmsenh.dsp.stft import power


class Wiener(Baseline):
    """gain = (prior / (1 + prior)) ^ gain_exponent"""

    enhance_settings = WienerSettings

    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        hop = self.settings.hop
        analysis = Analysis(np.hamming(2 * hop), 2 * hop)
        noise = power(analysis.spectra(split(pause, hop))).mean(axis=0)
        spectra = decision_directed(analysis.spectra(cover(audio, hop)), noise, tracked, self.settings, self._gain)
        return analysis.audio(spectra, len(audio))

    def _gain(self, prior: np.ndarray, _: np.ndarray) -> np.ndarray:
        return (prior / (1 + prior)) ** self.settings.gain_exponent
