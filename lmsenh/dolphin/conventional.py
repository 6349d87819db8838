"""Conventional DOLPHIN, the paper's Conv-2ch: LogMax on GMMs of high-resolution spectra.

As section 2 describes it, each frame's pair of Gaussian indices is the parameter that EM estimates.
"""

from dataclasses import replace

import numpy as np
from numba import njit
from scipy.special import log_ndtr

from lmsenh.dolphin.features import SPREAD, band_level
from lmsenh.dolphin.logmax import Source, speech_dominance
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.scene import GainMethod, Scene, observe
from lmsenh.dolphin.settings import LocationSettings
from lmsenh.dolphin.start import Start
from lmsenh.dolphin.training import DolphinTrainer
from lmsenh.dsp.gmm import Gmm

_PASSES = 3
_REACH, _STEPS = 16, 32  # the table covers so many deviations on each side, in so many steps a deviation
_LOG_BELOW = log_ndtr(np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS).astype(np.float32)


@njit(cache=True, fastmath=True)
def _hidden_scores(observed: np.ndarray, hidden: np.ndarray, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Equation 12's second term, summed over the bins: (frames, Gaussians). `scales` are table steps a unit."""
    scores = np.empty((len(observed), len(means)), np.float32)
    middle = np.float32(_REACH * _STEPS)
    for i in range(len(means)):
        for t in range(len(observed)):
            total = np.float32(0)
            for k in range(observed.shape[1]):
                z = min(max((observed[t, k] - means[i, k]) * scales[i, k], -middle), middle)
                total += hidden[t, k] * _LOG_BELOW[np.uint32(z + middle + np.float32(0.5))]
            scores[t, i] = total
    return scores


def index_scores(observed: np.ndarray, dominance: np.ndarray, gmm: Gmm) -> np.ndarray:
    """(frames, Gaussians): equation 12 summed over the bins, plus the log-weight. The M-step takes the largest."""
    precisions = 1 / gmm.variances
    constant = np.log(2 * np.pi * gmm.variances) + gmm.means**2 * precisions
    weighted = dominance * observed
    seen = weighted @ (gmm.means * precisions).T - 0.5 * ((weighted * observed) @ precisions.T + dominance @ constant.T)
    hidden = _hidden_scores(observed, 1 - dominance, gmm.means, _STEPS * np.sqrt(precisions))
    return seen + hidden + np.log(gmm.weights)


def _best(observed: np.ndarray, dominance: np.ndarray, gmm: Gmm) -> Source:
    chosen = index_scores(observed, dominance, gmm).argmax(axis=1)
    return Source(observed, gmm.means[chosen], gmm.variances[chosen])


def separate(scene: Scene, model: Model, start: Start) -> tuple[np.ndarray, np.ndarray]:
    """The MMSE log-spectra of speech and noise, each (frames, bins).

    `start` gives the speech's channel, the noise's level and the first D. Without noise recordings, the noise's
    mixture is one Gaussian fitted to the input.
    """
    observed, speech_gmm, noise_gmm = scene.observed.bins, model.speech_spectra, model.noise_spectra
    speech_gmm = replace(speech_gmm, means=speech_gmm.means + start.channel @ SPREAD)
    if noise_gmm is None:
        guess = observed + (start.noise - scene.observed.bands) @ SPREAD
        noise_gmm = Gmm(np.ones(1, np.float32), guess.mean(axis=0)[None], np.maximum(guess.var(axis=0), 1)[None])
    else:
        noise_gmm = replace(noise_gmm, means=noise_gmm.means + band_level(start.noise))
    dominance = np.clip(start.dominance @ SPREAD, 0, 1)
    for _ in range(_PASSES):
        speech, noise = _best(observed, dominance, speech_gmm), _best(observed, 1 - dominance, noise_gmm)
        dominance = speech_dominance(speech, noise, scene.bin_odds).astype(np.float32)
    return speech.expected(dominance), noise.expected(1 - dominance)


class ConventionalTrainer(DolphinTrainer):
    def keeps_spectra(self, channels: int) -> bool:
        return True


class ConventionalDolphin(GainMethod):
    trainer = ConventionalTrainer
    enhance_settings = LocationSettings

    def gain(self, spectra: np.ndarray, model: Model) -> tuple[Scene, np.ndarray]:
        scene = observe(spectra, model, self.settings.location)
        speech, _ = separate(scene, model, scene.start(model))
        return scene, np.exp((speech - scene.observed.bins) / 2)
