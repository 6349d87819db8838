"""The background: a spectrum for each scene of the recording, and a drift around it.

The input's floor is its morphological opening over time, which leaves out whatever is shorter than 2 s, as speech
does, and keeps a step in the noise sharp. Frames with similar floors share a scene, however far apart they lie. A long
phrase raises the floor too, but no frame of it lies at the floor in all bands at once, as the pauses in a noise do. So
only scenes with pauses are kept.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmsenh.dsp.filters import filtered, gaussian_smoothed
from lmsenh.dsp.gmm import normalise_log
from lmsenh.dsp.quick import expit
from lmsenh.dsp.running import opening
from lmsenh.lms.default.additive import Gaussian, bounded
from lmsenh.lms.default.model import EVIDENCE_FLOOR, Model, Term
from lmsenh.lms.default.observation import Observation
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.smoothing import neighbours, smoothed

_SMOOTHING_SECONDS = 0.016  # of the input, before its floor is taken
_FLOOR_SECONDS = 2.0
_SCENE_SECONDS = 0.25  # between the frames whose floors are the centres of scenes
_SCENE_WIDTH = 0.6  # the RMS difference of floors over which a frame's weight in a scene falls by e
_PAUSE_EXCESS = 1.65  # nats: a frame is a pause if its mean excess over the floor, in the loud bands, is smaller
_SCENE_PAUSES = 0.45  # seconds of pause that a scene needs
_CEILING = 2.2  # nats by which a scene's spectrum may exceed the floor, given enough pauses
_DROP, _DROP_SECONDS = 10.0, 0.15  # the ceiling lies lower by _DROP * exp(-the pauses' seconds / _DROP_SECONDS)
_QUIET_SHARE = 0.23  # of a scene's frames, the quietest, that give its first spectrum
_START_VARIANCE = 1.5  # factor on those frames' variance
_DRIFTS = (0.5, 1.5, 35.0), (0.08, 6.0, 70.0)  # reach in seconds and bands; the prior's precision
_VARIANCES = 0.15, 2.5  # floor and ceiling of the log power's variance


@dataclass(frozen=True)
class Background(Term):
    """`power` is the median of a log-normal distribution, in the usual noise state."""

    variance: np.ndarray  # (frames, bands)
    similarity: np.ndarray  # (frames, scenes): a frame's weight in each scene's estimate
    scenes: np.ndarray  # (frames, scenes): the weights, of sum 1, with which it takes their spectra
    ceiling: np.ndarray  # (frames, bands) log power

    @classmethod
    def start(cls, observed: Observation, settings: DefaultSettings) -> "Background":
        """From the quietest frames of each scene."""
        smooth = gaussian_smoothed(observed.y, (observed.frames(_SMOOTHING_SECONDS), 0), 2)
        floor = opening(smooth, int(observed.frames(_FLOOR_SECONDS)) | 1)
        pauses = expit(5 * (_PAUSE_EXCESS - np.average(smooth - floor, axis=1, weights=np.exp(0.3 * floor))))
        similarity, scenes = _scenes(floor * settings.scenes, pauses, observed)
        ceiling = floor + _CEILING - _DROP * np.exp(-pauses.sum() / observed.frames(_DROP_SECONDS))
        order = np.argsort(smooth.mean(axis=1), kind="stable")
        y, ranked = observed.y[order], similarity[order]
        quiet = np.clip(_QUIET_SHARE * ranked.sum(axis=0) - (ranked.cumsum(axis=0) - ranked), 0, ranked) + 1e-20
        mean, square = (quiet.T @ part / quiet.sum(axis=0)[:, None] for part in (y, y**2))
        variance = _START_VARIANCE * np.clip(square - mean**2, 0.1, 2)
        return cls(np.exp(np.minimum(scenes @ mean, ceiling)), scenes @ variance, similarity, scenes, ceiling)

    @cached_property
    def log_power(self) -> Gaussian:
        return Gaussian(np.log(self.power), self.variance)

    def updated(self, model: Model) -> "Background":
        """A Newton step for each scene's spectrum. The residual is smoothed on each time scale of the drift."""
        found, prior, stride = model.posterior, model.noise, model.observed.stride
        precision, distance = prior.evidence(found.noise, EVIDENCE_FLOOR)
        precision = precision * expit(self.log_power.mean - model.environment.changing) ** 2 + 1e-6  # events mask it
        target = self.log_power.mean + distance
        mean = np.minimum(self._scene_mean(target, precision), self.ceiling)
        for seconds, bands, prior_precision in _DRIFTS if model.settings.noise_drift else ():
            near, reach = neighbours(mean.shape[1], bands), model.observed.frames(seconds)
            gradient, total = (_triangle_sums(part @ near, reach) for part in (precision * (target - mean), precision))
            mean = mean + gradient / (total + prior_precision / stride)
        squares = found.noise.variance + (found.noise.mean - prior.mean) ** 2
        variance = smoothed(self._scene_mean(squares, (1 - found.share) ** 2 + 1e-3), 1.0)
        return replace(self, power=np.exp(bounded(mean)), variance=np.clip(variance, *_VARIANCES))

    def _scene_mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.scenes @ (self.similarity.T @ (values * weights) / (self.similarity.T @ weights + 1e-20))


def _scenes(floor: np.ndarray, pauses: np.ndarray, observed: Observation) -> tuple[np.ndarray, np.ndarray]:
    """(frames, scenes): the similarity of a frame's floor to each scene, from 0 to 1, and weights that sum to 1."""
    step = round(observed.frames(_SCENE_SECONDS))
    centres = floor[min(step, len(floor)) // 2 :: step]
    distances = np.square(floor).sum(axis=1)[:, None] - 2 * floor @ centres.T + np.square(centres).sum(axis=1)
    scores = distances / (-floor.shape[1] * _SCENE_WIDTH**2)
    similarity = np.exp(np.maximum(scores / 2, -30))
    pause_frames = pauses @ similarity
    kept = pause_frames >= min(observed.frames(_SCENE_PAUSES), pause_frames.max() / 2)
    weights = scores[:, kept]
    normalise_log(weights)
    return similarity[:, kept], weights


def _triangle_sums(values: np.ndarray, reach: float) -> np.ndarray:
    """Sums over time under a triangle of height 1 that reaches so many frames each way."""
    side = np.arange(reach)
    return filtered(values, 1 - np.append(side[:0:-1], side) / reach, 0, mirrored=False)
