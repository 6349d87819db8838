"""Section 2.1: the MAP estimate of both sources' MFCCs (equation 3), by EM with Newton steps for all frames at once."""

from dataclasses import dataclass, field, replace

import numpy as np

from lmsenh.dolphin.logmax import Source, log_joint, speech_dominance
from lmsenh.dolphin.priors import MfccGm, MfccGmm, Quadratic
from lmsenh.dolphin.regression import Regression
from lmsenh.dsp.spatial import solved

_HALVINGS = 4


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

    def value(self, source: Estimate) -> np.ndarray:
        return source.seen_from(self.observed).match(self.dominance).sum(axis=1) + self.prior.value(source.cepstra)

    def derivatives(self, source: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (frames, cepstra) and the Hessian (frames, cepstra, cepstra)."""
        first, second = source.seen_from(self.observed).match_derivatives(self.dominance)
        matrix = source.regression.matrix
        hessian = (second @ source.regression.outer_products).reshape(-1, *self.prior.precision.shape[1:])
        return first @ matrix + self.prior.gradient(source.cepstra), hessian - self.prior.precision

    def newton_step(self, source: Estimate) -> Estimate:
        """Step 2(b) of section 2.1.1. A frame's step is halved while it lowers the value, and dropped if that does not
        help.
        """
        gradient, hessian = self.derivatives(source)
        step = solved(-hessian, gradient[..., None])[..., 0]
        least = self.value(source) - 1e-9
        for _ in range(_HALVINGS):
            worse = self.value(moved := source.moved(step)) < least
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
    """The noise, after a Newton step on the b of its equation 5. The trained b holds the talkers' harmonics."""
    source = noise.seen_from(observed)
    first, second = source.match_derivatives(1 - speech_dominance(speech.seen_from(observed), source, location))
    return replace(noise, regression=noise.regression.shifted(first.sum(axis=0) / (1e-3 - second.sum(axis=0))))
