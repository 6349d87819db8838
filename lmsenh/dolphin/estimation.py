"""Section 2.1: the MAP estimate of both sources' MFCCs (equation 3), by EM with Newton steps for all frames at once."""

from dataclasses import dataclass, field, replace

import numpy as np

from lmsenh.dolphin.logmax import Source, log_joint, speech_dominance
from lmsenh.dolphin.priors import MfccGm, MfccGmm, Quadratic
from lmsenh.dolphin.regression import Regression
from lmsenh.dsp.cholesky import solved

_HALVINGS = 4
_ROUNDING = 1e3  # the error of a change in the value, in units of the floats' precision


@dataclass(frozen=True)
class Estimate:
    """One source: its model, and the current estimate of its MFCCs."""

    prior: MfccGmm | MfccGm
    regression: Regression
    cepstra: np.ndarray  # (frames, cepstra)
    _seen: dict[int, Source] = field(default_factory=dict, init=False, repr=False)

    def seen_from(self, observed: np.ndarray) -> Source:
        """The source, evaluated at the observation. It is cached, since a MAP step uses its hazards five times."""
        if id(observed) not in self._seen:
            self._seen[id(observed)] = Source(observed, self.regression(self.cepstra), self.regression.variance)
        return self._seen[id(observed)]

    def moved(self, step: np.ndarray) -> "Estimate":
        return Estimate(self.prior, self.regression, self.cepstra + step)


@dataclass(frozen=True)
class Auxiliary:
    """Equation 11: one source's share of the auxiliary function of equation 10, for each frame."""

    observed: np.ndarray  # (frames, bands)
    dominance: np.ndarray  # (frames, bands): this source's D
    prior: Quadratic

    def change(self, source: Estimate, moved: Estimate) -> np.ndarray:
        """(frames,): its value at `moved`, less that at `source`."""
        before, after = (each.seen_from(self.observed).match(self.dominance) for each in (source, moved))
        return np.einsum("tk->t", after - before) + self.prior.change(source.cepstra, moved.cepstra - source.cepstra)

    def derivatives(self, source: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (frames, cepstra), and minus the Hessian (frames, cepstra, cepstra)."""
        first, second = source.seen_from(self.observed).match_derivatives(self.dominance)
        matrix, prior = source.regression.matrix, self.prior
        rows, weights = np.concatenate([matrix, prior.axes.T]), np.empty((len(first), sum(matrix.shape)), first.dtype)
        weights[:, : len(matrix)], weights[:, len(matrix) :] = -second, prior.precisions
        curvature = np.einsum("km,kn->mnk", rows, rows).reshape(-1, len(rows)) @ weights.T  # weighted outer products
        return first @ matrix + prior.gradient(source.cepstra), curvature.reshape(*prior.axes.shape, -1).T

    def newton_step(self, source: Estimate) -> Estimate:
        """Step 2(b) of section 2.1.1. A frame's step is halved while it lowers the value, and at last dropped."""
        gradient, curvature = self.derivatives(source)
        step = solved(curvature, gradient[..., None])[..., 0].astype(gradient.dtype)
        for _ in range(_HALVINGS):
            worse = self.change(source, moved := source.moved(step)) < -_ROUNDING * np.finfo(step.dtype).eps
            if not worse.any():
                return moved
            step[worse] /= 2
        return source.moved(np.where(worse[:, None], 0, step))


def log_objective(observed: np.ndarray, speech: Estimate, noise: Estimate, location: np.ndarray) -> float:
    """Equation 9, summed over the frames, with equation 17's weights on its two cases."""
    one, two = speech.seen_from(observed), noise.seen_from(observed)
    fit = np.logaddexp(log_joint(one, two) + location, log_joint(two, one)) - np.logaddexp(location, 0)
    return float(fit.sum() + sum(each.prior.log_density(each.cepstra).sum() for each in (speech, noise)))


def map_step(
    observed: np.ndarray, speech: Estimate, noise: Estimate, location: np.ndarray
) -> tuple[Estimate, Estimate]:
    """Step 2 of section 2.1.1, once. It never lowers `log_objective`."""

    def improve(source: Estimate, dominance: np.ndarray) -> Estimate:
        return Auxiliary(observed, dominance, source.prior.expectation(source.cepstra)).newton_step(source)

    dominance = speech_dominance(speech.seen_from(observed), noise.seen_from(observed), location)
    return improve(speech, dominance), improve(noise, 1 - dominance)


def with_fitted_offset(observed: np.ndarray, speech: Estimate, noise: Estimate, location: np.ndarray) -> Estimate:
    """The noise, after a Newton step on the b of its equation 5. The trained b holds the speakers' harmonics."""
    source = noise.seen_from(observed)
    first, second = source.match_derivatives(1 - speech_dominance(speech.seen_from(observed), source, location))
    return replace(noise, regression=noise.regression.shifted(first.sum(axis=0) / (1e-3 - second.sum(axis=0))))
