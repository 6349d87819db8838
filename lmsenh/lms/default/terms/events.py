"""Events: non-stationary noise, as a few spectral shapes (NMF bases) with an activation in each frame.

With all powers raised to _EXPONENT, the input V is modelled as

    V = G · speech + stationary noise + activations @ shapes

and fitted by the multiplicative updates of NMF under the KL divergence. G is a gain in a few regions of each frame.
Shapes that were learnt from noise recordings are held fixed.

A shape also fits whatever the corpus explains badly of the speech itself. Such a shape falls silent with the speaker,
and noise does not, so a shape counts only as far as it is active in the pauses. In the first update all count: the
speech would otherwise keep the events, and leave no pauses.
"""

from dataclasses import dataclass, replace

import numpy as np

from lmsenh.dsp.filters import gaussian_smoothed
from lmsenh.dsp.quick import ramp
from lmsenh.dsp.running import opening, running_max
from lmsenh.lms.corpus.features import band_to_bin
from lmsenh.lms.default import band_limit
from lmsenh.lms.default.model import Model, Term
from lmsenh.lms.default.observation import Observation

_EXPONENT = 0.55
_WHITENING = 0.6  # exponent on the mean spectrum that all powers are divided by, so that weak bands count too
_SHAPES, _LEARNT_SHAPES = 6, 6  # the input's own, and those that stay of the learnt ones: the loudest in pauses
_START_SHARE = 0.1  # of the input, that the shapes explain before the first step
_STEPS = 8  # in an update
_SMOOTHING_SECONDS = 0.02  # of the activations
_REGIONS, _GAIN_PRIOR, _MAX_GAIN = 8, 0.02, 3.0  # of G: its regions, its pull towards 1 in a step, and its limit
_STATIONARY_SCALE = 1.4  # on the stationary noise, so that its fluctuations are not taken for events
_SCALE = 1.1  # on the events' power
_IN_PAUSES = 0.08, 0.1  # start and width of the ramp from a shape's relative level in pauses to its weight
_OVER_PAUSES = 2.0  # a shape's greatest activation, over its greatest in a pause
_SOUND_SECONDS = 0.07  # a shorter sound, such as a click, does not end a pause
_REACH_SECONDS = 0.25  # from speech to a pause. A word's first or last sibilant must not lie in one
_PAUSE_LEVEL = 0.2  # of the speech's mean loudness
_TALKING_SECONDS = 0.7  # the pauses' weight rises from 0 with this much speech to 1 with twice as much
_TINY = np.float32(1e-12)


@dataclass(frozen=True)
class Factors:
    """Powers are raised to _EXPONENT, and divided by `scale`."""

    scale: np.ndarray  # (bins,)
    observed: np.ndarray  # (frames, bins)
    shapes: np.ndarray  # (shapes, bins), each of sum 1: the input's own, and then the learnt ones
    activations: np.ndarray  # (frames, shapes)

    @classmethod
    def start(cls, observed: np.ndarray, explained: np.ndarray, learnt: np.ndarray) -> "Factors":
        """From the input's power and the rest of the model's. Own shapes start at random."""
        observed = observed**_EXPONENT
        scale, rng = observed.mean(axis=0) ** _WHITENING, np.random.default_rng(0)
        unexplained = np.maximum(observed - explained**_EXPONENT, observed / 1000).mean(axis=0)
        shapes = np.vstack([unexplained * rng.uniform(0.2, 1, (_SHAPES, len(scale))), learnt**_EXPONENT]) / scale
        observed /= scale
        activations = observed.sum(axis=1, keepdims=True) * rng.uniform(0.2, 1, (len(observed), len(shapes)))
        return cls(scale, observed, _normalised(shapes), (activations * _START_SHARE / len(shapes)).astype(np.float32))

    def compressed(self, power: np.ndarray) -> np.ndarray:
        return power**_EXPONENT / self.scale

    def fitted(self, speech: np.ndarray, stationary: np.ndarray, smoothing: float) -> tuple["Factors", np.ndarray]:
        """After _STEPS updates, with each frame's sum of G · speech."""
        regions, shapes, activations = band_to_bin(_REGIONS, len(self.scale)), self.shapes.copy(), self.activations
        in_regions = speech @ regions.T + _TINY
        gains = np.ones_like(in_regions)
        for _ in range(_STEPS):
            ratio = self.observed / (gains @ regions * speech + stationary + activations @ shapes)
            gains = (gains * (ratio * speech @ regions.T) / in_regions + _GAIN_PRIOR) / (1 + _GAIN_PRIOR)
            gains, by_frame = np.minimum(gains, _MAX_GAIN), ratio @ shapes.T
            shapes[:_SHAPES] = _normalised(shapes[:_SHAPES] * (activations[:, :_SHAPES].T @ ratio))
            activations = gaussian_smoothed(activations * by_frame, (smoothing, 0), 3) + _TINY
        return replace(self, shapes=shapes, activations=activations), (gains * in_regions).sum(axis=1)

    def pruned(self, pauses: np.ndarray) -> "Factors":
        """Without all but a few of the learnt shapes, since very many can add up to speech."""
        loudest = np.argsort(-pauses @ self.activations[:, _SHAPES:], kind="stable")[:_LEARNT_SHAPES]
        kept = np.concatenate([np.arange(_SHAPES), _SHAPES + loudest])
        return replace(self, shapes=self.shapes[kept], activations=self.activations[:, kept])

    def independence(self, pauses: np.ndarray) -> np.ndarray:
        """(shapes,) from 0 to 1: how active each shape, and all together, are in the pauses, relative to their mean.

        The lower of two ratios counts. That of the activations rejects a shape with faint noise in pauses and loud
        speech elsewhere. That of their square roots rejects one with a single loud syllable in a false pause.
        """
        weights, activations = pauses / (pauses.sum() + 1), self.activations
        plain, rooted = (weights @ part / part.mean(axis=0) for part in (activations, np.sqrt(activations)))
        each = np.minimum(plain, rooted**2)
        together = np.average(np.minimum(each, 1), weights=activations.mean(axis=0))
        return ramp(np.sqrt(each * together), *_IN_PAUSES)


@dataclass(frozen=True)
class Events(Term):
    factors: Factors | None = None

    def updated(self, model: Model) -> "Events":
        if not model.settings.events:
            return self
        observed = model.observed
        speech = model.speech_in_bins * model.harmonics.power
        stationary = model.background_in_bins + model.reverberation.power
        edge = band_limit.with_margin(band_limit.empty_bands(observed.log_mel))  # a filter's steep edge is no event
        edge = edge @ band_to_bin(len(edge), stationary.shape[1]) > 0
        stationary[:, edge] += 2 * observed.power[:, edge]
        factors = self.factors or Factors.start(observed.power, speech + stationary, _learnt(model))
        speech, stationary = factors.compressed(speech), factors.compressed(stationary * np.float32(_STATIONARY_SCALE))
        factors, loudness = factors.fitted(speech, stationary, observed.frames(_SMOOTHING_SECONDS))
        pauses = _pauses(loudness / model.level.power[:, 0] ** _EXPONENT, observed)  # a distant speaker is no pause
        factors = factors.pruned(pauses)
        activations = factors.activations
        if self.factors:
            loudest = (activations * pauses[:, None]).max(axis=0).astype(np.float32)
            activations = np.minimum(activations * factors.independence(pauses), _OVER_PAUSES * loudest)
        total, stationary = (
            (part * factors.scale) ** (1 / _EXPONENT)
            for part in (activations @ factors.shapes + stationary, stationary)
        )
        return Events(np.maximum(total - stationary, 0) * np.float32(_SCALE), factors)


def _pauses(loudness: np.ndarray, observed: Observation) -> np.ndarray:
    """(frames,) from 0 near speech to 1 in a pause. It is 0 throughout if there is almost no speech."""
    lasting = opening(loudness, int(observed.frames(_SOUND_SECONDS)) | 1)
    near = running_max(lasting, int(2 * observed.frames(_REACH_SECONDS)) | 1).astype(float) + 1e-12
    quiet = 1 / (1 + (near / near.mean() / _PAUSE_LEVEL) ** 8)
    return quiet * ramp((1 - quiet).sum() / observed.frames(_TALKING_SECONDS), 1, 1)


def _learnt(model: Model) -> np.ndarray:
    shapes = model.corpus.noise_shapes
    return shapes if shapes is not None and model.settings.learnt_noise else model.observed.power[:0]


def _normalised(shapes: np.ndarray) -> np.ndarray:
    shapes = shapes.astype(np.float32) + _TINY
    return shapes / shapes.sum(axis=1, keepdims=True)
