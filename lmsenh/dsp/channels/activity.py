"""VAD for one channel, from the bins that rise above its stationary noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp.quick import quantile
from lmsenh.dsp.running import opening
from lmsenh.dsp.stft import Stft, power

FRAME_SECONDS = 0.128
HOP_SECONDS = FRAME_SECONDS / 2
BINS = 512  # up to 4 kHz
_CELL_BINS = slice(12, 268)
_BANDS = 16
_ACTIVE_RATIO = 30  # a bin counts in full from this many times its median power, which steady noise never reaches
_QUIET_QUANTILE = 0.2
_STEADY_RISE = 1.6  # the whitened power of steady noise stays under this many times that quantile of it
_AUDIBLE, _LOUD_QUANTILE = 0.01, 0.95  # a frame is audible from this share of that quantile of the frames' powers
_SHAPE_DEVIATION = 0.5  # of a band's log-power about a fixed spectrum: Gaussian noise has 0.3
_NOISE_FLATNESS = -1.0  # log(geometric / arithmetic mean) of a band's powers: Gaussian noise has -0.55
_MIN_SPEECH_FRAMES = 3
_OWN_SPEAKER_RATIO = 8  # 9 dB. Microphones 2 m apart in a room differ by up to 5 dB in this way, and two ears by 8
_MIN_COHERENCE = 0.2  # squared: a speaker across a room gives 0.3 to 0.7, and one who is absent next to 0
_DECAY = 0.3  # the power that is left after one hop, at a reverberation time of 0.7 s


@dataclass(frozen=True)
class Activity:
    spectrum: np.ndarray  # (frames, BINS)
    active: np.ndarray  # the spectrum, attenuated in bins that do not rise above the stationary noise
    rise: float  # the ratio of the whitened power in the loudest frames to that in the quiet ones

    @classmethod
    def of(cls, channel: np.ndarray, rate: int) -> "Activity":
        hop = round(HOP_SECONDS * rate)
        analysed = Stft(2 * hop, hop, 2 * hop).analyse((channel - channel.mean()) * (channel != 0))[:, :BINS]
        spectrum = np.zeros((len(analysed), BINS), analysed.dtype)
        spectrum[:, : analysed.shape[1]] = analysed
        powers = power(spectrum)
        is_sounding = powers.max(axis=1) > 0
        sounding = powers[is_sounding] if is_sounding.any() else powers
        floors = quantile(sounding, [_QUIET_QUANTILE, 0.5]) + np.float32(1e-7 * powers.mean() + 1e-30)
        whitened = (sounding / floors[0]).mean(axis=1, dtype=float)
        whitened[1:] = (whitened[1:] + whitened[:-1]) / 2
        rise = whitened.max() / (quantile(whitened, _QUIET_QUANTILE) + 1e-30)
        activity = np.clip(powers / floors[1] / _ACTIVE_RATIO, 0.01, 1)
        return cls(spectrum, spectrum * (activity * activity * activity), float(rise))

    @cached_property
    def level(self) -> float:
        """The power of the active bins."""
        return float(power(self.active).sum(dtype=float))

    @cached_property
    def cells(self) -> np.ndarray:
        return _cells(self.spectrum[:, _CELL_BINS])

    @cached_property
    def _audible(self) -> np.ndarray:
        powers = self.cells.sum(axis=1)
        return powers >= _AUDIBLE * quantile(powers, _LOUD_QUANTILE)

    def _cell_weights(self, other: "Activity") -> np.ndarray:
        """Each cell's share of the amplitude that the other channel does not predict, faded near the background."""
        own, given = self.spectrum[:, _CELL_BINS], other.spectrum[:, _CELL_BINS]
        gains = (own * given.conj()).sum(axis=0) / (power(given).sum(axis=0) + np.float32(1e-30))
        cells = _cells(own - gains * given)
        activity = np.minimum(cells / (_ACTIVE_RATIO * quantile(cells, 0.5) + 1e-7 * self.cells.mean()), 1)
        weights = np.sqrt(cells) * activity ** (2 / 3)
        return weights / (weights.sum(axis=1, keepdims=True) + 1e-30)

    def may_be_speech(self, frames: np.ndarray | bool = True) -> bool:
        """Whether the frames that are audible have harmonics or a changing spectrum, unlike hiss and crackle."""
        chosen = self._audible & frames
        if np.count_nonzero(chosen) < _MIN_SPEECH_FRAMES:
            return False
        powers = power(self.spectrum[chosen]).reshape(-1, _BANDS, BINS // _BANDS)
        powers += np.float32(1e-6 * powers.mean() + 1e-30)
        bands = np.log(powers.mean(axis=2))
        change = (bands - np.median(bands, axis=1, keepdims=True)).std(axis=0).max()
        flatness = (np.log(powers).mean(axis=2) - bands)[:, : _BANDS // 2].mean(axis=0)
        return bool(change > _SHAPE_DEVIATION or np.median(flatness) < _NOISE_FLATNESS)

    def has_own_speaker(self, other: "Activity") -> bool:
        """Whether this channel may hold speech that is far weaker in the other than their relative gain explains.

        Speech that exceeds only a weak crosstalk from the other counts if the two channels are incoherent there.
        """
        gain, _ = self._shared_source(other)
        if not self._dominates(other, gain):
            return False
        return gain >= 1 or self._dominates(other, 1) or not self.is_coherent_with(other, gain)

    def shares_speech(self, other: "Activity") -> bool:
        """Whether the source of `_shared_source` may be speech."""
        is_active = 2 * power(other.active).sum(axis=1) > power(other.spectrum).sum(axis=1)
        return other.may_be_speech(self._shared_source(other)[1] & is_active)

    def is_far_below(self, other: "Activity") -> bool:
        """Whether the source of `_shared_source` is over 9 dB weaker in this channel than in the other."""
        return _OWN_SPEAKER_RATIO * self._shared_source(other)[0] < 1

    def _shared_source(self, other: "Activity") -> tuple[float, np.ndarray]:
        """For the source that is relatively loudest in the other channel: its power gain here, and its solo frames."""
        ratios = self.cells.sum(axis=1) / other.cells.sum(axis=1)
        gain = float(quantile(ratios[other._audible], _QUIET_QUANTILE))
        return gain, ratios <= gain

    def _dominates(self, other: "Activity", gain: float) -> bool:
        """Whether, for a run of frames, most of the weight is in cells far above `gain` times the other's power."""
        reverberant = other.cells.copy()
        for lag in (1, 2):
            np.maximum(reverberant[lag:], _DECAY**lag * other.cells[:-lag], out=reverberant[lag:])
        shares = (self._cell_weights(other) * (self.cells > _OWN_SPEAKER_RATIO * np.float64(gain) * reverberant)).sum(
            axis=1
        )
        return self.may_be_speech(opening(np.pad(self._audible & (shares > 0.5), 1), _MIN_SPEECH_FRAMES)[1:-1])

    def is_coherent_with(self, other: "Activity", gain: float = 1) -> bool:
        """Whether the other is coherent with this channel in the active bins far above `gain` times its power."""
        weights = np.abs(self.active) / (np.abs(self.spectrum) + np.float32(1e-30))
        weights *= power(self.spectrum) > _OWN_SPEAKER_RATIO * gain * power(other.spectrum)
        cross = self.spectrum * other.spectrum.conj()
        sums, bias = (cross * (weights / (np.abs(cross) + np.float32(1e-30)))).sum(axis=0), (weights**2).sum()
        return bool(power(sums).sum() - bias > _MIN_COHERENCE * ((weights.sum(axis=0) ** 2).sum() - bias))


def _cells(spectrum: np.ndarray) -> np.ndarray:
    """(frames, cells): powers in cells of 16 Hz, up to 2 kHz, below which a head casts little shadow."""
    powers = power(spectrum)
    return powers[:, ::2] + powers[:, 1::2] + np.float32(1e-30)


def live_channels(activities: list[Activity]) -> list[int]:
    """The channels that are not silent. One with only stationary noise is left out if another holds more."""
    least = _STEADY_RISE if max(each.rise for each in activities) > 2 * _STEADY_RISE else 0
    return [index for index, each in enumerate(activities) if each.rise >= least and each.level]
