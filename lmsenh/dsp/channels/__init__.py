"""The analysis of a multichannel recording: clock offsets, groups of channels, and faulty microphones.

Channels that pick up the same speakers form a group. A channel is left out only if it cannot hold speech, or if a group
picks up all of its speakers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import faults
from lmsenh.dsp.channels.activity import Activity, live_channels
from lmsenh.dsp.channels.clock import Clock, overlap
from lmsenh.dsp.channels.delay import Alignment, advanced
from lmsenh.dsp.channels.downmix import Downmix, crosstalk_weights

_MIN_ANALYSIS_SECONDS = 0.375  # too little to compare channels on: shorter audio is one group, and no array
MIN_REFERENCE_SHARE = 0.1  # of the loudest channel's power: the first channel with so much is the reference
_KEPT_REFERENCE_SHARE = 0.01  # of the loudest channel's power: the previous window's reference is kept above this
_MIN_DELAY = 0.004  # seconds: a beamformer compensates for shorter delays itself


def one_channel(audio: np.ndarray, rate: int = RATE) -> np.ndarray:
    """(samples, channels) -> (samples,). One channel is returned as it is."""
    return audio[:, 0] if audio.shape[1] == 1 else Channels(audio, rate).synchronised().combined


@dataclass(frozen=True)
class Array:
    """The microphones that a beamformer may use."""

    working_channels: tuple[int, ...]  # each signal once, with the reference channel first
    delays: tuple[float, ...] = (0.0,)  # seconds behind the reference

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        """(samples, microphones): the working channels of audio at RATE, without any long delays."""
        shifts = (delay if abs(delay) > _MIN_DELAY else 0 for delay in self.delays)
        pairs = zip(self.working_channels, shifts, strict=True)
        return np.stack([advanced(audio[:, index], shift, RATE) for index, shift in pairs], axis=1)


@dataclass(frozen=True)
class Channels:
    """The analysis of one window of a recording. Channels are named by their indices.

    `clocks` and `synchronised` take the channels as they were recorded. The rest assumes a common clock.
    """

    audio: np.ndarray  # (samples, channels)
    rate: int = RATE
    reference: int | None = None  # the user's choice: only its group is wanted
    earlier: int | None = None  # the previous window's reference channel, which is kept while it works
    one_room: bool = False  # if true, a speaker close to one microphone does not split the group
    shared: tuple[int, int | None] = (0, None)  # the samples in which every recorder has audio; only these are analysed
    earlier_clocks: dict[int, Clock] = field(default_factory=dict)  # used where this window gives no estimate
    _alignments: dict[tuple[int, int], Alignment] = field(default_factory=dict, init=False, repr=False)
    _own_speakers: dict[tuple[int, int], bool] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def clocks(self) -> dict[int, Clock]:
        """The clock of each channel that differs from the reference's, or from that of the first related channel."""
        clocks: dict[int, Clock] = {}
        masters: list[int] = []
        for index in sorted(self._live, key=lambda index: index != self.reference):
            found = ((master, Clock.of(self._activities[index], self._activities[master])) for master in masters)
            master, clock = next(((master, clock) for master, clock in found if clock), (index, None))
            if clock is None and masters and self.earlier_clocks.get(index, Clock()).is_certain:
                clocks[index] = self.earlier_clocks[index]
            elif clock is None and (not masters or self._activities[index].may_be_speech()):
                masters.append(index)
            elif clock and clock != Clock() and (clock := self._refined(clock, index, master)):
                clocks[index] = clock
        return clocks

    def synchronised(self) -> "Channels":
        """The same channels on one clock. Where a recorder's audio lies outside the window, it is zero."""
        if not self.clocks:
            return self
        first, last = overlap(self.clocks.values(), 0, len(self.audio) / self.rate)
        shared = (
            (round(first * self.rate), round(last * self.rate)) if last - first > _MIN_ANALYSIS_SECONDS else self.shared
        )
        return replace(self, audio=synchronise(self.audio, self.clocks, self.rate), shared=shared)

    @cached_property
    def groups(self) -> list[tuple[int, ...]]:
        """At least one group. The first channel of each picks up all its speakers about as well as any other."""
        if self.reference is None:
            return self._all_groups()
        return [next((group for group in self._all_groups() if self.reference in group), (self.reference,))]

    def _all_groups(self) -> list[tuple[int, ...]]:
        left, groups = self._by_preference(self._live), []
        if len(left) < 2 or self._is_short:
            return [tuple(left) or (0,)]
        while left:
            first = left[0]
            for index in left[1:]:
                if self._covers(index, first) and not self._covers(first, index):
                    first = index
            covered = [index for index in left if index != first and self._covers(first, index)]
            groups.append((first, *(index for index in covered if self._can_join(index, first))))
            left = [index for index in left if index != first and index not in covered]
        noises = [group for group in groups if len(group) == 1 and not self._activities[group[0]].may_be_speech()]
        groups = [group for group in groups if group not in noises]
        has_array = any(len(group) > 1 for group in groups)
        return groups if has_array or not noises else [*groups, tuple(group[0] for group in noises)]

    def array(self, group: Sequence[int]) -> Array | None:
        """The group's array. None if its channels are copies of one signal, or unrelated noises."""
        first, alone = group[0], None if self.reference is None else Array((self.reference,))
        if len(group) == 1 or self._is_short or not self._are_related(group[1], first):
            return alone
        audio = self._scaled[list(group)]
        slopes = np.diff(audio)  # a high-pass against rumble
        works, are_copies = faults.are_working(audio, slopes, self.rate), faults.are_copies(slopes)
        if are_copies.all():
            return alone
        working = [index for index in group if works[group.index(index)] or index == self.reference]
        near = (index for index in self._by_preference(working) if not self._has_own_speaker(first, index))
        chosen = [next(near, first) if self.reference is None else self.reference]
        for index in sorted(working):
            if not any(are_copies[group.index(index), group.index(other)] for other in chosen):
                chosen.append(index)
        return Array(tuple(chosen), (0.0, *(self._alignment(index, chosen[0]).delay for index in chosen[1:])))

    def downmix(self, group: Sequence[int]) -> Downmix:
        if len(group) == 1:
            return Downmix.of_channel(group[0], self.audio.shape[1])
        used = {index: self._activities[index] for index in group}
        return Downmix.fit(self._scaled, self.rate, used, self._alignment(group[1], group[0]))

    @cached_property
    def downmixes(self) -> list[Downmix]:
        """Each group's downmix."""
        return [self.downmix(group) for group in self.groups]

    @cached_property
    def group_weights(self) -> list[float]:
        """The weights with which the groups' downmixes add up to a signal that keeps each speaker's level."""
        if len(self.groups) == 1:
            return [1.0]
        signals = (downmix(self._scaled.T, self.rate) for downmix in self.downmixes)
        return crosstalk_weights([Activity.of(signal, self.rate).active for signal in signals])

    @cached_property
    def combined(self) -> np.ndarray:
        """(samples,): every group in one channel."""
        pairs = zip(self.group_weights, self.downmixes, strict=True)
        return np.sum([weight * downmix(self.audio, self.rate) for weight, downmix in pairs], axis=0)

    @cached_property
    def _scaled(self) -> np.ndarray:
        """(channels, samples) with a peak of 1, so that powers stay within float32."""
        audio = np.ascontiguousarray(self.audio[slice(*self.shared)].T)
        return (audio / (np.abs(audio).max(initial=0) or 1)).astype(np.float32, copy=False)

    @cached_property
    def _activities(self) -> list[Activity]:
        return [Activity.of(channel, self.rate) for channel in self._scaled]

    @cached_property
    def _live(self) -> list[int]:
        if self.audio.shape[1] == 1:
            return [0]
        return live_channels(self._activities) or np.flatnonzero(self._scaled.any(axis=1))[:1].tolist()

    @property
    def _is_short(self) -> bool:
        return self._scaled.shape[1] < _MIN_ANALYSIS_SECONDS * self.rate

    def _by_preference(self, channels: list[int]) -> list[int]:
        """The channels, from the best reference to the worst."""
        if len(channels) < 2:
            return channels
        loudest = max(self._activities[index].level for index in channels)

        def rank(index: int) -> tuple[bool, bool, bool, int]:
            share = self._activities[index].level / loudest
            is_kept = index == self.earlier and share > _KEPT_REFERENCE_SHARE
            return index != self.reference, not is_kept, share < MIN_REFERENCE_SHARE, index

        return sorted(channels, key=rank)

    def _alignment(self, index: int, reference: int) -> Alignment:
        if (index, reference) not in self._alignments:
            one, two = self._activities[index], self._activities[reference]
            self._alignments[index, reference] = Alignment.of(one.active, two.active)
        return self._alignments[index, reference]

    def _has_own_speaker(self, index: int, other: int) -> bool:
        if (index, other) not in self._own_speakers:
            one, two = self._activities[index], self._activities[other]
            self._own_speakers[index, other] = index != other and not self.one_room and one.has_own_speaker(two)
        return self._own_speakers[index, other]

    def _are_related(self, one: int, two: int) -> bool:
        return self._alignment(max(one, two), min(one, two)).is_related

    def _covers(self, index: int, other: int) -> bool:
        """Whether a channel picks up all of the other's speakers; if there are two, each at a similar level."""
        if not self._are_related(index, other) or self._has_own_speaker(other, index):
            return False
        one, two = self._activities[index], self._activities[other]
        return not (one.is_far_below(two) and self._has_own_speaker(index, other) and one.shares_speech(two))

    def _can_join(self, index: int, first: int) -> bool:
        """Whether a channel picks up the speaker of a group's `first` channel, however weakly, and no other speaker.

        A beamformer would take one of two speakers for noise.
        """
        one, two = self._activities[first], self._activities[index]
        return not self._has_own_speaker(first, index) or (one.is_coherent_with(two) and not one.shares_speech(two))

    def _refined(self, clock: Clock, index: int, master: int) -> Clock | None:
        """The clock, with its offset to one sample. None for the two sides of a call, which share only an echo."""
        both = slice(*(round(edge * self.rate) for edge in overlap([clock], 0, self._scaled.shape[1] / self.rate)))
        pair = clock(self._scaled[index], self.rate), self._scaled[master]
        moved, fixed = (Activity.of(each[both], self.rate) for each in pair)
        found = Alignment.of(moved.active, fixed.active)
        is_call = not self.one_room and moved.has_own_speaker(fixed) and fixed.has_own_speaker(moved)
        return replace(clock, offset=clock.offset + found.peak_delay) if found.is_related and not is_call else None


def synchronise(
    audio: np.ndarray, clocks: dict[int, Clock], rate: int, start: int = 0, samples: int | None = None
) -> np.ndarray:
    """The window of (samples, channels) audio that begins at `start`, on one clock. The rest serves as its context."""
    return np.stack([clocks.get(i, Clock())(channel, rate, start, samples) for i, channel in enumerate(audio.T)], 1)
