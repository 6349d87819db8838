"""Restoring the bands that the channel attenuated: weakened bands are raised, and lost ones are filled.

Both are large gains on bands that hold little. A cut, a splice or a tick spreads power over all bands, and would come
out as a loud click. So no band is raised far above the matches' estimate, and nothing is restored beside a known cut.
"""

import numpy as np

from lmsenh.dsp.filters import gaussian_smoothed
from lmsenh.dsp.quick import ramp
from lmsenh.dsp.stft import Stft
from lmsenh.lms.default.settings import DefaultSettings

MIN_LOSS = 2.0
"""Nats. A smaller attenuation of a band is taken for the speaker's timbre, and is not equalised."""

_MAX_RAISED = 6.0  # nats: the limit on the equalised loss beyond MIN_LOSS, since the noise is raised too
_LOST, _LOST_RANGE = 4.0, 3.0  # nats of loss: the start and the width of the ramp in `lost_share`
_ENVELOPE_WIDTHS = 1.0, 3.0  # frames and bins over which the power that is left is measured


def lost_share(loss: np.ndarray) -> np.ndarray:
    """(bands,) from 0 for a band that the channel passes to 1 for one that only the matches can supply."""
    return ramp(loss, _LOST, _LOST_RANGE)


def restoring_gains(
    left: np.ndarray,
    wanted: np.ndarray,
    ceiling: np.ndarray,
    loss: np.ndarray,
    spread: np.ndarray,
    settings: DefaultSettings,
) -> np.ndarray:
    """(frames, bins) log gains on the power that is `left` after the filter, for a channel's `loss` (bands,).

    A band gets back a share of its loss. As far as it is lost, it then rises to the `wanted` log power: what is left
    may be no more than noise, which serves as the excitation. Neither takes it above the `ceiling`.
    """
    raised = np.clip(loss - MIN_LOSS, 0, _MAX_RAISED) * settings.raise_share @ spread
    lost, widths = lost_share(loss) @ spread, _ENVELOPE_WIDTHS
    gains = np.broadcast_to(raised, left.shape)
    envelope = np.log(gaussian_smoothed(left * np.exp(raised), widths, 2.5))
    if settings.fill and lost.any():
        gains = gains + lost * np.maximum(np.minimum(wanted, ceiling) - envelope, 0)
    return np.maximum(gains - np.maximum(envelope - ceiling, 0), 0)


def uncut_frames(silent: np.ndarray, stft: Stft) -> np.ndarray:
    """(frames,) 1 for a frame that lies wholly inside the signal and holds no digital silence, and else 0."""
    return stft.frames(~silent).min(axis=1)
