"""The speech's level, which steps when someone turns up the gain, or when a speaker at another distance takes over.

A hidden Markov model has two states for each level, talking and pausing, and judges a level by the likelihood of the
input under the corpus's coarse GMM. A pause is as likely at one level as at another, so the level lasts through it.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.hmm import state_posteriors
from lmsenh.lms.default import logmax
from lmsenh.lms.default.environment import noise_terms
from lmsenh.lms.default.model import Model, Term
from lmsenh.lms.default.smoothing import upsampled

_LEVELS = np.arange(-9, 3, dtype=np.float32)  # from 39 dB below the mean power of the speech to 9 dB above it
_SECONDS = 0.09  # from one step of the HMM to the next
_LIKELIHOOD_EXPONENT = 0.15
_CHANGE = 1e-6  # chance of a change to one other level in a step
_PAUSE = 0.03  # chance that a pause starts or ends in a step


@dataclass(frozen=True)
class Level(Term):
    def updated(self, model: Model) -> "Level":
        if not model.settings.speech_level:
            return self
        step = max(round(model.observed.frames(_SECONDS)), 1)
        talking = _log_likelihoods(model, step)
        likelihoods = np.hstack([talking, np.broadcast_to(talking[:, :1], talking.shape)])  # the lowest level is silent
        normalise_log(likelihoods)
        changes = np.eye(len(_LEVELS)) + _CHANGE
        transitions = np.kron([[1 - _PAUSE, _PAUSE], [_PAUSE, 1 - _PAUSE]], changes / changes.sum(axis=1))
        posteriors = state_posteriors(likelihoods + 1e-12, np.ones(len(transitions)), transitions)
        return Level(np.exp(upsampled(posteriors @ np.tile(_LEVELS, 2)[:, None], step, len(self.power))))


def _log_likelihoods(model: Model, step: int) -> np.ndarray:
    """(one in `step` frames, levels)"""
    gmm, noise = model.corpus.coarse, model.noise
    y, mean, variance = (
        np.repeat(part[::step], len(_LEVELS), axis=0) for part in (model.observed.y, noise.mean, noise.variance)
    )
    terms = noise_terms(y, mean[:, None], variance, np.zeros(1))
    y -= np.log(model.channel.power) + np.resize(_LEVELS, (len(y), 1))
    scores = np.concatenate(list(logmax.score_tables(y, terms, gmm)))[:, 0]
    return normalise_log(scores * np.float32(_LIKELIHOOD_EXPONENT) + np.log(gmm.weights)).reshape(-1, len(_LEVELS))
