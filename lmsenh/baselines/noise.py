"""The baselines' framing and noise estimate: an initial estimate from a pause, and its updates."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.baselines.settings import BaselineSettings
from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power, split_frames

FLOOR = 1e-12  # added to each power of audio whose peak is 1, since a band may be empty
_BANDS = 16


def reference_stft(hop: int, make_window: Callable[[int], np.ndarray], size: int | None = None) -> Stft:
    """The framing of Loizou's programs: half overlap, and no synthesis window."""
    return Stft(2 * hop, hop, size or 2 * hop, make_window=make_window, synthesis_window=False)


def spectrum_mean(values: np.ndarray) -> float:
    """(bins,) -> the mean over the two-sided spectrum, where all bins but the first and the last occur twice."""
    return (values.sum() - (values[0] + values[-1]) / 2) / (len(values) - 1)


def track_noise(
    frames: np.ndarray,
    noise: np.ndarray,
    tracked: np.ndarray,
    memory: float,
    is_noise: Callable[[np.ndarray, np.ndarray], bool],
) -> np.ndarray:
    """Each frame's noise estimate: a recursive average of the `tracked` frames in which the VAD finds no speech."""
    noises = np.empty_like(frames)
    for index, noisy in enumerate(frames):
        if tracked[index] and is_noise(noisy, noise):
            noise = noise + (1 - memory) * (noisy - noise)
        noises[index] = noise
    return noises


def find_pause(sound: np.ndarray, settings: BaselineSettings) -> np.ndarray:
    """The samples that give the first noise estimate, out of audio without digital silence.

    As in Loizou's programs, these are the first samples. If those are much louder or softer than a quiet stretch of the
    same length, as with speech from the first sample or a fade-in, that stretch is taken instead.
    """
    hop = settings.hop
    length = max(round(settings.pause_seconds * RATE), 2 * hop)
    if len(sound) <= length:
        return np.resize(sound, length)
    powers = power(reference_stft(hop, np.hanning).transform(split_frames(sound, 2 * hop, hop))) + FLOOR
    bands = np.add.reduceat(powers, np.arange(_BANDS) * hop // _BANDS, axis=1)
    stretches = sliding_window_view(bands, length // hop - 1, axis=0).sum(axis=2)
    order = np.argsort(np.log(stretches).mean(axis=1), kind="stable")
    quiet = order[round(settings.quiet_share * (len(order) - 1))]
    opens_with_pause = abs(10 * np.log10((stretches[0] / stretches[quiet]).mean())) <= settings.pause_margin_db
    return sound[0 if opens_with_pause else quiet * hop :][:length]
