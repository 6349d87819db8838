"""The paper's likelihoods of a noisy segment: with a matching corpus segment (eq. 3), and with none (eq. 5).

Speech and noise come as linear moments, with the mean and the variance on the first axis (see `lognormal`).
`noises` is (2, models, bands): the white and the measured noise, of which the likelier counts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.simd import exp, item, log, maximum, store, vectors_of
from lmsenh.lms.paper.lognormal import log_density, log_moments

LANES = 16
load, fill = vectors_of(LANES)

_BANDS = 8  # in a vector of `_best_levels`: the paper has 50, which wider ones fit less well
_load_bands, _fill_bands = vectors_of(_BANDS)

_LOWEST = np.float32(-1e30)


@dataclass(frozen=True)
class Levels:
    """Section 5.1's grid. Gain g and channel h fall from 0 in steps of `step_db`, so g + h is speech level v + c.

    With gain number v, the noise may take the levels 0 to v: none, up to ln(1 - e^g).
    """

    gains: int
    channels: int
    step_db: float

    @cached_property
    def speech(self) -> np.ndarray:
        return (10 ** (-self.step_db / 10 * np.arange(self.gains + self.channels - 1))).astype(np.float32)

    @cached_property
    def noise(self) -> np.ndarray:
        return 1 - self.speech[: self.gains]


def match_likelihoods(
    y: np.ndarray, speech: np.ndarray, noises: np.ndarray, levels: Levels, starts: int, longest: int
) -> np.ndarray:
    """Eq. 3 before its outermost maximum: (candidates, starts, lengths, models, gains) log-likelihoods.

    `speech` is (2, candidates, frames, bands), and `y` (candidates, frames, bands) is the input that each is set
    against. Entry [c, t, n] is for the n + 1 frames from t, and is -inf if they run past the last frame.
    """
    candidates, models = speech.shape[1], noises.shape[1]
    pairs = np.arange(-(-candidates * models // LANES) * LANES).reshape(-1, LANES) % (candidates * models)
    lane_y = np.ascontiguousarray(y[pairs // models].transpose(0, 3, 2, 1))
    lane_speech = np.ascontiguousarray(speech[:, pairs // models].transpose(1, 0, 4, 3, 2))
    lane_noise = np.ascontiguousarray(noises[:, pairs % models].transpose(1, 0, 3, 2))
    total = np.zeros((len(pairs), starts, longest, levels.gains, LANES), np.float32)
    total[:, np.arange(starts)[:, None] + np.arange(longest) >= y.shape[1]] = -np.inf
    for group, out in enumerate(total):
        _match(lane_y[group], lane_speech[group], lane_noise[group], levels.speech, levels.noise, out)
    by_pair = total.transpose(0, 4, 1, 2, 3).reshape(-1, starts, longest, levels.gains)[: candidates * models]
    return by_pair.reshape(candidates, models, starts, longest, levels.gains).transpose(0, 2, 3, 1, 4)


@kernel
def _match(
    y: np.ndarray, speech: np.ndarray, noise: np.ndarray, gains: np.ndarray, amounts: np.ndarray, out: np.ndarray
) -> None:
    """A lane holds one candidate in one noise. In each band, running sums over frames give every segment."""
    bands, frames, _ = y.shape
    starts, longest, count = out.shape[:3]
    channels = len(gains) - count + 1
    row = (frames + 1) * LANES
    sums = np.zeros(len(gains) * count * row, np.float32)  # for speech level s and noise level q, row s * count + q
    moments = np.empty(2 * row, np.float32)
    over_noise = np.empty(longest * LANES, np.float32)
    over_speech = np.empty((count, longest * LANES), np.float32)
    for k in range(bands):
        for s, gain in enumerate(gains):
            for q in range(min(s + 1, count)):
                added = load(noise, k * LANES) * amounts[q]
                added_variance = load(noise, (bands + k) * LANES) * amounts[q] ** 2
                for t in range(frames):  # two short loops overlap better in the processor than one long one
                    power = load(speech, (k * frames + t) * LANES) * gain + added
                    variance = load(speech, ((bands + k) * frames + t) * LANES) * (gain * gain) + added_variance
                    mean, spread = log_moments(power, variance)
                    store(moments, t * LANES, mean)
                    store(moments, row + t * LANES, spread)
                total = fill(0)
                for t in range(frames):
                    heard = load(y, (k * frames + t) * LANES)
                    total = total + log_density(heard, load(moments, t * LANES), load(moments, row + t * LANES))
                    store(sums, (s * count + q) * row + (t + 1) * LANES, total)
        for t in range(starts):
            lengths = min(longest, frames - t)
            for s in range(len(gains)):
                for v in range(min(s + 1, count)):  # gain v allows noise level v, and all that gain v - 1 allowed
                    first = (s * count + v) * row + t * LANES
                    before = load(sums, first)
                    for n in range(lengths):
                        best = load(sums, first + (n + 1) * LANES) - before
                        if v:
                            best = maximum(best, load(over_noise, n * LANES))
                        store(over_noise, n * LANES, best)
                        if s - v < channels:
                            at = (v * longest + n) * LANES
                            store(over_speech, at, maximum(best, load(over_speech, at)) if s > v else best)
            for v in range(count):
                for n in range(lengths):
                    at = ((t * longest + n) * count + v) * LANES
                    store(out, at, load(out, at) + load(over_speech, (v * longest + n) * LANES))


def best_levels(
    y: np.ndarray,
    labels: np.ndarray,
    gaussians: np.ndarray,
    added: np.ndarray,
    noises: np.ndarray,
    levels: Levels,
    segments: np.ndarray,
) -> np.ndarray:
    """(2, frames, bands): the numbers of the channel's level h and the noise's q behind eq. 3's inner maxima.

    Row t of `segments` is for the segment from frame t: its place in `labels`, its length, its noise model and its
    gain's number. `added` (2, frames, bands) is the noise that earlier iterations found.
    """
    found, scores = np.zeros((2, *y.shape), np.intp), np.empty((2, y.shape[1]), np.float32)
    y, gaussians, added, noises = (np.ascontiguousarray(each) for each in (y, gaussians, added, noises))
    _best_levels(y, labels, gaussians, added, noises, levels.speech, levels.noise, segments, scores, found)
    return found


@kernel
def _best_levels(
    y: np.ndarray,
    labels: np.ndarray,
    gaussians: np.ndarray,
    added: np.ndarray,
    noises: np.ndarray,
    gains: np.ndarray,
    amounts: np.ndarray,
    segments: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """`scores` is scratch space for each band's latest and best."""
    bands = y.shape[1]
    for t in range(len(segments)):
        position, length, model, v = segments[t]
        scores[1] = _LOWEST
        for h in range(len(gains) - len(amounts) + 1):
            for q in range(v + 1):
                gain, amount = gains[v + h], amounts[q]
                for first in range(0, bands, _BANDS):
                    k = min(first, bands - _BANDS)  # the last vector may overlap the one before
                    noise = _load_bands(noises, model * bands + k) * amount
                    noise_variance = _load_bands(noises, noises.size // 2 + model * bands + k) * (amount * amount)
                    total = _fill_bands(0)
                    for n in range(length):
                        at, own = (t + n) * bands + k, item(labels, position + n) * bands + k
                        power = _load_bands(gaussians, own) + _load_bands(added, at)
                        variance = _load_bands(gaussians, gaussians.size // 2 + own) + _load_bands(added, y.size + at)
                        mean, spread = log_moments(power * gain + noise, variance * (gain * gain) + noise_variance)
                        total = total + log_density(_load_bands(y, at), mean, spread)
                    store(scores, k, total)
                for k in range(bands):
                    if scores[0, k] > scores[1, k]:
                        scores[1, k], out[0, t, k], out[1, t, k] = scores[0, k], h, q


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
            band, weight, mixture, extra = (np.ascontiguousarray(part[..., k]) for part in (y, weights, speech, added))
            noise, variance = noises[:, model, k]
            _mismatch(band, weight, mixture, extra, noise, variance, levels.speech, levels.noise, out)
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
    means, spreads = np.empty(frames, np.float32), np.empty(frames, np.float32)
    best = np.empty((longest, frames), np.float32)
    for v in range(count):
        extra, extra_variance = noise * amounts[v], noise_variance * amounts[v] ** 2
        for s in range(v, len(gains)):
            gain = gains[s]
            for j in range(len(weights)):
                weight, power, variance = weights[j], speech[0, j], speech[1, j]
                for t in range(frames):
                    total_variance = (variance + added[1, t]) * (gain * gain) + extra_variance
                    means[t], spreads[t] = log_moments((power + added[0, t]) * gain + extra, total_variance)
                for t in range(frames):
                    densities[s, t] += weight * exp(log_density(y[t], means[t], spreads[t]))
        prior = np.float32(1 / (v + 1))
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
