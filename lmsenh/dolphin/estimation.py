"""Section 2.1: the MAP estimate of both sources' MFCCs (equation 3), by EM with Newton steps for all frames at once."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit

from lmsenh.dolphin.logmax import Source, log_joint, speech_dominance
from lmsenh.dolphin.priors import MfccGm, MfccGmm, Quadratic
from lmsenh.dolphin.regression import Regression

_HALVINGS = 4


@dataclass(frozen=True)
class Estimate:
    """One source: its model, and the current estimate of its MFCCs."""

    prior: MfccGmm | MfccGm
    regression: Regression
    cepstra: np.ndarray  # (frames, cepstra)

    def seen_from(self, observed: np.ndarray) -> Source:
        return Source(observed, self.regression(self.cepstra), self.regression.variance)


@dataclass(frozen=True)
class Auxiliary:
    """Equation 11: one source's share of the auxiliary function of equation 10, for each frame."""

    observed: np.ndarray  # (frames, bands)
    dominance: np.ndarray  # (frames, bands): this source's D
    regression: Regression
    prior: Quadratic

    def _source(self, cepstra: np.ndarray) -> Source:
        return Source(self.observed, self.regression(cepstra), self.regression.variance)

    def value(self, cepstra: np.ndarray) -> np.ndarray:
        return self._source(cepstra).match(self.dominance).sum(axis=1) + self.prior.value(cepstra)

    def derivatives(self, cepstra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (frames, cepstra) and the Hessian (frames, cepstra, cepstra)."""
        first, second = self._source(cepstra).match_derivatives(self.dominance)
        matrix = self.regression.matrix
        hessian = np.tensordot(second, matrix[:, :, None] * matrix[:, None, :], 1) - self.prior.precision
        return first @ matrix + self.prior.gradient(cepstra), hessian

    def newton_step(self, cepstra: np.ndarray) -> np.ndarray:
        """Step 2(b) of section 2.1.1. A frame's step is halved while it lowers the value, and at last dropped."""
        gradient, hessian = self.derivatives(cepstra)
        step = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
        least = self.value(cepstra) - 1e-9
        for _ in range(_HALVINGS):
            worse = self.value(cepstra + step) < least
            if not worse.any():
                break
            step[worse] /= 2
        return np.where(worse[:, None], cepstra, cepstra + step)


def log_objective(observed: np.ndarray, speech: Estimate, noise: Estimate, location: np.ndarray) -> float:
    """Equation 9, summed over the frames, with equation 17's weights on its two cases."""
    one, two = speech.seen_from(observed), noise.seen_from(observed)
    fit = np.logaddexp(log_joint(one, two) + log_expit(location), log_joint(two, one) + log_expit(-location))
    return float(fit.sum() + sum(each.prior.log_density(each.cepstra).sum() for each in (speech, noise)))


def map_step(
    observed: np.ndarray, speech: Estimate, noise: Estimate, location: np.ndarray
) -> tuple[Estimate, Estimate]:
    """Step 2 of section 2.1.1, once. It never lowers `log_objective`."""

    def improve(source: Estimate, dominance: np.ndarray) -> Estimate:
        cepstra = source.cepstra.astype(np.float64)
        auxiliary = Auxiliary(observed, dominance, source.regression, source.prior.expectation(cepstra))
        return replace(source, cepstra=auxiliary.newton_step(cepstra))

    dominance = speech_dominance(speech.seen_from(observed), noise.seen_from(observed), location)
    return improve(speech, dominance), improve(noise, 1 - dominance)


def with_fitted_offset(observed: np.ndarray, speech: Estimate, noise: Estimate, location: np.ndarray) -> Estimate:
    """The noise, after a Newton step on the b of its equation 5. The trained b holds the talkers' harmonics."""
    source = noise.seen_from(observed)
    first, second = source.match_derivatives(1 - speech_dominance(speech.seen_from(observed), source, location))
    return replace(noise, regression=noise.regression.shifted(first.sum(axis=0) / (1e-3 - second.sum(axis=0))))
