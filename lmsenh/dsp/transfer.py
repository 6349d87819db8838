"""What a method did to one channel at RATE, carried over to several channels and to the band above RATE / 2.

Spectra are (frames, bins) at the audio's own rate. X is the method's input, and Y its output.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter

from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power

_HOP_SECONDS = 0.016
_CROSSOVER = 7000, 7300  # Hz: the resampler to RATE is flat up to the second
_GUIDE_BAND = 4000, 7000  # Hz: the gain here guides the upper band's
_SMOOTHING_HERTZ = 1000
_PAUSE_EXPONENT = 4  # a frame counts as a pause by this power of what the method took from it
_OVER_SUBTRACTION = 1.5
_HEADROOM = 2  # the upper band's gain is at most this many times the method's
_FLOOR = np.float32(1e-20)  # on powers, at a peak of 1


def transfer(channels: np.ndarray, source: np.ndarray, enhanced: np.ndarray, rate: int) -> np.ndarray:
    """(samples, channels), enhanced as their downmix `source` was into `enhanced`. Both of those are (samples,).

    Below the crossover, a channel C becomes G C + H (Y - G X), with G = min(|Y| / |X|, 1). One gain for all channels
    keeps their image. The second term is what the method did beyond that gain, placed where the talker is: H is the
    regression of G C on G X in each bin. So a channel that is a multiple of X becomes that multiple of Y.
    Above the crossover it becomes `upper_gain` times C. The two parts' weights add up to 1.
    """
    hop = fft.next_fast_len(round(_HOP_SECONDS * rate), real=True)
    stft, peak = Stft(2 * hop, hop, 2 * hop), np.float32(np.abs(channels).max() or 1)
    hertz = np.linspace(0, rate / 2, stft.bins)
    before, after = stft.analyse(source / peak), stft.analyse(enhanced / peak)
    gain = np.sqrt(np.minimum(power(after) / (power(before) + _FLOOR), 1))
    kept = gain * before
    after -= kept
    if rate > RATE:
        upper = np.interp(hertz, _CROSSOVER, [0, 1]).astype(np.float32)
        gain += upper * (upper_gain(power(before), gain, hertz) - gain)
        after *= 1 - upper
    result = np.empty_like(channels)
    for index, channel in enumerate(channels.T):
        spectrum = gain * stft.analyse(channel / peak)
        placing = (spectrum * kept.conj()).sum(axis=0) / ((gain * before * kept.conj()).real.sum(axis=0) + _FLOOR)
        result[:, index] = peak * stft.synthesise(spectrum + placing * after, len(channel))
    return result


def upper_gain(powers: np.ndarray, gain: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """(frames, bins): 1 - over-subtraction · noise / power, for the bins that the method did not see.

    The noise is the mean power in the frames that the method took for pauses, and less wherever the method removed
    less from the guide band than it did in those. The result lies between the method's gain in pauses and a multiple
    of its gain in this frame, so it opens with the speech and closes after it.
    """
    low, high = _GUIDE_BAND
    guide, guide_power = _band_gain(powers, gain, (low <= hertz) & (hertz < high))
    whole, _ = _band_gain(powers, gain, hertz < high)
    pauses = ((1 - guide) * (1 - whole)) ** _PAUSE_EXPONENT + np.float32(1e-12)
    pauses = pauses.T / pauses.sum()
    smoothed = np.maximum(uniform_filter(powers, (3, round(_SMOOTHING_HERTZ / hertz[1]))), _FLOOR)
    removed = (1 - guide) * guide_power + _FLOOR
    noise = (pauses @ smoothed) * np.minimum(removed / (pauses @ removed), 1)
    least, most = np.minimum(guide, whole), np.minimum(_HEADROOM * np.maximum(guide, whole), 1)
    return np.clip(1 - _OVER_SUBTRACTION * noise / smoothed, np.minimum(least, pauses @ least), most)


def _band_gain(powers: np.ndarray, gain: np.ndarray, band: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A band's amplitude gain and its power before that gain, each (frames, 1). Digital silence has a gain of 1."""
    before, after = (each[:, band].sum(axis=1, keepdims=True) + _FLOOR for each in (powers, powers * gain**2))
    return np.sqrt(after / before), before
