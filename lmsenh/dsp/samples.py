"""Limits on audio, and its preparation for a method: DC removal and resampling."""

from collections.abc import Sequence

import numpy as np
import soxr

from lmsenh.dsp import RATE
from lmsenh.dsp.silence import digital_silence
from lmsenh.errors import InputError

MAX_SECONDS = 24 * 3600
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 4000, 384000
MAX_SAMPLES_A_SECOND = 64 * 48000  # over all channels: bounds the memory of one chunk
MAX_LEVEL = 1e6  # admits floats on the 16-bit scale, and keeps powers far from overflow
HEADROOM = 0.99  # the peak of an output that had to be scaled down
_MIRROR_GAIN = 0.4


def check_shape(rate: int, channels: int, name: str) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{name}: a sample rate of {rate} Hz is outside the limits of {MIN_RATE} to {MAX_RATE}")
    most = min(MAX_CHANNELS, MAX_SAMPLES_A_SECOND // rate)
    if channels > most:
        raise InputError(f"{name}: {channels} channels are more than the limit of {most} at {rate} Hz")


def check_samples(audio: np.ndarray, name: str) -> None:
    peak = np.abs(audio).max()
    if not np.isfinite(peak):
        raise InputError(f"{name}: holds NaN or infinite samples")
    if peak > MAX_LEVEL:
        raise InputError(f"{name}: a sample of {peak:.3g} is past the limit of {MAX_LEVEL:g}; full scale is 1")


def resample(audio: np.ndarray, rate: int, target: int, samples: int | None = None) -> np.ndarray:
    """Along axis 0, with no delay, to exactly `samples`: by default the fewest that last as long as the input."""
    samples = samples or -(-len(audio) * target // rate)
    if rate == target:
        return audio[:samples]
    padded = np.pad(audio, [(0, rate // 1000 + 1)] + [(0, 0)] * (audio.ndim - 1))
    return soxr.resample(padded, rate, target)[:samples]


def prepare(blocks: Sequence[np.ndarray], rate: int) -> np.ndarray:
    """Join (samples, channels) blocks, at RATE and with no DC offset. Digital silence comes out as exact zeros."""
    channels = (np.concatenate([block[:, index] for block in blocks]) for index in range(blocks[0].shape[1]))
    return np.stack([_prepare_channel(channel, rate) for channel in channels], axis=1)


def centre(audio: np.ndarray, rate: int) -> np.ndarray:
    """Remove the DC offset of (samples,) audio in place, and set its digital silence to 0. Returns its mask."""
    silent = digital_silence(audio, rate)
    if not silent.all():
        audio -= np.float32((audio[~silent] if silent.any() else audio).mean(dtype=np.float64))
    audio[silent] = 0
    return silent


def _prepare_channel(audio: np.ndarray, rate: int) -> np.ndarray:
    silent = centre(audio, rate)
    audio = resample(audio, rate, RATE)
    if rate < RATE:
        audio += _upper_band(audio, rate)
    if rate != RATE and silent.any():  # the resampler leaves rounding noise there
        audio[silent[np.arange(len(audio)) * rate // RATE]] = 0
    return audio


def _upper_band(audio: np.ndarray, rate: int) -> np.ndarray:
    """Bandwidth extension by spectral folding: the mirrored, pre-emphasised spectrum fills the band above rate / 2.

    A model of wide-band speech gives speech with an empty band a likelihood near 0, and would remove all of it. The
    extension follows the level of the speech and the noise. Resampling the output to the input's rate removes it.
    """
    image = _MIRROR_GAIN * np.diff(audio, prepend=audio[:1])
    image[1::2] *= -1
    return image - resample(resample(image, RATE, rate), rate, RATE, len(image))
