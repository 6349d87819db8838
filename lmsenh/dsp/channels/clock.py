"""The offset and drift of one recorder's clock against another's.

The offset is the peak of the cross-correlation of the onsets at each frequency. The drift d comes from the coherence
drift: with c[t, k] the phase of the cross-spectrum, a source that does not move gives

    c[t + lag, k] conj(c[t, k]) = exp(-i omega[k] d lag)

whatever the room. The sum of these products over t is fitted for lags of up to 4 s, so speakers may take turns.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import soxr

from lmsenh.dsp import fft
from lmsenh.dsp.channels.activity import BINS, FRAME_SECONDS, HOP_SECONDS, Activity
from lmsenh.dsp.channels.delay import cross_correlation

_LONGEST_ECHO = 1  # seconds
_MIN_OVERLAP = 28  # frames
_MAX_DRIFT = 1.2e-3  # admits the 0.1% between film and video speed
_DRIFTS = np.linspace(-_MAX_DRIFT, _MAX_DRIFT, 161)
_LAGS = np.array([4, 8, 16, 32, 64])  # frames
_STEPS_A_FRAME = 4 * BINS
_POOLED_BINS = 16
_NEWTON_STEPS = 3
_SIGNIFICANT = 5  # standard errors
_BANDS = 128  # whose errors are taken as independent
_MIN_GAIN = 1.005  # in coherence, for which a clock is worth resampling


@dataclass(frozen=True)
class Clock:
    """The channel holds at time offset + (1 + drift) t what the reference holds at time t of the window."""

    offset: float = 0.0  # seconds
    drift: float = 0.0  # 1e-4 for a clock that is 100 ppm fast

    @classmethod
    def of(cls, channel: Activity, reference: Activity) -> "Clock | None":
        """Estimate the clock, with the offset to within a hop. None if the two channels have no source in common."""
        one, two = _phases(channel.spectrum), _phases(reference.spectrum).conj()
        frames, shift = len(one), _onset_lag(channel.cells, reference.cells)
        drift, coherence = _drift(one * two)
        clock = cls(-drift * frames * HOP_SECONDS / 2, drift)
        if shift:
            first, last = max(-shift, 0), frames - max(shift, 0)
            drift, shifted = _drift(one[first + shift : last + shift] * two[first:last])
            if shifted > _MIN_GAIN * coherence:
                return cls((shift - drift * (first + last) / 2) * HOP_SECONDS, drift)
        return clock if coherence else None

    @property
    def is_certain(self) -> bool:
        """Whether it has a drift, or an offset too long for a line echo. It then holds for the whole recording."""
        return bool(self.drift) or abs(self.offset) > _LONGEST_ECHO

    def after(self, seconds: float) -> "Clock":
        """For a window that starts so much later."""
        return Clock(self.offset + self.drift * seconds, self.drift)

    def __call__(self, channel: np.ndarray, rate: int, start: int = 0, samples: int | None = None) -> np.ndarray:
        """(samples,) on the reference's clock. The window begins at `start`, and zeros lie beyond the channel."""
        samples = samples or len(channel)
        first = start + round(self.offset * rate)
        length = samples + int(_MAX_DRIFT * samples) + 2
        part = np.pad(channel, (max(-first, 0), max(first + length - len(channel), 0)))[max(first, 0) :][:length]
        if self.drift:
            part = soxr.resample(part, 1 + self.drift, 1)
        return part[:samples]


def overlap(clocks: Iterable[Clock], first: float, last: float) -> tuple[float, float]:
    """The reference's times for which every clock has audio, if each has it from `first` to `last` of its own."""
    spans = [[(edge - clock.offset) / (1 + clock.drift) for edge in (first, last)] for clock in (Clock(), *clocks)]
    return max(span[0] for span in spans), min(span[1] for span in spans)


def _phases(spectrum: np.ndarray) -> np.ndarray:
    """The spectrum at unit magnitude, except in bins that are 60 dB below the mean."""
    sizes = np.abs(spectrum)
    return spectrum * (1 / (sizes + np.float32(1e-3 * sizes.mean() + 1e-30)))


def _onset_lag(cells: np.ndarray, reference: np.ndarray) -> int:
    """The lag in frames between the onsets of two (frames, cells) powers."""
    size = 2 * fft.fast_size(len(cells))
    onsets = (np.tanh(np.diff(np.log(each + 1e-4 * each.mean()), axis=0)) for each in (cells, reference))
    one, two = (fft.rfft(each, size, axis=0) for each in onsets)
    reach = max(len(cells) - _MIN_OVERLAP, len(cells) // 3)
    lags, correlations = cross_correlation((one * two.conj()).sum(axis=1), size, reach)
    return int(lags[correlations.argmax()])


def _drift(cross: np.ndarray) -> tuple[float, float]:
    """The drift of (frames, BINS) phases, and their mean squared coherence with it. Each is 0 unless significant."""
    lags = _LAGS[len(cross) > 2 * _LAGS]
    if not len(lags):
        return 0.0, 0.0
    conjugate = cross.conj()
    products = np.array([(cross[lag:] * conjugate[:-lag]).sum(axis=0) for lag in lags], complex)
    products /= BINS * (len(cross) - lags).sum()
    slopes = 2 * np.pi / FRAME_SECONDS * np.outer(lags * HOP_SECONDS, np.arange(BINS))  # d phase / d drift
    steps = np.round(np.outer(lags / 2 * _STEPS_A_FRAME, _DRIFTS)).astype(int)
    sizes = np.pad(np.abs(products[0]), (_POOLED_BINS // 2, (_POOLED_BINS - 1) // 2), "symmetric")
    pooled = np.convolve(sizes, np.full(_POOLED_BINS, 1 / _POOLED_BINS), "valid")
    weighted = products * pooled  # down-weights bins without a common source
    scores = np.take_along_axis(fft.irfft(weighted, _STEPS_A_FRAME), steps, axis=1).sum(axis=0)
    drift = _DRIFTS[scores.argmax()]
    for _ in range(_NEWTON_STEPS):
        turned = weighted * np.exp(1j * slopes * drift)
        curvature = max((slopes**2 * turned.real).sum(), 1e-30)
        drift -= np.clip((slopes * turned.imag).sum() / curvature, *np.array([-1, 1]) * (_DRIFTS[1] - _DRIFTS[0]))
    drift = float(np.clip(drift, -_MAX_DRIFT, _MAX_DRIFT))
    still, drifting = products.real, (products * np.exp(1j * slopes * drift)).real
    if drifting.sum() > _MIN_GAIN * still.sum() and _is_significant(drifting) and _is_significant(drifting - still, 3):
        return drift, float(drifting.sum())
    return 0.0, float(still.sum()) if _is_significant(still) else 0.0


def _is_significant(terms: np.ndarray, errors: float = _SIGNIFICANT) -> bool:
    """Whether the sum of (lags, BINS) terms is above 0 by so many standard errors."""
    bands = terms.sum(axis=0).reshape(_BANDS, -1).sum(axis=1)
    return bool(bands.mean() * np.sqrt(_BANDS) > errors * bands.std())
