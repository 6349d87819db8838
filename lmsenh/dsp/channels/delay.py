"""The delay between two channels, by generalised cross-correlation (GCC; Knapp and Carter 1976)."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import RATE, fft
from lmsenh.dsp.channels.activity import FRAME_SECONDS
from lmsenh.dsp.stft import power

_MAX_DELAY = 0.05  # seconds
_LAGS_A_SECOND = 6 * RATE
_UNRELATED = 0.12  # channels with a lower peak have no direct path in common
_MIN_SQUARED_COHERENCE = 0.06  # microphones metres apart in a reverberant room have more
_INVERTED = 0.2  # a channel whose coherence without a delay is further below 0 is inverted
_ALIGNMENT_MARGIN = 1.8  # a delay is accepted if it divides 1 - coherence by this; a lateral noise seldom does
_LONE_SHARE = 0.1  # a coherence below this share of a weak peak counts as none


def cross_correlation(cross: np.ndarray, size: int, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The lags 0, 1, -1, ... up to `reach`, and Re sum over k of cross[..., k] exp(2 pi i k lag / size) at each.

    `cross` is a weighted cross-spectrum. A `size` above the frame's length gives fractions of a sample.
    """
    lags = np.arange(1, 2 * reach + 2) >> 1
    lags[::2] *= -1
    return lags, (fft.irfft(cross, size, norm="forward")[..., lags] + cross[..., :1].real) / 2


def phat_delays(cross: np.ndarray, size: int, reach: int) -> np.ndarray:
    """(channels, bins) cross-spectra -> each one's lag, with every bin weighted alike (GCC-PHAT)."""
    lags, correlations = cross_correlation(np.exp(1j * np.angle(cross)), size, reach)
    return lags[correlations.argmax(axis=-1)]


@dataclass(frozen=True)
class Alignment:
    delay: float  # seconds behind the reference
    sign: float  # -1 for an inverted channel
    peak_delay: float  # where the coherence is greatest, however weak that peak
    coherence: float  # 0 to 1, at that delay
    is_related: bool  # whether the two have a source in common

    @classmethod
    def of(cls, spectrum: np.ndarray, reference: np.ndarray) -> "Alignment":
        """Estimate the alignment of two `Activity.active` spectra.

        Each bin is weighted by the square root of its amplitude, since full whitening (PHAT) would amplify empty bands.
        A weak peak is accepted only if there is almost no coherence at zero delay.
        """
        one, two = np.abs(spectrum), np.abs(reference)
        products = spectrum * reference.conj() * (1 / (np.sqrt(one) * np.sqrt(two) + np.float32(1e-30)))
        cross = products.sum(axis=0).astype(complex)
        ones, twos = one.sum(axis=0).astype(float), two.sum(axis=0).astype(float)
        size, reach = round(FRAME_SECONDS * _LAGS_A_SECOND), round(_MAX_DELAY * _LAGS_A_SECOND)
        lags, coherences = cross_correlation(cross / (np.sqrt(ones.sum() * twos.sum()) + 1e-30), size, reach)
        best = np.abs(coherences).argmax()
        peak, unaligned = abs(float(coherences[best])), float(coherences[0])
        # The squared coherence over all bins, without its bias, needs no common direct path.
        squared = (power(cross).sum() - (one * two).sum(dtype=float)) / (ones @ twos + 1e-60)
        is_related = peak > _UNRELATED or bool(squared > _MIN_SQUARED_COHERENCE)
        sign = -1.0 if unaligned < -_INVERTED else 1.0
        is_lone = peak > _UNRELATED and abs(unaligned) < _LONE_SHARE * peak
        delay = float(lags[best] / _LAGS_A_SECOND)
        if is_lone or _ALIGNMENT_MARGIN * (1 - peak) < 1 - max(sign * unaligned, 0):
            return cls(delay, float(np.sign(coherences[best])), delay, peak, is_related)
        return cls(0.0, sign, delay, peak, is_related)


def advanced(channel: np.ndarray, seconds: float, rate: int) -> np.ndarray:
    """x(t + seconds), in whole samples, with zeros beyond the ends."""
    samples = round(seconds * rate)
    return np.pad(channel, abs(samples))[abs(samples) + samples :][: len(channel)] if samples else channel
