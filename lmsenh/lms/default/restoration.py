"""Giving the audio back what the channel took: weakened bands are raised, and lost ones are filled.

Both are large gains on bands that hold little. A cut, a splice or a tick spreads power over all bands, and would come
out as a loud click. So no band is raised far above the matches' estimate, and nothing is restored beside a known cut.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from lmsenh.dsp.filters import blurred
from lmsenh.dsp.stft import Stft
from lmsenh.lms.default.settings import OutputSettings
from lmsenh.lms.default.sparing import ramp

_SILENT_SAMPLES = 32  # so many zeros in a row are digital silence


def lost_share(loss: np.ndarray, settings: OutputSettings) -> np.ndarray:
    """(bands,) from 0 for a band that is heard to 1 for one that only the matches can supply."""
    return ramp(loss, settings.lost_threshold, settings.lost_range)


def restoring_gains(
    left: np.ndarray,
    wanted: np.ndarray,
    ceiling: np.ndarray,
    loss: np.ndarray,
    spread: np.ndarray,
    settings: OutputSettings,
) -> np.ndarray:
    """(frames, bins) log gains on the power that is `left` after the filter, for a channel's `loss` (bands,).

    A band gets back a share of its loss. As far as it is lost, it then rises to the `wanted` log power: what is left
    may be no more than noise, which serves as the excitation. Neither takes it above the `ceiling`.
    """
    raised = np.clip(loss - settings.raise_threshold, 0, settings.raise_range) * settings.raise_share @ spread
    lost, widths = lost_share(loss, settings) @ spread, (settings.fill_frames, settings.fill_bins)
    gains = np.broadcast_to(raised, left.shape)
    envelope = np.log(blurred(left * np.exp(raised), widths, 2.5))
    if settings.fill and lost.any():
        gains = gains + lost * np.maximum(np.minimum(wanted, ceiling) - envelope, 0)
    return np.maximum(gains - np.maximum(envelope - ceiling, 0), 0)


def digital_silence(samples: np.ndarray) -> np.ndarray:
    """Which samples lie in a run of zeros."""
    return maximum_filter1d(~maximum_filter1d(samples != 0, _SILENT_SAMPLES + 1), _SILENT_SAMPLES + 1)


def uncut_frames(silent: np.ndarray, stft: Stft) -> np.ndarray:
    """(frames,) 1 for a frame that lies wholly inside the signal and holds no digital silence, and else 0."""
    return stft.frames(~silent).min(axis=1)
