"""The paper's likelihoods of a noisy segment: with a matching corpus segment (eq. 3), and with none (eq. 5).

Speech and noise come as linear moments, with the mean and the variance on the first axis (see `lognormal`).
`noises` is (2, models, bands): the white and the measured noise, of which the likelier counts.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp.simd import FLOAT_LANES as LANES
from lmsenh.dsp.simd import exp, fill, kernel, load, log, maximum, store
from lmsenh.lms.lognormal import gaussian, log_likelihood

_LOWEST = np.float32(-1e30)


@dataclass(frozen=True)
class Levels:
    """Section 5.1's grid. Gain g and channel h fall from 0 in steps of 2 dB, so g + h is speech level v + c.

    With gain number v, the noise may take the levels 0 to v: none, up to ln(1 - e^g).
    """

    gains: int = 11
    channels: int = 15

    @property
    def speech(self) -> np.ndarray:
        return (10 ** (-0.2 * np.arange(self.gains + self.channels - 1))).astype(np.float32)

    @property
    def noise(self) -> np.ndarray:
        return 1 - self.speech[: self.gains]


def match_likelihoods(
    y: np.ndarray, speech: np.ndarray, noises: np.ndarray, levels: Levels, starts: int, longest: int
) -> np.ndarray:
    """Eq. 3 before its outermost maximum: (candidates, starts, lengths, models, gains) log-likelihoods.

    `y` is (frames, bands) and `speech` (2, candidates, frames, bands), with frames = starts + longest - 1.
    Entry [c, t, n] is for the n + 1 frames from t.
    """
    candidates = speech.shape[1]
    speech = np.pad(speech, [(0, 0), (0, -candidates % LANES), (0, 0), (0, 0)], mode="edge")
    total = np.zeros((speech.shape[1] // LANES, noises.shape[1], starts, longest, levels.gains, LANES), np.float32)
    for group, out in enumerate(total):
        lanes = np.ascontiguousarray(speech[:, group * LANES : (group + 1) * LANES].transpose(0, 3, 2, 1))
        for model in range(noises.shape[1]):
            _match(y, lanes, np.ascontiguousarray(noises[:, model]), levels.speech, levels.noise, out[model])
    return total.transpose(0, 5, 2, 3, 1, 4).reshape(-1, starts, longest, noises.shape[1], levels.gains)[:candidates]


@kernel
def _match(
    y: np.ndarray, speech: np.ndarray, noise: np.ndarray, gains: np.ndarray, amounts: np.ndarray, out: np.ndarray
) -> None:
    """One candidate a lane. In each band, running sums over frames for every pair of levels give every segment."""
    frames, bands = y.shape
    starts, longest, count = out.shape[:3]
    channels = len(gains) - count + 1
    row = len(gains) * count * LANES
    sums = np.zeros((frames + 1) * row, np.float32)
    over_noise = np.empty(len(gains) * LANES, np.float32)
    for k in range(bands):
        for t in range(frames):
            power = load(speech, (k * frames + t) * LANES)
            variance = load(speech, ((bands + k) * frames + t) * LANES)
            observed = fill(y[t, k])
            for q in range(count):
                added = fill(noise[0, k] * amounts[q])
                added_variance = fill(noise[1, k] * amounts[q] ** 2)
                for s in range(q, len(gains)):
                    at = t * row + (q * len(gains) + s) * LANES
                    gain = gains[np.uintp(s)]
                    term = log_likelihood(observed, power * gain + added, variance * (gain * gain) + added_variance)
                    store(sums, at + row, load(sums, at) + term)
        for t in range(starts):
            for n in range(longest):
                for v in range(count):  # gain v adds noise level v to those that gain v - 1 allowed
                    best = fill(_LOWEST)
                    for s in range(len(gains) - 1, v - 1, -1):
                        at = t * row + (v * len(gains) + s) * LANES
                        segment = load(sums, at + (n + 1) * row) - load(sums, at)
                        if v:
                            segment = maximum(segment, load(over_noise, s * LANES))
                        store(over_noise, s * LANES, segment)
                        if s < v + channels:
                            best = maximum(segment, best)
                    at = ((t * longest + n) * count + v) * LANES
                    store(out, at, load(out, at) + best)


@kernel
def band_likelihoods(
    y: np.ndarray, speech: np.ndarray, noise: np.ndarray, gains: np.ndarray, amounts: np.ndarray
) -> np.ndarray:
    """Eq. 3's innermost product for one segment: (gains, amounts, bands), to find the h and q behind its maximum."""
    frames, bands = y.shape
    out = np.empty((len(gains), len(amounts), bands), np.float32)
    for s in range(len(gains)):
        for q in range(len(amounts)):
            gain, amount = gains[s], amounts[q]
            for first in range(0, bands, LANES):
                k = min(first, bands - LANES)  # the last vector may overlap the one before
                added, added_variance = load(noise, k) * amount, load(noise, bands + k) * (amount * amount)
                total = fill(0)
                for at in range(k, frames * bands, bands):
                    variance = load(speech, y.size + at) * (gain * gain) + added_variance
                    total = total + log_likelihood(load(y, at), load(speech, at) * gain + added, variance)
                store(out, (s * len(amounts) + q) * bands + k, total)
    return out


def mismatch_likelihoods(
    y: np.ndarray,
    weights: np.ndarray,
    speech: np.ndarray,
    added: np.ndarray,
    noises: np.ndarray,
    levels: Levels,
    longest: int,
) -> np.ndarray:
    """Eq. 5: (frames, lengths) log-likelihoods; entries that run past the last frame mean nothing.

    Each band has its own mixture: `weights` (components, bands) and `speech` (2, components, bands), to which
    `added` (2, frames, bands), the noise found by earlier iterations, is added.
    """
    total = np.zeros((noises.shape[1], levels.gains, longest, len(y)), np.float32)
    for model, out in enumerate(total):
        for k in range(y.shape[1]):
            band = (np.ascontiguousarray(part) for part in (y[:, k], weights[:, k], speech[..., k], added[..., k]))
            _mismatch(*band, noises[0, model, k], noises[1, model, k], levels.speech, levels.noise, out)
    return total.max(axis=(0, 1)).T


@kernel
def _mismatch(
    y: np.ndarray,
    weights: np.ndarray,
    speech: np.ndarray,
    added: np.ndarray,
    noise: float,
    noise_variance: float,
    gains: np.ndarray,
    amounts: np.ndarray,
    out: np.ndarray,
) -> None:
    count, longest, frames = out.shape
    densities = np.zeros((len(gains), frames), np.float32)  # summed over the noise levels so far
    terms, running = np.zeros(frames + longest, np.float32), np.empty(frames, np.float32)
    best = np.empty((longest, frames), np.float32)
    for v in range(count):
        extra, extra_variance = noise * amounts[v], noise_variance * amounts[v] ** 2
        for s in range(v, len(gains)):
            gain = gains[s]
            for j in range(len(weights)):
                weight, power, variance = weights[j], speech[0, j], speech[1, j]
                for t in range(frames):
                    total_variance = (variance + added[1, t]) * (gain * gain) + extra_variance
                    spread, distance = gaussian(y[t], (power + added[0, t]) * gain + extra, total_variance)
                    densities[s, t] += weight * exp(-distance) / np.sqrt(spread)
        prior = np.float32(1 / ((v + 1) * np.sqrt(2 * np.pi)))
        best[:] = _LOWEST
        for s in range(v, v + len(gains) - count + 1):
            for t in range(frames):
                terms[t], running[t] = log(densities[s, t] * prior), 0
            for n in range(longest):
                for t in range(frames):
                    running[t] += terms[np.uintp(t + n)]
                    best[n, t] = max(best[n, t], running[t])
        for n in range(longest):
            for t in range(frames):
                out[v, n, t] += best[n, t]
