"""Applying a method's one-channel enhancement at RATE to several channels, and to the band above RATE / 2.

Spectra are (frames, bins) at the audio's own rate. X is the method's input, and Y its output.
"""

import numpy as np

from lmsenh.dsp import RATE, fft
from lmsenh.dsp.stft import Stft, power

_HOP_SECONDS = 0.016
_CROSSOVER = 7000, 7300  # Hz: the resampler to RATE is flat up to the second
_GUIDE_BAND = 4000, 7000  # Hz: the method's gain in this band controls the upper band's
_SMOOTHING_HERTZ = 1000
_PAUSE_EXPONENT = 4  # a frame's weight as a pause is the method's attenuation to this power
_OVER_SUBTRACTION = 1.5
_HEADROOM = 2  # the upper band's gain is at most this many times the method's
_BLOCK_FRAMES = 8
_SHORT_SPAN, _LONG_SPAN = 9, 23  # blocks: 1.2 s is longer than a fricative, and in 3 s speech has a pause
_MARGINS = {_SHORT_SPAN: 8, _LONG_SPAN: 2}  # ratios of power: speech without a pause can pass for a weak noise
_MINIMUM_BIAS = 1.8  # minimum statistics' bias: the mean power of Gaussian noise over its minimum
_FLOOR = np.float32(1e-20)  # on powers, at a peak of 1


def transfer(channels: np.ndarray, source: np.ndarray, enhanced: np.ndarray, rate: int) -> np.ndarray:
    """Enhance (samples, channels) in the way that their downmix `source` became `enhanced`. Both are (samples,).

    Below the crossover, a channel C becomes G C + H (Y - G X), with G = min(|Y| / |X|, 1). One gain for all channels
    keeps their image. The second term is what the method did beyond that gain, placed where the speaker is: H is the
    regression of G C on G X in each bin. So a channel that is a multiple of X becomes that multiple of Y.
    Above the crossover it becomes `steady_gain` times `upper_gain` times C. The two parts' weights add up to 1.
    """
    hop = fft.fast_size(round(_HOP_SECONDS * rate))
    stft, peak = Stft(2 * hop, hop, 2 * hop), np.float32(np.abs(channels).max() or 1)
    hertz = np.linspace(0, rate / 2, stft.bins)
    before, after = stft.analyse(source / peak), stft.analyse(enhanced / peak)
    gain = np.sqrt(np.minimum(power(after) / (power(before) + _FLOOR), 1))
    kept = gain * before
    after -= kept
    if rate > RATE:
        upper, powers = np.interp(hertz, _CROSSOVER, [0, 1]).astype(np.float32), power(before)
        steady = steady_gain(powers, hertz)
        gain += upper * (upper_gain(powers * steady**2, gain, hertz) - gain)
        after *= 1 - upper
    result = np.empty_like(channels)
    for index, channel in enumerate(channels.T):
        spectrum = stft.analyse(channel / peak)
        if rate > RATE:
            spectrum *= steady if channels.shape[1] == 1 else steady_gain(power(spectrum), hertz)
        spectrum *= gain
        placing = (spectrum * kept.conj()).sum(axis=0) / ((gain * before * kept.conj()).real.sum(axis=0) + _FLOOR)
        result[:, index] = peak * stft.synthesise(spectrum + placing * after, len(channel))
    return result


def steady_noise(powers: np.ndarray, span: int) -> np.ndarray:
    """(blocks, bins): the stationary noise, as each bin's minimum power over `span` blocks, or all of shorter audio.

    These are minimum statistics. A running maximum of the running minimum follows a step in the background with no lag.
    """
    from scipy import ndimage  # imported late: audio at RATE does without scipy

    starts = np.arange(0, len(powers), _BLOCK_FRAMES)
    blocks = np.add.reduceat(powers, starts) / np.diff(starts, append=len(powers)).astype(np.float32)[:, None]
    span = max(min(span, len(blocks) - 1) | 1, _SHORT_SPAN)
    least = ndimage.minimum_filter1d(ndimage.uniform_filter(blocks, (1, 3)), span, axis=0, mode="constant")
    return np.maximum(ndimage.maximum_filter1d(least, span + 2, axis=0), _FLOOR)


def steady_gain(powers: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """(frames, bins): the gain that removes stationary noise N from the upper band, which the method did not see.

    It is the Wiener gain S / (S + N), but leaves a tone a margin above the hiss around it, and hiss a margin above the
    guide band's. The speech's power S is the mean of power - over-subtraction · N over the neighbouring bins, among
    which those of a tone hardly count.
    """
    from scipy import ndimage

    first, band = np.searchsorted(hertz, _GUIDE_BAND)
    width, blocks = round(_SMOOTHING_HERTZ / hertz[1]), np.arange(len(powers)) // _BLOCK_FRAMES
    least = weights = np.ones((blocks[-1] + 1, len(hertz) - band), np.float32)
    noise = np.zeros_like(least)
    for span, margin in _MARGINS.items():
        guide, found = np.split(steady_noise(powers[:, first:], span), [band - first], axis=1)
        hiss = np.array([ndimage.median_filter(block, width) for block in found])
        kept = margin * np.minimum(np.median(guide, axis=1, keepdims=True), hiss) / found
        noise = np.maximum(noise, _MINIMUM_BIAS * found * ((kept < 1) | (span == _LONG_SPAN)))
        least, weights = np.minimum(least, np.sqrt(kept)), np.minimum(weights, np.minimum(hiss / found, 1) ** 2)
    excess = weights[blocks] * (powers[:, band:] - _OVER_SUBTRACTION * noise[blocks])
    counted = ndimage.uniform_filter(weights, (1, width))[blocks] + _FLOOR
    speech = np.maximum(ndimage.uniform_filter(excess, (3, width)) / counted, 0)
    gain = np.ones_like(powers)
    gain[:, band:] = np.maximum(speech / (speech + noise[blocks]), least[blocks])
    return gain


def upper_gain(powers: np.ndarray, gain: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """(frames, bins): 1 - over-subtraction · noise / power, for the bins that the method did not see.

    The noise is the mean power in the frames that the method took for pauses, and less wherever the method removed
    less from the guide band than it did in those. It is at least the steady noise of its time. The result lies
    between the method's gain in pauses and a multiple of its gain in this frame, so it follows the speech.
    """
    from scipy import ndimage

    low, high = _GUIDE_BAND
    guide, guide_power = _band_gain(powers, gain, (low <= hertz) & (hertz < high))
    whole, _ = _band_gain(powers, gain, hertz < high)
    pauses = ((1 - guide) * (1 - whole)) ** _PAUSE_EXPONENT
    pauses[[0, -1]] = 0  # the end frames: if the audio is cut within speech, the method attenuates the click there
    pauses += np.float32(1e-12)
    pauses = pauses.T / pauses.sum()
    smoothed = np.maximum(ndimage.uniform_filter(powers, (3, round(_SMOOTHING_HERTZ / hertz[1]))), _FLOOR)
    removed = (1 - guide) * guide_power + _FLOOR
    noise = (pauses @ smoothed) * np.minimum(removed / (pauses @ removed), 1)
    noise = np.maximum(noise, steady_noise(smoothed, _SHORT_SPAN)[np.arange(len(powers)) // _BLOCK_FRAMES])
    least, most = np.minimum(guide, whole), np.minimum(_HEADROOM * np.maximum(guide, whole), 1)
    return np.clip(1 - _OVER_SUBTRACTION * noise / smoothed, np.minimum(least, pauses @ least), most)


def _band_gain(powers: np.ndarray, gain: np.ndarray, band: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A band's amplitude gain and its power before that gain, each (frames, 1). Digital silence has a gain of 1."""
    before, after = (each[:, band].sum(axis=1, keepdims=True) + _FLOOR for each in (powers, powers * gain**2))
    return np.sqrt(after / before), before
