"""What one channel holds, judged on the bins that rise above its steady background."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from lmsenh.dsp.quick import quantile
from lmsenh.dsp.stft import Stft, power

FRAME_SECONDS = 0.128
HOP_SECONDS = FRAME_SECONDS / 2
BINS = 512  # up to 4 kHz
_BANDS = 16
_ACTIVE_RATIO = 30  # a bin counts in full from this many times its median power, which steady noise never reaches
_QUIET_QUANTILE = 0.2
_STEADY_RISE = 1.6  # the whitened power of steady noise stays under this many times that quantile of it
_AUDIBLE = 0.01  # of the power of a channel's loudest frame
_SHAPE_DEVIATION = 0.5  # of a band's log-power about a fixed spectrum: Gaussian noise has 0.3
_NOISE_FLATNESS = -1.0  # log(geometric / arithmetic mean) of a band's powers: Gaussian noise has -0.55
_TURN_FRAMES = 3
_OWN_RATIO = 30
_OWN_SHARE = 0.5


@dataclass(frozen=True)
class Activity:
    spectrum: np.ndarray  # (frames, BINS)
    active: np.ndarray  # the same, faded where it is not above the background
    rise: float  # the whitened power of the loudest frames against that of the quiet ones

    @classmethod
    def of(cls, channel: np.ndarray, rate: int) -> "Activity":
        hop = round(HOP_SECONDS * rate)
        centred = np.where(channel, channel - channel.mean(), 0)
        spectrum = Stft(2 * hop, hop, 2 * hop).analyse(centred)[:, :BINS]
        spectrum = np.pad(spectrum, [(0, 0), (0, BINS - spectrum.shape[1])])
        powers = power(spectrum)
        sounding = powers[powers.any(axis=1)] if powers.any() else powers
        floors = quantile(sounding, [_QUIET_QUANTILE, 0.5]) + np.float32(1e-7 * powers.mean() + 1e-30)
        whitened = uniform_filter1d((sounding / floors[0]).mean(axis=1, dtype=float), 2)
        rise = whitened.max() / (quantile(whitened, _QUIET_QUANTILE) + 1e-30)
        activity = np.clip(powers / floors[1] / _ACTIVE_RATIO, 0.01, 1)
        return cls(spectrum, spectrum * (activity * activity * activity), float(rise))

    @cached_property
    def level(self) -> float:
        """The power of the active bins."""
        return float(power(self.active).sum(dtype=float))

    @cached_property
    def log_bands(self) -> np.ndarray:
        """(frames, bands): log-powers, down to 60 dB below their mean."""
        bands = power(self.spectrum).reshape(len(self.spectrum), _BANDS, -1).mean(axis=2, dtype=float)
        return np.log(bands + 1e-6 * bands.mean() + 1e-60)

    @cached_property
    def _cells(self) -> np.ndarray:
        """(frames, cells): powers up to 2 kHz, which a head between two ears hardly shades, in cells of 31 Hz."""
        powers = power(self.spectrum[:, 12:268])
        return powers[:, ::4] + powers[:, 1::4] + powers[:, 2::4] + powers[:, 3::4] + np.float32(1e-30)

    @cached_property
    def _audible(self) -> np.ndarray:
        powers = self._cells.sum(axis=1)
        return powers > _AUDIBLE * powers.max()

    def may_be_speech(self, frames: np.ndarray | bool = True) -> bool:
        """Whether the frames that are audible have harmonics or a changing spectrum, unlike hiss and crackle."""
        chosen = self._audible & frames
        if np.count_nonzero(chosen) < _TURN_FRAMES:
            return False
        bands = self.log_bands[chosen]
        change = (bands - np.median(bands, axis=1, keepdims=True)).std(axis=0).max()
        bins = np.log(power(self.spectrum[chosen]) + np.float32(1e-30)).reshape(*bands.shape, -1)
        flatness = (bins.mean(axis=2) - bands)[:, : _BANDS // 2].mean(axis=0)
        return bool(change > _SHAPE_DEVIATION or np.median(flatness) < _NOISE_FLATNESS)

    def has_own_talker(self, other: "Activity") -> bool:
        """Whether this channel may hold speech that the other hears far more weakly than their gains explain."""
        own, others = self._cells, other._cells
        gain = max(1.0, float(quantile((own.sum(axis=1) / others.sum(axis=1))[other._audible], _QUIET_QUANTILE)))
        amplitudes = np.sqrt(own)
        shares = (amplitudes * (own > _OWN_RATIO * gain * others)).sum(axis=1) / amplitudes.sum(axis=1)
        turns = self._audible & (shares > _OWN_SHARE)
        return bool(turns.any()) and self.may_be_speech(turns)


def live_channels(activities: list[Activity]) -> list[int]:
    """Those that are neither silent, nor steady noise beside a channel that is not."""
    least = _STEADY_RISE if max(each.rise for each in activities) > 2 * _STEADY_RISE else 0
    return [index for index, each in enumerate(activities) if each.rise >= least and each.level]
