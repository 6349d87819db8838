"""Wiener filtering with a decision-directed a priori SNR (Scalart and Vieira Filho, 1996)."""

import numpy as np

from lmsenh.baselines.baseline import Baseline
from lmsenh.baselines.decision_directed import decision_directed
from lmsenh.baselines.noise import reference_stft
from lmsenh.baselines.settings import WienerSettings
from lmsenh.dsp.stft import power, split_frames


class Wiener(Baseline):
    """gain = (prior / (1 + prior)) ^ gain_exponent"""

    enhance_settings = WienerSettings

    def denoise(self, audio: np.ndarray, pause: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        hop = self.settings.hop
        stft = reference_stft(hop, np.hamming)
        noise = power(stft.transform(split_frames(pause, 2 * hop, hop))).mean(axis=0)
        spectra = decision_directed(stft.analyse(audio), noise, tracked, self.settings, self._gain)
        return stft.synthesise(spectra, len(audio))

    def _gain(self, prior: np.ndarray, _: np.ndarray) -> np.ndarray:
        return (prior / (1 + prior)) ** self.settings.gain_exponent
