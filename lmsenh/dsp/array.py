"""Which of a recording's channels are the sound microphones of one array, and which of those is the reference."""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import LEADING_SHARE, UNRELATED, active_spectrum, advanced, alignment, are_live
from lmsenh.dsp.quick import quantile
from lmsenh.dsp.stft import power

_FRAME = RATE // 16  # samples over which levels are compared
_LEAST_FRAMES = 3  # that make a talker's turn or a dropout
_AUDIBLE = 0.01  # of the power of a channel's loudest frame
_OWN_TALKER = 10  # a side of a call has this many times the power of the other in its talker's turns
_LEAST_SQUARED_COHERENCE = 0.06  # microphones metres apart in a reverberant room have more
_DROPPED, _KEPT = 0.003, 0.03  # a channel's power against the loudest channel's, in a dropout and outside one
_BELOW_FLOOR = 0.1  # a dropout's power against that of the channel's pauses
_FLAT_TOP, _FLAT_TOP_MARGIN = 0.92, 0.1  # of a clipped channel, and above that of the least clipped
_COPY = 0.9999  # correlation
_LEAST_DELAY = 0.004  # seconds: a beamformer copes with less by itself
_KEPT_REFERENCE_SHARE = 0.01  # of the loudest channel's power


@dataclass(frozen=True)
class Array:
    channels: tuple[int, ...]  # the sound ones, each signal once, with the reference first
    delays: tuple[float, ...] = (0.0,)  # seconds behind the reference

    @classmethod
    def find(cls, audio: np.ndarray, reference: int | None = None, earlier: int | None = None) -> "Array | None":
        """The array in (samples, channels) audio at RATE: most of the live channels, if they hear the same sources.

        There is none in copies of one signal, or in the two sides of a call. Without a `reference`, that is the first
        sound channel within 10 dB of the loudest, or the `earlier` one for as long as it is sound. A `reference`
        that is in no array is returned alone.
        """
        alone = None if reference is None else cls((reference,))
        peaks = np.array([np.abs(channel).max() for channel in audio.T])
        if np.count_nonzero(peaks) < 2 or len(audio) < 2 * _LEAST_FRAMES * _FRAME:
            return alone
        heard = _Channels(np.ascontiguousarray(audio.T) / peaks.max())
        live = heard.live()
        if reference is not None and reference not in live:
            return alone
        sound = heard.sound(live)
        order = heard.in_order(sound, earlier) + [index for index in live if index not in sound]
        distinct = heard.without_copies(order if reference is None else [reference, *order])
        for first in distinct[: (len(distinct) + 1) // 2 if reference is None else 1]:
            delays = {index: heard.delay(index, first) for index in distinct if index != first}
            related = {index: delay for index, delay in sorted(delays.items()) if delay is not None}
            if related and (reference is not None or 2 * (1 + len(related)) > len(distinct)):
                related = {index: delay for index, delay in related.items() if index in sound}
                return cls((first, *related), (0.0, *related.values()))
        return alone

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        """(samples, microphones): the array's channels of audio at RATE, without any long delays."""
        shifts = (delay if abs(delay) > _LEAST_DELAY else 0 for delay in self.delays)
        return np.stack([advanced(audio[:, i], shift, RATE) for i, shift in zip(self.channels, shifts, strict=True)], 1)


class _Channels:
    """What is measured of (channels, samples) audio. Channels are named by their indices."""

    def __init__(self, audio: np.ndarray) -> None:
        self.audio = audio
        halved = audio[:, :-1:2] + audio[:, 1::2]  # the lower half of the band tells as much
        self.spectra, self.rises = zip(*(active_spectrum(channel, RATE // 2) for channel in halved), strict=True)
        self.slopes = np.diff(audio)  # rumble is left out
        self.powers = _frame_powers(self.slopes)
        self.loudness = _frame_powers(audio)  # mostly of low frequencies, which a head between two ears does not shade

    def live(self) -> list[int]:
        return np.flatnonzero(are_live(np.array(self.rises), self.powers.max(axis=1))).tolist()

    def sound(self, live: list[int]) -> list[int]:
        """Those that neither clip nor drop out, unless all do."""
        tops = [self._flatness(index) for index in live]
        limit, loudest = max(_FLAT_TOP, min(tops, default=0) + _FLAT_TOP_MARGIN), self.powers[live].max(0, initial=0)
        return [i for i, top in zip(live, tops, strict=True) if top < limit and not self._drops(i, loudest)] or live

    def _flatness(self, index: int) -> float:
        """Near 1 if three samples in a thousand lie at the peak, even after resampling."""
        high, highest = quantile(np.abs(self.audio[index, ::3]), [0.997, 0.9997])
        return float(high / highest) if highest else 0.0

    def _drops(self, index: int, loudest: np.ndarray) -> bool:
        own = self.powers[index]
        kept = own[own > _KEPT * loudest]
        floor = np.quantile(kept, 0.2) if len(kept) else 0
        return int(np.count_nonzero((own < _DROPPED * loudest) & (own <= _BELOW_FLOOR * floor))) >= _LEAST_FRAMES

    def in_order(self, sound: list[int], earlier: int | None) -> list[int]:
        """From the best reference to the worst."""
        levels = {index: power(self.spectra[index]).sum() for index in sound}
        loudest = max(levels.values(), default=0)
        kept = earlier if earlier in levels and levels[earlier] > _KEPT_REFERENCE_SHARE * loudest else None
        return sorted(sound, key=lambda index: (index != kept, levels[index] < LEADING_SHARE * loudest))

    def without_copies(self, order: list[int]) -> list[int]:
        """The first of each signal, at whatever level and polarity."""
        products = (self.slopes @ self.slopes.T).astype(float)
        scales = np.sqrt(np.diag(products))
        is_copy = np.abs(products) > _COPY * np.outer(scales, scales)
        order = list(dict.fromkeys(order))
        return [index for place, index in enumerate(order) if not is_copy[index, order[:place]].any()]

    def delay(self, index: int, reference: int) -> float | None:
        """In seconds, or None if the two do not hear the same sources."""
        if self._has_own_talker(index, reference) and self._has_own_talker(reference, index):
            return None
        one, two = self.spectra[index], self.spectra[reference]
        delay, _, peak = alignment(one, two)
        return float(delay) if peak > UNRELATED or _squared_coherence(one, two) > _LEAST_SQUARED_COHERENCE else None

    def _has_own_talker(self, index: int, other: int) -> bool:
        own = self.loudness[index]
        turns = (own > _AUDIBLE * own.max()) & (own > _OWN_TALKER * self.loudness[other])
        return int(np.count_nonzero(turns)) >= _LEAST_FRAMES


def _frame_powers(audio: np.ndarray) -> np.ndarray:
    frames = audio[:, : audio.shape[1] // _FRAME * _FRAME].reshape(len(audio), -1, _FRAME)
    return np.einsum("cts,cts->ct", frames, frames).astype(float)


def _squared_coherence(one: np.ndarray, two: np.ndarray) -> float:
    """Of two (frames, bins) spectra, over all bins and without its bias. It needs no common direct path."""
    cross = one * two.conj()
    shared = power((cross / (np.sqrt(np.abs(cross)) + np.float32(1e-30))).sum(axis=0, dtype=complex)).sum()
    possible = np.abs(one).sum(axis=0, dtype=float) @ np.abs(two).sum(axis=0, dtype=float)
    return float((shared - np.abs(cross).sum(dtype=float)) / (possible + 1e-60))
