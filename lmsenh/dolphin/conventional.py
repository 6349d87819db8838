"""Conventional DOLPHIN, the paper's Conv-2ch: LogMax on GMMs of high-resolution spectra.

As section 2 describes it, each frame's pair of Gaussian indices is the parameter that EM estimates.
"""

from dataclasses import replace

import numpy as np

from lmsenh.dolphin.features import SPREAD, band_level
from lmsenh.dolphin.gain_method import Beam, GainMethod
from lmsenh.dolphin.logmax import Source, speech_dominance, standard_log_below
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import ConventionalSettings
from lmsenh.dolphin.start import Start
from lmsenh.dolphin.training import ConventionalTrainer
from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.kernels import kernel

_REACH, _STEPS = 16, 32  # the table's range in standard deviations, and its steps per deviation
_LOG_BELOW = standard_log_below(np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS).astype(np.float32)


@kernel
def _masked_scores(
    observed: np.ndarray, hidden: np.ndarray, means: np.ndarray, scales: np.ndarray, scores: np.ndarray
) -> None:
    """Equation 12's second term, summed over the bins: (frames, Gaussians). `scales` are table steps per unit."""
    middle = np.float32(_REACH * _STEPS)
    for i in range(len(means)):
        for t in range(len(observed)):
            total = np.float32(0)
            for k in range(observed.shape[1]):
                z = min(max((observed[t, k] - means[i, k]) * scales[i, k], -middle), middle)
                total += hidden[t, k] * _LOG_BELOW[np.uint32(z + middle + np.float32(0.5))]
            scores[t, i] = total


def index_scores(observed: np.ndarray, dominance: np.ndarray, gmm: Gmm) -> np.ndarray:
    """(frames, Gaussians): equation 12 summed over the bins, plus the log-weight. The M-step takes the largest."""
    hidden = np.empty((len(observed), len(gmm.means)), np.float32)
    _masked_scores(observed, 1 - dominance, gmm.means, _STEPS / np.sqrt(gmm.variances), hidden)
    return gmm.weighted_log_densities(observed, dominance) + hidden + np.log(gmm.weights)


def _best(observed: np.ndarray, dominance: np.ndarray, gmm: Gmm) -> Source:
    chosen = index_scores(observed, dominance, gmm).argmax(axis=1)
    return Source(observed, gmm.means[chosen], gmm.variances[chosen])


def separate(beam: Beam, model: Model, start: Start, passes: int) -> tuple[np.ndarray, np.ndarray]:
    """The MMSE log-spectra of speech and noise, each (frames, bins).

    `start` gives the speech's channel, the noise's level and the first D. Without noise recordings, the noise's
    mixture is one Gaussian fitted to the input.
    """
    observed, speech_gmm, noise_gmm = beam.observed.bins, model.speech_spectra, model.noise_spectra
    speech_gmm = replace(speech_gmm, means=speech_gmm.means + start.channel @ SPREAD)
    if noise_gmm is None:
        guess = observed + (start.noise - beam.observed.bands) @ SPREAD
        noise_gmm = Gmm(np.ones(1, np.float32), guess.mean(axis=0)[None], np.maximum(guess.var(axis=0), 1)[None])
    else:
        noise_gmm = replace(noise_gmm, means=noise_gmm.means + band_level(start.noise))
    dominance = start.bin_dominance
    for _ in range(passes):
        speech, noise = _best(observed, dominance, speech_gmm), _best(observed, 1 - dominance, noise_gmm)
        dominance = speech_dominance(speech, noise, beam.bin_odds).astype(np.float32)
    return speech.expected(dominance), noise.expected(1 - dominance)


class ConventionalDolphin(GainMethod):
    trainer = ConventionalTrainer
    enhance_settings = ConventionalSettings

    def gain(self, beam: Beam, model: Model) -> np.ndarray:
        speech, _ = separate(beam, model, beam.start(model, self.settings), self.settings.conventional_passes)
        return np.exp((speech - beam.observed.bins) / 2)
