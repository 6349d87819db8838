"""The noise that is left in a beamformer's output, from the sound that reaches the array from other places."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lmsenh.dsp import RATE
from lmsenh.dsp.filters import blurred
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.array.settings import ArraySettings


def located_noise(
    elsewhere: np.ndarray, benefit: float, settings: ArraySettings, stft: Stft, speech: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """The search's `noise`, moved towards the power of `elsewhere`, which follows every event and all reverberation.

    Powers are (frames, bins) densities of `stft`. Where the microphones cannot tell places apart, `elsewhere` rises
    with the `speech`, and is not used.
    """
    located = sum(power(stft.analyse(channel)) for channel in elsewhere.T) / np.square(stft.window).sum()
    located = blurred(located, [settings.elsewhere_width] * 2)
    weights, width = speech / (speech + noise), settings.leak_hertz * stft.size / RATE
    excess, total = (gaussian_filter1d((weights * each).sum(axis=0), width) for each in (located - noise, speech))
    trust = benefit * np.clip(2 * (1 - excess / total / settings.leak_limit), 0, 1)
    return noise + settings.elsewhere_share * trust * (settings.elsewhere_scale * located - noise)
