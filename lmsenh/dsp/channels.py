"""Several channels as one, so that nothing cancels and no level is lost.

The channels are brought to one timing and polarity, and added. Each is divided by the number of copies of its sound in
that sum: identical channels are averaged, and two talkers on a channel each keep their levels. All of this is judged on
the bins that rise above their channel's steady background, so that it follows the talker and not the noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from lmsenh.dsp import RATE
from lmsenh.dsp.quick import quantile
from lmsenh.dsp.stft import Stft, power

USUAL_MEAN_LOSS = 1.5  # `mean_loss` stays below this for the microphones of an array, even in a reverberant room
_FRAME_SECONDS = 0.128
_MAX_DELAY = 0.05  # seconds
_LAGS_A_SECOND = 6 * RATE
_ACTIVE_RATIO = 30  # a bin counts in full from this many times its median power, which steady noise never reaches
_QUIET_QUANTILE = 0.2
_STEADY_RISE = 1.6  # the whitened power of steady noise stays under this many times that quantile of it
LEADING_SHARE = 0.1  # of the loudest channel's power: the first channel with so much sets the timing and polarity
UNRELATED = 0.12  # channels with less coherence have no source in common
_INVERTED = 0.2  # a channel whose coherence without a delay is further below 0 is inverted
_ALIGNMENT_MARGIN = 1.8  # a delay must divide 1 - coherence by this: a noise from one side seldom does
_LONE_SHARE = 0.1  # of a weak peak: next to no coherence
_IN_PHASE_EXPONENT = 16  # a frame's vote on the weights falls with this power of the share that adds up in phase
_MEAN_TOLERANCE = 1.2  # the plain mean is kept if no weight exceeds its weight by more than this factor


@dataclass(frozen=True)
class Downmix:
    """y(t) = sum over the channels of weight · x(t + delay)"""

    weights: np.ndarray  # (channels,): negative for an inverted channel, 0 for one that holds no more than steady noise
    delays: np.ndarray  # (channels,) seconds
    coherence: float  # 0 to 1: the least that a channel has with the others, at its best delay

    @classmethod
    def of(cls, audio: np.ndarray, rate: int = RATE) -> "Downmix":
        """Fit to (samples, channels) audio."""
        channels = audio.shape[1]
        delays, peaks = np.zeros(channels), np.array([np.abs(channel).max(initial=0) for channel in audio.T])
        if channels == 1 or not peaks.any():
            return cls(np.full(channels, 1 / channels), delays, 1.0)
        audio = audio / peaks.max()
        spectra, rises = zip(*(active_spectrum(channel, rate) for channel in audio.T), strict=True)
        used = np.flatnonzero(are_live(np.array(rises), peaks))
        levels = np.array([power(spectra[index]).sum() for index in used])
        if not levels.any():  # constants
            return cls((peaks > 0) / np.count_nonzero(peaks), delays, 1.0)
        first, *others = used[np.argsort(levels < LEADING_SHARE * levels.max(), kind="stable")]
        signs, total, coherence = np.ones(channels), spectra[first], float(len(used) == channels)
        aligned = {first: total}
        for index in others:
            delays[index], signs[index], peak = alignment(spectra[index], total)
            coherence, spectrum = min(coherence, peak), spectra[index]
            if delays[index]:
                spectrum, _ = active_spectrum(advanced(audio[:, index], delays[index], rate), rate)
            aligned[index] = spectrum * np.float32(signs[index])
            total = total + aligned[index]
        weights = np.zeros(channels)
        weights[list(aligned)] = _inverse_copies(list(aligned.values()), total)
        return cls(signs * weights, delays, coherence)

    @property
    def mean_loss(self) -> float:
        """The factor by which the mean of the channels in use would be too weak, once they are aligned."""
        return float(np.abs(self.weights).sum())

    @property
    def is_call(self) -> bool:
        """Whether the channels have sources of their own, as the two sides of a call do."""
        return bool(self.weights.all()) and self.coherence < UNRELATED and self.mean_loss > USUAL_MEAN_LOSS

    def __call__(self, audio: np.ndarray, rate: int = RATE) -> np.ndarray:
        """(samples, channels) -> (samples,), at any rate. Delays are rounded to whole samples."""
        total = np.zeros(len(audio), np.result_type(audio, np.float32))
        for channel, weight, delay in zip(audio.T, self.weights.tolist(), self.delays, strict=True):
            total += weight * advanced(channel, delay, rate)
        return total


def one_channel(audio: np.ndarray, rate: int = RATE) -> np.ndarray:
    """(samples, channels) -> (samples,). One channel is returned as it is."""
    return audio[:, 0] if audio.shape[1] == 1 else Downmix.of(audio, rate)(audio, rate)


def are_live(rises: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Which channels are neither silent, nor steady noise beside speech on another. `active_spectrum` gives a rise."""
    has_speech = rises.max() > 2 * _STEADY_RISE
    return (rises >= (_STEADY_RISE if has_speech else 0)) & (peaks > 0)


def advanced(channel: np.ndarray, seconds: float, rate: int) -> np.ndarray:
    samples = round(seconds * rate)
    return np.pad(channel, (max(-samples, 0), max(samples, 0)))[max(samples, 0) :][: len(channel)]


def active_spectrum(channel: np.ndarray, rate: int) -> tuple[np.ndarray, float]:
    """The (frames, bins) spectrum up to RATE / 2, faded where it is not active, and how far its power rises."""
    length = round(_FRAME_SECONDS * rate)
    bins = round(_FRAME_SECONDS * RATE / 2)
    spectrum = Stft(length, length // 2, length).analyse(np.where(channel, channel - channel.mean(), 0))[:, :bins]
    powers = power(spectrum)
    sounding = powers[powers.any(axis=1)] if powers.any() else powers
    floors = quantile(sounding, [_QUIET_QUANTILE, 0.5]).astype(float) + 1e-7 * float(powers.mean()) + 1e-30
    whitened = uniform_filter1d((sounding / floors[0]).mean(axis=1), 2)
    rise = whitened.max() / (quantile(whitened, _QUIET_QUANTILE) + 1e-30)
    ratios = powers / floors[1].astype(np.float32)
    activity = np.clip(ratios / _ACTIVE_RATIO, 0.01, 1)
    return spectrum * (activity * activity * activity), float(rise)


def alignment(spectrum: np.ndarray, reference: np.ndarray) -> tuple[float, float, float]:
    """The delay in seconds behind the reference, the polarity and the peak coherence, by generalised cross-correlation.

    Each bin counts by the square root of its amplitude: whitening in full would give empty bands a vote. A weak peak is
    followed only if there is next to no coherence without it.
    """
    one, two = (each / (np.sqrt(np.abs(each)) + np.float32(1e-15)) for each in (spectrum, reference))
    cross = (one * two.conj()).sum(axis=0, dtype=complex)
    scale = np.sqrt(np.abs(spectrum).sum(dtype=float) * np.abs(reference).sum(dtype=float))
    size, reach = round(_FRAME_SECONDS * _LAGS_A_SECOND), round(_MAX_DELAY * _LAGS_A_SECOND)
    lags = np.r_[: reach + 1, -reach:0]
    coherences = (fft.irfft(cross, size, norm="forward")[lags] + cross[0].real) / 2 / (scale + 1e-30)
    best = np.abs(coherences).argmax()
    peak, unaligned = abs(float(coherences[best])), float(coherences[0])
    sign = -1.0 if unaligned < -_INVERTED else 1.0
    is_lone = peak > UNRELATED and abs(unaligned) < _LONE_SHARE * peak
    if is_lone or _ALIGNMENT_MARGIN * (1 - peak) < 1 - max(sign * unaligned, 0):
        return lags[best] / _LAGS_A_SECOND, np.sign(coherences[best]), peak
    return 0.0, sign, peak


def _inverse_copies(spectra: list[np.ndarray], total: np.ndarray) -> np.ndarray:
    """For each channel, 1 / how many times `total` holds a frame's loudest channel, on average while it sounds.

    Frames in which the channels add up in phase count most, since one source fills them.
    """
    powers = np.array([power(each).sum(axis=1, dtype=float) for each in spectra]) + 1e-60
    shared = np.array([(total * each.conj()).real.sum(axis=1, dtype=float) for each in spectra])
    copies = np.take_along_axis(shared / powers, powers.argmax(axis=0)[None], axis=0)[0]
    amplitudes = np.sqrt(powers)
    in_phase = power(total).sum(axis=1, dtype=float) / amplitudes.sum(axis=0) ** 2
    votes = amplitudes * in_phase**_IN_PHASE_EXPONENT + 1e-60
    weights = 1 / np.clip(votes @ copies / votes.sum(axis=1), 1, len(spectra))
    return weights if weights.max() * len(spectra) > _MEAN_TOLERANCE else np.full(len(spectra), 1 / len(spectra))
