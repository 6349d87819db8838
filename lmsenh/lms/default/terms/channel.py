"""The channel: a gain in each band, relative to the corpus. It is smooth, but may have a filter's steep edges."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.quick import expit
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Gaussian, bounded
from lmsenh.lms.default.band_limit import EMPTY_DEPTH
from lmsenh.lms.default.model import EVIDENCE_FLOOR, OVERSUBTRACTION, Model, Term
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.smoothing import smoothed

_MIN_SPEECH = 0.03  # share of a band's power that is left to the speech at the start
_START_WIDTH = 3.0  # bands
_SPEECH_LEVEL = 1.5  # nats above the corpus's mean from which speech is evidence for the channel; pauses are none
_FLAT = 5.0, 1.5  # the precision and the scale of the Cauchy prior on the departure from the median
_SMOOTH = 600.0, 0.08  # those of the prior on the curvature


@dataclass(frozen=True)
class Channel(Term):
    @classmethod
    def start(cls, y: np.ndarray, background: Gaussian, corpus: Corpus, settings: DefaultSettings) -> "Channel":
        """The mean power that the background leaves, over the corpus's."""
        observed = np.exp(y).mean(axis=0)
        speech = observed - OVERSUBTRACTION * np.exp(background.log_mean).mean(axis=0)
        speech = np.maximum(speech, _MIN_SPEECH * observed)
        return cls(np.exp(smoothed(np.log(speech / corpus.power), _START_WIDTH if settings.channel else np.inf)))

    def updated(self, model: Model) -> "Channel":
        """A Newton step on each band's log-likelihood and the two priors."""
        settings, gmm, gain = model.settings, model.corpus.gmm, np.log(self.power)
        precision, distance = model.speech_prior.evidence(model.posterior.speech, EVIDENCE_FLOOR)
        precision *= model.observed.stride * expit(model.speech.mean - (gmm.weights @ gmm.means + _SPEECH_LEVEL))
        precision, gradient = precision.sum(axis=0), (precision * distance).sum(axis=0)
        if not settings.channel:
            return Channel(np.exp(bounded(gain + gradient.sum() / (precision.sum() + 1))))
        curvature = np.diff(np.eye(len(gain)), 2, axis=0)
        median = np.sort(gain)[(len(gain) - 1) // 2 : len(gain) // 2 + 1].mean()  # np.median imports numpy.ma, in 5 ms
        flat = _cauchy(settings.channel_heavy_tails * (gain - median), *_FLAT)
        smooth = _cauchy(settings.channel_heavy_tails * (curvature @ gain), *_SMOOTH)
        prior = np.diag(flat) - np.outer(flat, flat) / flat.sum() + curvature.T * smooth @ curvature
        gain = np.linalg.solve(np.diag(precision + 1e-3) + prior, precision * gain + gradient)
        # A band far below the noise gives no evidence, so its gain would sink further at every step.
        deepest = np.log(model.background.power / model.level.power / model.corpus.power).mean(axis=0) - EMPTY_DEPTH
        return Channel(np.exp(bounded(np.maximum(gain, deepest)), dtype=np.float32))


def _cauchy(values: np.ndarray, precision: float, scale: float) -> np.ndarray:
    """The precision of the Gaussian that stands in for a Cauchy prior near `values`."""
    return precision / (1 + (values / scale) ** 2)
