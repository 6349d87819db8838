"""Enhancing the turns of a meeting in their context, for a recording of any length and in bounded memory.

The recording is covered by windows on a fixed grid, so a turn's result does not depend on which others are wanted. A
turn is cut into chunks as any audio is, and each chunk is enhanced in the window whose middle part holds its centre.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import MIN_REFERENCE_SHARE, Array, Channels, synchronise
from lmsenh.dsp.channels.downmix import Downmix
from lmsenh.dsp.samples import prepare
from lmsenh.dsp.transfer import transfer
from lmsenh.method import Enhanced, Method, Turn, TurnEnhancer, chunks
from lmsenh.method.chunks import SideOutputs
from lmsenh.method.settings import Strength

CONTEXT = chunks.LONGEST // 2  # seconds that a window holds at least on either side of a chunk's centre
STEP = 60  # seconds from one window to the next
_LENGTH = STEP + 2 * CONTEXT
_SHORTEST_LAST = 3 * CONTEXT  # a shorter last window is part of the one before
_LEVEL_FRAME = RATE // 10  # samples over which the microphones' levels are compared
_PAUSE_QUANTILE = 0.1  # of those levels
_OVERLAP_WEIGHT = 0.01  # in that power, of a frame in which others speak too

Read = Callable[[float, float], Iterable[np.ndarray]]
"""A start and an end in seconds -> that part of the recording, in (rate, channels) blocks."""


def _window_number(seconds: float) -> int:
    """The number of the window for a chunk with this centre, ignoring the recording's end."""
    return max(int((seconds - CONTEXT) // STEP), 0)


def turn_order(turn: Turn) -> tuple[int, str]:
    """A sort key: the window that a turn starts in, then its speaker. Neighbours then mostly share their analysis."""
    return _window_number(turn.start + min(turn.end - turn.start, chunks.LONGEST) / 2), turn.speaker


def reach(turn: Turn) -> tuple[float, float]:
    """The interval in seconds in which other turns can affect this one."""
    return STEP * (_window_number(turn.start) - 1), STEP * (_window_number(turn.end) + 1) + _SHORTEST_LAST


@dataclass
class Meeting:
    """One recording of `seconds`. It keeps its last window, so turns are quickest in the order of `turn_order`."""

    method: Method
    read: Read
    rate: int
    seconds: float
    _window: "_Window | None" = field(default=None, init=False)

    def enhance(
        self,
        turn: Turn,
        seconds: Iterable[np.ndarray],
        turns: Sequence[Turn],
        side_outputs: SideOutputs | None = None,
        keep_channels: bool = False,
    ) -> Iterator[np.ndarray]:
        """As `chunks.enhance_stream`, for one of the `turns`. Those beyond its `reach` may be left out."""
        rate, cross_fade = self.rate, chunks.CrossFade(self.rate)
        if not self.method.uses_diarisation:
            yield from chunks.enhance_stream(self.method, seconds, rate, turn.speaker, side_outputs, keep_channels)
            return
        for start, blocks, span, is_last in chunks.cut_chunks(seconds):
            recorded, first = np.concatenate(blocks[span]), round(turn.start * rate) + start * rate
            window = self._window_at((first + len(recorded) / 2) / rate, turns)
            made, source = window.enhance(turn, first, len(recorded))
            audio, result = made.finished(source, rate)
            if keep_channels and recorded.shape[1] > 1:
                audio = transfer(recorded - recorded.mean(axis=0), source - source.mean(), audio[:, 0], rate)
            if side_outputs:
                side_outputs.add(result, start, is_last)
            yield cross_fade.joined(audio, is_last)[:, slice(None) if keep_channels else 0]

    def _window_at(self, centre: float, turns: Sequence[Turn]) -> "_Window":
        last = max(int((self.seconds - _SHORTEST_LAST) // STEP), 0)
        start = STEP * min(_window_number(centre), last)
        end = self.seconds if start == STEP * last else start + _LENGTH
        if not self._window or self._window.start != start:
            self._window = None  # frees it before the next is read
            inside = [turn for turn in turns if turn.end > start and turn.start < end]
            self._window = _Window(self.method, np.concatenate(list(self.read(start, end))), self.rate, start, inside)
        return self._window


@dataclass(frozen=True, eq=False)
class _Microphones:
    """One choice of channels for a window."""

    reference: Downmix  # the channel whose speech the output estimates
    array: Array | None = None

    @classmethod
    def choices(cls, channels: Channels) -> Iterator["_Microphones"]:
        """Each group of channels, and an array with each of its microphones as the reference, from the best on."""
        for group in channels.groups:
            if array := channels.array(group):
                for index in array.working_channels[: None if channels.reference is None else 1]:
                    yield cls(Downmix.of_channel(index, channels.audio.shape[1]), _with_reference(array, index))
            else:
                yield cls(channels.downmix(group))

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        return self.array(audio) if self.array else self.reference(audio)[:, None]


def _with_reference(array: Array, reference: int) -> Array:
    delays = dict(zip(array.working_channels, array.delays, strict=True))
    order = sorted(delays, key=lambda index: index != reference)
    return Array(tuple(order), tuple(delays[index] - delays[reference] for index in order))


class _Window:
    """(samples, channels) of a recording from the second `start` on, and the turns that reach into it."""

    def __init__(self, method: Method, recorded: np.ndarray, rate: int, start: int, turns: Sequence[Turn]) -> None:
        self.method, self.rate, self.start = method, rate, start
        reference = chunks.chosen_reference(method, recorded.shape[1])
        channels = Channels(prepare([recorded], rate), RATE, reference, one_room=True)
        self.recorded = synchronise(recorded, channels.clocks, rate) if channels.clocks else recorded
        channels = channels.synchronised()
        self.audio, self.choices = channels.audio, list(_Microphones.choices(channels))
        self.levels = np.array([_levels(choice.reference(self.audio)) for choice in self.choices])
        self.turns = {turn: Turn(turn.speaker, turn.start - start, turn.end - start) for turn in sorted(turns)}
        self._fitted: tuple[_Microphones, TurnEnhancer] | None = None

    def enhance(self, turn: Turn, first: int, samples: int) -> tuple["_Precomputed", np.ndarray]:
        """Enhance `samples` of a turn from the recording's sample `first`. Also returns the reference channel's
        input.
        """
        first -= self.start * self.rate
        length = -(-samples * RATE // self.rate)
        start = min(round(first * RATE / self.rate), len(self.audio) - length)
        span = slice(start, start + length)
        microphones = self._nearest(span)
        if not self._fitted or self._fitted[0] is not microphones:
            self._fitted = None
            self._fitted = microphones, self.method.fit_meeting(microphones(self.audio), [*self.turns.values()])
        result = self._fitted[1](self.turns[turn], span)
        strength = chunks.strength_for(self.method, [microphones.array])
        source = microphones.reference(self.recorded[first : first + samples], self.rate)
        return _Precomputed(self.method, result, strength), source

    def _nearest(self, span: slice) -> _Microphones:
        """The first choice whose speech power is within 10 dB of the best, measured where nobody else speaks."""
        frames = np.arange(span.start // _LEVEL_FRAME, (span.stop - 1) // _LEVEL_FRAME + 1)
        seconds = (frames + 0.5) * _LEVEL_FRAME / RATE
        voices = sum((turn.start <= seconds) & (seconds < turn.end) for turn in self.turns.values())
        powers = self.levels[:, frames] @ np.where(voices > 1, _OVERLAP_WEIGHT, 1)
        return self.choices[np.argmax(powers >= MIN_REFERENCE_SHARE * powers.max())]


def _levels(audio: np.ndarray) -> np.ndarray:
    """(frames,): the power above that of the pauses."""
    powers = np.add.reduceat(np.square(audio, dtype=float), np.arange(0, len(audio), _LEVEL_FRAME))
    return np.maximum(powers - np.quantile(powers, _PAUSE_QUANTILE), 0)


class _Precomputed(Method):
    """Returns a precomputed result, so that `enhance_stream` resamples it and applies the strength."""

    def __init__(self, method: Method, result: Enhanced, strength: float) -> None:
        self.method, self.result, self.settings = method, result, Strength(strength)

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        return self.result

    def plain_features(self, audio: np.ndarray) -> np.ndarray:
        return self.method.plain_features(audio)

    def finished(self, source: np.ndarray, rate: int) -> tuple[np.ndarray, Enhanced]:
        """The (samples, 1) output for the reference channel's (samples,), and the result with its features."""
        found = SideOutputs()
        [audio] = chunks.enhance_stream(self, [source[:, None]], rate, None, found, keep_channels=True)
        features, deltas = (found.features[name][0] if name in found.features else None for name in ("feats", "deltas"))
        return audio, replace(self.result, features=features, deltas=deltas)
