"""The equations of Ming and Crookes (2014), slowly and in float64. Nothing here comes from the package.

A Gaussian is a pair (mean, variance) of log powers, with the bands on the last axis. A segment of speech is such a pair
with a row for each frame. `grid` is the number of gains and of channel levels: (11, 15) in section 5.1.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

STEP = -0.2 * np.log(10)  # 2 dB


class AngularGaussian(NamedTuple):
    likelihood: float
    noise: int  # which of the noise models
    g: float
    h: np.ndarray
    q: np.ndarray


class Match(NamedTuple):
    position: int
    length: int
    posterior: float
    fit: AngularGaussian


def linear(gaussian):
    """Eq. 15 and 16."""
    mean, variance = gaussian
    power = np.exp(mean + variance / 2)
    return power, power**2 * (np.exp(variance) - 1)


def logarithmic(moments):
    """Eq. 11 and 12."""
    spread = np.log(moments[1] / moments[0] ** 2 + 1)
    return np.log(moments[0]) - spread / 2, spread


def compensated(speech, h, linear_noise):
    """Eq. 11 to 14."""
    mean, variance = speech
    linear_mean = np.exp(mean + variance / 2 + h) + linear_noise[0]
    linear_variance = np.exp(2 * mean + variance + 2 * h) * (np.exp(variance) - 1) + linear_noise[1]
    return logarithmic((linear_mean, linear_variance))


def log_density(y, gaussian):
    mean, variance = gaussian
    return -(np.log(2 * np.pi * variance) + (y - mean) ** 2 / variance) / 2


def _choices(grid):
    """Section 5.1: each gain g, with the values that h and q may take. q = -inf is no noise."""
    gains = STEP * np.arange(grid[0])
    with np.errstate(divide="ignore"):
        for v, g in enumerate(gains):
            yield g, STEP * np.arange(grid[1]), np.log(1 - np.exp(gains[: v + 1]))


def _log_densities(y, speech, noise, g, h, q):
    """ln p(y | speech at g + h, noise at q), with h and q on two new first axes."""
    h, q = (values.reshape(-1, *[1] * np.ndim(speech[0])) for values in (h, q))
    return log_density(y, compensated(speech, g + h[:, None], linear((noise[0] + q, noise[1]))))


def match(y, speech, noises, grid):
    """Eq. 3, under the likelier noise model."""
    fits = []
    for number, noise in enumerate(noises):
        for g, h, q in _choices(grid):
            bands = _log_densities(y, speech, noise, g, h, q).sum(axis=2)
            best_h, best_q = bands.max(axis=1).argmax(axis=0), bands.max(axis=0).argmax(axis=0)
            fits.append(AngularGaussian(bands.max(axis=(0, 1)).sum(), number, g, h[best_h], q[best_q]))
    return max(fits, key=lambda fit: fit.likelihood)


def mismatch(y, corpus, noises, grid):
    """Eq. 5 with uniform priors. `corpus` holds the Gaussian of every corpus frame, (positions, frames of y, bands)."""
    totals = []
    for noise in noises:
        for g, h, q in _choices(grid):
            densities = np.exp(_log_densities(y, corpus, noise, g, h, q))  # (h, q, positions, frames, bands)
            totals.append(np.log(densities.mean(axis=(1, 2))).sum(axis=1).max(axis=0).sum())
    return max(totals)


def longest_match(y, corpus, starts, noises, grid):
    """Eq. 8 for the segments that begin at y's first frame. `corpus` is as for `mismatch`."""
    found = []
    for length in range(1, len(y) + 1):
        frames = np.arange(length)
        fits = {
            position: match(y[:length], corpus[:, position + frames, frames], noises, grid)
            for first, end in pairwise(starts)
            for position in range(first, end - length + 1)
        }
        if fits:
            best = max(fits, key=lambda position: fits[position].likelihood)
            others = [fit.likelihood for position, fit in fits.items() if position != best]
            rest = logsumexp([*others, mismatch(y[:length], corpus[:, :, :length], noises, grid)])
            total = np.logaddexp(fits[best].likelihood, rest)  # eq. 4's denominator
            doubt = rest - fits[best].likelihood  # falls as P rises, also where P rounds to 1
            found.append((doubt, Match(best, length, np.exp(fits[best].likelihood - total), fits[best])))
    return min(found, key=lambda pair: pair[0])[1]


def smoothed_channel(channels, posteriors):
    """Eq. 9."""
    return sum(h * posterior for h, posterior in zip(channels, posteriors, strict=True)) / sum(posteriors)


def smoothed(estimates, lengths, posteriors):
    """Eq. 10, for any estimate that each segment makes."""
    result = []
    for frame in range(len(estimates)):
        holders = [t for t in range(len(estimates)) if t <= frame < t + lengths[t]]
        result.append(sum(estimates[t] * posteriors[t] for t in holders) / sum(posteriors[t] for t in holders))
    return np.array(result)


def accumulated(before, h, linear_mean, linear_variance, g):
    """Eq. 17 to 19. `before` holds the channel, and the noise's linear mean and variance."""
    return before[0] + h, before[1] + linear_mean / np.exp(g), before[2] + linear_variance / np.exp(2 * g)
