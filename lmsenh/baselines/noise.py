"""Where the baselines learn the noise: a pause for the first estimate, and the frames that may update it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from lmsenh.baselines.frames import Analysis, split
from lmsenh.baselines.settings import BaselineSettings
from lmsenh.dsp import RATE
from lmsenh.dsp.stft import power

FLOOR = 1e-12  # added to each power of audio whose peak is 1, since a band may be empty
_SILENT_RUN = RATE // 100 + 1  # samples; odd, so that the filters are centred
_BANDS = 16


def sounding(audio: np.ndarray) -> np.ndarray:
    """(samples,) -> false in digital silence: 10 ms or more of equal samples."""
    flat = ndimage.maximum_filter1d(audio, _SILENT_RUN) == ndimage.minimum_filter1d(audio, _SILENT_RUN)
    return ~ndimage.maximum_filter1d(flat, _SILENT_RUN)


def find_pause(sound: np.ndarray, settings: BaselineSettings) -> np.ndarray:
    """The samples that give the first noise estimate, out of audio without digital silence.

    The reference programs take the opening. So does this, unless the opening is much louder or softer than a quiet
    stretch of the same length, as with speech from the first sample or a fade-in. Then it takes that stretch.
    """
    hop = settings.hop
    length = max(round(settings.pause_seconds * RATE), 2 * hop)
    if len(sound) <= length:
        return np.resize(sound, length)
    powers = power(Analysis(np.hanning(2 * hop), 2 * hop).spectra(split(sound, hop))) + FLOOR
    bands = np.add.reduceat(powers, np.arange(_BANDS) * hop // _BANDS, axis=1)
    stretches = sliding_window_view(bands, length // hop - 1, axis=0).sum(axis=2)
    order = np.argsort(np.log(stretches).mean(axis=1), kind="stable")
    quiet = order[round(settings.quiet_share * (len(order) - 1))]
    opens_with_pause = abs(10 * np.log10((stretches[0] / stretches[quiet]).mean())) <= settings.pause_margin_db
    return sound[0 if opens_with_pause else quiet * hop :][:length]
