"""Running a method on audio of any length, rate and number of channels, in overlapping chunks and bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.channels import Array, Channels, synchronise
from lmsenh.dsp.channels.clock import Clock, overlap
from lmsenh.dsp.channels.downmix import USUAL_MEAN_LOSS, Downmix
from lmsenh.dsp.samples import centre, prepare, resample
from lmsenh.dsp.transfer import transfer
from lmsenh.errors import InputError
from lmsenh.method import Enhanced, Method, NoSettings
from lmsenh.method.settings import Strength

# Whole seconds, so that a chunk starts on a sample at every rate, and on one of Kaldi's frames.
LONGEST = 30
LENGTH = 24  # of every chunk but the last, which therefore lasts at least LONGEST - LENGTH + OVERLAP
OVERLAP = 2
_CONTEXT = LONGEST - LENGTH  # on either side of a chunk, from which another recorder's audio is taken
_FRAMES_A_SECOND = 100
_EDGE_FADE = 0.05  # seconds
# All channels share one gain if their coherence is at least this, and their delays in seconds are at most this.
_SHARED_GAIN_COHERENCE, _SHARED_GAIN_DELAY = 0.25, 0.002


@dataclass
class SideOutputs:
    """The chunks' outputs other than audio."""

    features: dict[str, list[np.ndarray]] = field(default_factory=dict)  # "feats" and "deltas", in parts to be joined
    details: list[tuple[int, dict[str, Any]]] = field(default_factory=list)  # each chunk's start in seconds

    def add(self, result: Enhanced, start: int, is_last: bool) -> None:
        """Features change from one chunk to the next in the middle of their overlap."""
        middle = OVERLAP * _FRAMES_A_SECOND // 2
        kept = slice(middle if start else 0, None if is_last else LENGTH * _FRAMES_A_SECOND - middle)
        for name, frames in (("feats", result.features), ("deltas", result.deltas)):
            if frames is not None:
                self.features.setdefault(name, []).append(frames[kept].astype(np.float32))
        self.details.append((start, result.details))


def keeps_channels(output_channels: str | None, default: bool) -> bool:
    """Whether a choice of "same", "one" or None gives an output with the input's channels."""
    if output_channels not in (None, "same", "one"):
        raise InputError(f"the output's channels are `same` or `one`, not `{output_channels}`")
    return output_channels == "same" if output_channels else default


def enhance_stream(
    method: Method,
    seconds: Iterable[np.ndarray],
    rate: int,
    speaker: str | None,
    side_outputs: SideOutputs | None = None,
    keep_channels: bool = False,
) -> Iterator[np.ndarray]:
    """Enhance blocks of one second, (rate, channels), into blocks with the same total length.

    They are (samples,), or (samples, channels) with `keep_channels`.
    """
    cross_fade = CrossFade(rate)
    earlier: int | None = None
    clocks: dict[int, Clock] = {}
    for start, blocks, span, is_last in cut_chunks(seconds):
        reference = chosen_reference(method, blocks[0].shape[1])
        chunk = _Chunk(method, speaker, blocks, span, rate, start, keep_channels, reference, earlier, clocks)
        audio = chunk.output()
        clocks = {index: clock.after(LENGTH - OVERLAP) for index, clock in chunk.as_recorded.clocks.items()}
        earlier = next((array.working_channels[0] for array in chunk.arrays if array), earlier)
        if side_outputs:
            side_outputs.add(chunk.side_outputs(), start, is_last)
        yield cross_fade.joined(audio, is_last)[:, slice(None) if keep_channels else 0]


@dataclass
class CrossFade:
    """Cross-fades between the outputs of consecutive chunks."""

    rate: int
    _tail: np.ndarray | None = None

    def joined(self, audio: np.ndarray, is_last: bool) -> np.ndarray:
        """The part of a chunk's (samples, channels) output that is final."""
        fade = OVERLAP * self.rate
        if self._tail is not None:
            rise = np.sin(np.linspace(0, np.pi / 2, fade, dtype=np.float32))[:, None] ** 2
            audio[:fade] = self._tail + rise * (audio[:fade] - self._tail)
        self._tail = audio[-fade:]
        return audio if is_last else audio[:-fade]


def chosen_reference(method: Method, channels: int) -> int | None:
    """The index of the reference channel that the user chose, if any."""
    number = method.array_settings.reference_channel if method.array_settings else 0
    if number > channels:
        raise InputError(f"reference_channel={number}: the audio has only {channels} channel(s)")
    return number - 1 if number else None


def strength_for(method: Method, arrays: Iterable[Array | None]) -> float:
    """The method's `array_strength` if every group is an array of two or more microphones, and else its `strength`."""
    return method.array_strength if all(each and len(each.working_channels) > 1 for each in arrays) else method.strength


def at_strength(enhanced: np.ndarray, original: np.ndarray, strength: float) -> np.ndarray:
    """Interpolate from `original` at a strength of 0 to `enhanced` at 1."""
    return np.float32(strength) * enhanced + np.float32(1 - strength) * original


def unprocessed_stream(seconds: Iterable[np.ndarray], rate: int, keep_channels: bool = False) -> Iterator[np.ndarray]:
    """What `enhance_stream` gives at a strength of 0, to mix with audio that is already enhanced."""
    return enhance_stream(_Passthrough({}, {}, NoSettings(), Strength(0.0)), seconds, rate, None, None, keep_channels)


class _Passthrough(Method):
    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        return Enhanced(audio[:, 0])


@dataclass(frozen=True)
class _Chunk:
    method: Method
    speaker: str | None
    context: list[np.ndarray]  # blocks of a second
    span: slice  # of the chunk in them
    rate: int
    start: int  # seconds
    keep_channels: bool
    reference: int | None = None  # the reference channel that the user chose
    earlier: int | None = None  # the reference channel of the previous chunk
    earlier_clocks: dict[int, Clock] = field(default_factory=dict)

    @cached_property
    def as_recorded(self) -> Channels:
        audio = prepare(self.context[self.span], self.rate)
        return Channels(audio, RATE, self.reference, self.earlier, earlier_clocks=self.earlier_clocks)

    @cached_property
    def _shared(self) -> tuple[float, float]:
        """The interval in seconds in which every recorder has audio. A bound is infinite if almost nothing is
        missing.
        """
        clocks = self.as_recorded.clocks.values()
        end, known = (
            sum(map(len, self.context[self.span.start : stop])) / self.rate for stop in (self.span.stop, None)
        )
        first, last = overlap(clocks, -self.span.start, known)
        return first if first > _EDGE_FADE else -np.inf, last if last < end - _EDGE_FADE else np.inf

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        """The synchronised chunk, zeroed outside the shared interval: an array's microphones must not change."""
        blocks, clocks = self.context[self.span], self.as_recorded.clocks
        if not clocks:
            return blocks
        start, samples = self.span.start * self.rate, sum(map(len, blocks))
        audio = synchronise(np.concatenate(self.context), clocks, self.rate, start, samples)
        return [audio * (self._shared_weights(samples) > 0)]

    @cached_property
    def _channels(self) -> Channels:
        recorded = self.as_recorded
        return replace(recorded, audio=prepare(self._blocks, self.rate)) if recorded.clocks else recorded

    @cached_property
    def arrays(self) -> list[Array | None]:
        """Each group's array, or None if it has none or the method takes no arrays."""
        return [self._channels.array(group) if self.method.array_settings else None for group in self._channels.groups]

    @cached_property
    def _downmixes(self) -> list[Downmix]:
        """For each group, the downmix whose speech the method's output estimates."""
        channels, count = self._channels, self.context[0].shape[1]
        return [
            Downmix.of_channel(array.working_channels[0], count) if array else channels.downmixes[index]
            for index, array in enumerate(self.arrays)
        ]

    @cached_property
    def _results(self) -> list[Enhanced]:
        """Each group is enhanced by itself: in their sum, one speaker could be taken for another's noise."""
        results = [self._enhance(*each) for each in zip(self.arrays, self._downmixes, strict=True)]
        if not all(np.isfinite(result.audio).all() for result in results):
            raise FloatingPointError(f"the method gave samples that are not finite in the chunk at {self.start} s")
        return results

    def _enhance(self, array: Array | None, downmix: Downmix) -> Enhanced:
        channels, method = self._channels, self.method
        if array:
            return method.enhance(array(channels.audio), self.speaker)
        is_plain_mean = not self.keep_channels and downmix.weights.min() > 0 and downmix.mean_loss < USUAL_MEAN_LOSS
        takes_all = not method.array_settings and (is_plain_mean or method.beamforms(len(downmix.weights)))
        if takes_all and len(channels.groups) == 1:
            return method.enhance_channels(channels, self.speaker)
        return method.enhance(downmix(channels.audio)[:, None], self.speaker)

    @property
    def _strength(self) -> float:
        return strength_for(self.method, self.arrays)

    def _sum(self, signals: Iterable[np.ndarray]) -> np.ndarray:
        """The weighted sum of one signal for each group."""
        return reduce(np.add, map(np.multiply, self._channels.group_weights, signals))

    @cached_property
    def _edges(self) -> "_Chunk | None":
        """The chunk without the other recorders' channels, which is used outside the shared interval."""
        if np.isinf(self._shared).all():
            return None
        kept = [index for index in range(self.context[0].shape[1]) if index not in self.as_recorded.clocks]
        return self._of_channels(kept, None if self.reference is None else kept.index(self.reference))

    def _shared_weights(self, rows: int) -> np.ndarray:
        """(rows, 1) weights over the chunk: 0 outside the shared interval, rising to 1 just inside it."""
        times, (first, last) = np.linspace(0, len(self.as_recorded.audio) / RATE, rows)[:, None], self._shared
        return np.clip(np.minimum(times - first, last - times) / _EDGE_FADE, 0, 1).astype(np.float32)

    def _with_edges(self, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
        return outer + self._shared_weights(len(inner)) * (inner - outer)

    def side_outputs(self) -> Enhanced:
        """The first group's result, with the features of all groups at the method's strength."""
        result, strength = self._results[0], self._strength
        if result.features is None:
            return result
        features, deltas = result.features, result.deltas
        if len(self._results) > 1:
            features = self.method.plain_features(self._sum(each.audio for each in self._results))
            deltas = None if deltas is None else kaldi_mfcc.deltas(features)
        if strength != 1:
            plain = self.method.plain_features(self._sum(each(self._channels.audio) for each in self._downmixes))
            features = at_strength(features, plain, strength)
            deltas = None if deltas is None else at_strength(deltas, kaldi_mfcc.deltas(plain), strength)
        if self._edges and (outer := self._edges.side_outputs()).features is not None:
            features = self._with_edges(features, outer.features)
            deltas = None if deltas is None or outer.deltas is None else self._with_edges(deltas, outer.deltas)
        return replace(result, features=features, deltas=deltas)

    def output(self) -> np.ndarray:
        """(samples, channels) or (samples, 1), with the whole band, at the method's strength."""
        if self.keep_channels and not self._channels_share_gain():
            return np.hstack([self._of_channel(index).output() for index in range(self.context[0].shape[1])])
        if (strength := self._strength) == 1:
            audio = self._at_full_strength()
        else:
            original = self._centred() if self.keep_channels else self._sum(self._sources())[:, None]
            audio = at_strength(self._at_full_strength(), original, strength) if strength else original
        return self._with_edges(audio, self._edges.output()) if self._edges else audio

    def _at_full_strength(self) -> np.ndarray:
        if self.keep_channels and self.context[0].shape[1] > 1:
            return transfer(self._centred(), self._sources()[0], self._enhanced()[0], self.rate)
        if self.rate <= RATE:
            return self._sum(self._enhanced())[:, None]
        pairs = zip(self._sources(), self._enhanced(), strict=True)
        return self._sum(transfer(source[:, None], source, enhanced, self.rate) for source, enhanced in pairs)

    def _channels_share_gain(self) -> bool:
        channels, array = self._channels, self.arrays[0]
        is_faulty = array and len(array.working_channels) == 1 < channels.audio.shape[1]
        if is_faulty or self.as_recorded.clocks or len(channels.groups[0]) < channels.audio.shape[1]:
            return False
        whole = channels.downmixes[0]
        return whole.coherence >= _SHARED_GAIN_COHERENCE and np.ptp(whole.delays) <= _SHARED_GAIN_DELAY

    def _of_channel(self, index: int) -> "_Chunk":
        """The chunk that enhances one channel: as the reference channel of its array, or else by itself."""
        if any(array and index in array.working_channels for array in self.arrays):
            return replace(self, keep_channels=False, reference=index, earlier_clocks={})
        return self._of_channels([index], None)

    def _of_channels(self, indices: list[int], reference: int | None) -> "_Chunk":
        context = [block[:, indices] for block in self.context]
        return replace(self, context=context, keep_channels=False, reference=reference, earlier=None, earlier_clocks={})

    def _centred(self) -> np.ndarray:
        audio = np.concatenate(self._blocks)
        for channel in audio.T:
            centre(channel, self.rate)
        return audio

    def _sources(self) -> list[np.ndarray]:
        """Each group's downmix, at the audio's rate."""
        audio = self._centred()
        return [downmix(audio, self.rate) for downmix in self._downmixes]

    def _enhanced(self) -> list[np.ndarray]:
        samples = sum(map(len, self._blocks))
        return [resample(result.audio.astype(np.float32), RATE, self.rate, samples) for result in self._results]


def cut_chunks(seconds: Iterable[np.ndarray]) -> Iterator[tuple[int, list[np.ndarray], slice, bool]]:
    """Each chunk's start in seconds, its blocks with their context, its slice of those, and whether it is the last."""
    start, before, blocks = 0, 0, []
    for block in seconds:
        blocks.append(block)
        if len(blocks) > before + LONGEST:
            yield start, blocks, slice(before, before + LENGTH), False
            del blocks[: before + LENGTH - OVERLAP - _CONTEXT]
            start, before = start + LENGTH - OVERLAP, _CONTEXT
    yield start, blocks, slice(before, len(blocks)), True
