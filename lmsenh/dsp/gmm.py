"""Diagonal Gaussian mixtures, and EM on statistics that add up over shards."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_BLOCK_CELLS = 1 << 19  # frames x Gaussians scored at once: bounds the memory, and stays in cache


def normalise_log(scores: np.ndarray) -> np.ndarray:
    """Turn float log-scores into posteriors over the last axis, in place, and return the log of their sum."""
    peak = scores.max(axis=-1, keepdims=True)
    scores -= peak
    scores.clip(-40, 0, out=scores)  # smaller values would turn into slow denormals
    np.exp(scores, out=scores)
    total = scores.sum(axis=-1, keepdims=True)
    scores /= total
    return (peak + np.log(total))[..., 0]


def powers(frames: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """(frames, n) -> (frames, 1 + 2n) holding 1, x and x squared: a Gaussian's log-density is linear in these."""
    count, width = frames.shape
    out: np.ndarray = np.empty((count, 1 + 2 * width), dtype)
    out[:, 0], out[:, 1 : 1 + width] = 1, frames
    np.square(frames, out=out[:, 1 + width :])
    return out


def density_weights(means: np.ndarray, variances: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """(Gaussians, 1 + 2n), such that `powers(frames) @ weights.T` is each Gaussian's log-density."""
    constants, linear, quadratic = _density_terms(means, variances)
    return np.hstack([constants.sum(axis=1, keepdims=True), linear, quadratic], dtype=dtype)


def _density_terms(means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """a, b and c of log N(x; mean, variance) = a + b x + c x², for each Gaussian and dimension."""
    precisions = 1 / variances
    return -0.5 * (np.log(2 * np.pi * variances) + means**2 * precisions), means * precisions, -0.5 * precisions


@dataclass(frozen=True)
class Gmm:
    weights: np.ndarray  # (Gaussians,)
    means: np.ndarray  # (Gaussians, n)
    variances: np.ndarray  # (Gaussians, n)

    @classmethod
    def from_statistics(cls, statistics: np.ndarray, floor: np.ndarray | float, least: float = 1.0) -> "Gmm":
        """The M-step. Gaussians that hold less than `least` frames are dropped, except the heaviest."""
        statistics = statistics[statistics[:, 0] >= min(least, statistics[:, 0].max())]
        means, squares = np.split(statistics[:, 1:] / statistics[:, :1], 2, axis=1)
        weights = statistics[:, 0] / statistics[:, 0].sum()
        return cls(*(part.astype(np.float32) for part in (weights, means, np.maximum(squares - means**2, floor))))

    @cached_property
    def _density_weights(self) -> np.ndarray:
        return density_weights(self.means, self.variances)

    def log_densities(self, frames: np.ndarray) -> np.ndarray:
        """(frames, Gaussians), without the mixture weights."""
        return powers(frames) @ self._density_weights.T

    def weighted_log_densities(self, frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`log_densities`, with each dimension's term multiplied by its (frames, n) weight."""
        constants, linear, quadratic = _density_terms(self.means, self.variances)
        return weights @ constants.T + (weights * frames) @ linear.T + (weights * frames**2) @ quadratic.T

    def posteriors(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each Gaussian's posterior (frames, Gaussians), and each frame's log-likelihood (frames,)."""
        scores = self.log_densities(frames)
        scores += np.log(self.weights)
        return scores, normalise_log(scores)

    def statistics(self, frames: np.ndarray) -> np.ndarray:
        """The E-step: (Gaussians, 1 + 2n) posterior-weighted sums of `powers`, in bounded memory."""
        total = np.zeros(self._density_weights.shape)
        for block in self._blocks(frames):
            total += self.posteriors(block)[0].T @ powers(block)
        return total

    def best(self, frames: np.ndarray) -> np.ndarray:
        """(frames,): the Gaussian of highest density for each frame."""
        labels = [self.log_densities(block).argmax(axis=1) for block in self._blocks(frames)]
        return np.concatenate([np.empty(0, np.intp), *labels])

    def split(self, count: int) -> "Gmm":
        """Grow towards `count` Gaussians, at most doubling, by splitting the heaviest."""
        chosen = np.argsort(-self.weights, kind="stable")[: max(count - len(self.weights), 0)]
        signs = np.random.default_rng(len(self.weights)).choice(np.array([-1, 1], np.float32), self.means[chosen].shape)
        step = 0.2 * signs * np.sqrt(self.variances[chosen])
        weights, means = self.weights.copy(), self.means.copy()
        weights[chosen] /= 2
        means[chosen] += step
        return Gmm(
            np.concatenate([weights, weights[chosen]]),
            np.concatenate([means, self.means[chosen] - step]),
            np.concatenate([self.variances, self.variances[chosen]]),
        )

    def _blocks(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        step = max(_BLOCK_CELLS // len(self.weights), 256)
        for start in range(0, len(frames), step):
            yield np.asarray(frames[start : start + step], np.float32)


def fit(frames: np.ndarray, count: int, floor: np.ndarray | float, passes: int = 3, least: float = 1.0) -> Gmm:
    """Grow a mixture of up to `count` Gaussians on frames held in memory, with `passes` of EM after each split."""
    gmm = Gmm.from_statistics(powers(frames).sum(axis=0, keepdims=True, dtype=np.float64), floor)
    for _ in range(int(np.ceil(np.log2(count)))):
        gmm = gmm.split(count)
        for _ in range(passes):
            gmm = Gmm.from_statistics(gmm.statistics(frames), floor, least)
    return gmm
