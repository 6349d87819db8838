"""A recording whose channels are in several files."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lmsenh.dsp.samples import check_shape
from lmsenh.errors import InputError, warn_once
from lmsenh.io.audio.channel_files import joined, members
from lmsenh.io.audio.recording import Recording, stated_seconds

if TYPE_CHECKING:
    from lmsenh.dsp.channels import Clock

_SLACK = 0.1  # seconds by which the files' lengths may differ, whatever they hold
_APART = 60  # seconds by which separate recorders' starts, and their lengths, may differ
_NAMED_APART = 10  # _APART for files that are only named like channels, as chapters may share some music
_COMPARED = 20  # seconds, from the middle
_NEAR = 5  # seconds: up to this offset, each chunk aligns the files from its context


class JoinedRecording(Recording):
    """A recording of several files, with the first one's timing, depth and tags. Each is read on its own clock."""

    def __init__(self, location: str, apart: int = _APART) -> None:
        self.location, self.parts = location, [Recording(path) for path in members(location)]
        first, longest = self.parts[0], max(self.parts, key=lambda part: part.length)
        self.rate, self.subtype, self.tags, self.file = first.rate, first.subtype, first.tags, first.file
        self.channels = sum(part.channels for part in self.parts)
        self.truncation_warning = next(
            (f"{part.location} {part.truncation_warning}" for part in self.parts if part.truncation_warning), None
        )
        check_shape(self.rate, self.channels, first.location)
        odd = min(self.parts, key=lambda part: (part.rate == longest.rate, part.length))
        difference = (longest.length - odd.length) / self.rate
        clocks = _clocks(self.parts, apart) if odd.rate == longest.rate and difference <= _APART else {}
        is_brief = first.length < self.rate and difference <= _SLACK  # too short to tell, and no chapter
        self.is_simultaneous = is_brief or 2 * len(clocks) >= len(self.parts) - 1
        if odd.rate != longest.rate or (difference > _SLACK and not self.is_simultaneous):
            one, two = (f"{each.length / each.rate:.2f} s at {each.rate} Hz" for each in (odd, longest))
            raise InputError(
                f"{odd.location} holds {one}, and {longest.location} {two}, with no sound in common within {apart} s, "
                "so they are not the channels of one recording; give their folder, or list them apart in a wav.scp"
            )
        self._clocks = {part: clock for part, clock in clocks.items() if clock.is_certain}
        far = [part for part, clock in self._clocks.items() if abs(clock.offset) > _NEAR]
        for part in far:
            start = f"{part.location}: started {abs(clocks[part].offset):.1f} s apart from {first.location}"
            warn_once(f"{start}, and is used only for the time that the latter covers")
        self.length = max(part.length for part in self.parts if part not in far)

    def blocks(self, first: int, count: int) -> Iterator[np.ndarray]:
        reads = (_padded(part, first + self._shift(part, first, count), count) for part in self.parts)
        return map(np.hstack, zip(*(regrouped(read, self.rate) for read in reads), strict=True))

    def _shift(self, part: Recording, first: int, count: int) -> int:
        """A file's offset in samples. A long read leaves small offsets to its chunks, which also handle its edges."""
        offset = self._clocks[part].after(first / self.rate).offset if part in self._clocks else 0
        is_long = count >= min(self.length, _COMPARED * self.rate)
        return 0 if is_long and abs(offset) <= _NEAR else round(offset * self.rate)


def _clocks(parts: Sequence[Recording], apart: int) -> dict[Recording, "Clock"]:
    """The clock, against the first file's, of each file that shares a source with one of the two before it."""
    from lmsenh.dsp.channels import Activity, Alignment, Clock  # imported late: it loads scipy

    rate, count = parts[0].rate, min(_COMPARED * parts[0].rate, *(part.length for part in parts))

    @lru_cache(maxsize=4)
    def heard(part: Recording, first: int, clock: Clock | None = None) -> Activity:
        audio = np.concatenate(list(_padded(part, first, count)))[:, 0]
        return Activity.of((clock(audio, rate) if clock else audio) / (np.abs(audio).max() or 1), rate)

    clocks: dict[Recording, Clock] = {}
    steps = [sign * step for step in range(0, apart * rate + 1, max(count, rate) // 2) for sign in (1, -1)][1:]
    for index, part in enumerate(parts):
        for step, other in product(steps, parts[max(index - 2, 0) : index]):
            shorter, longer = sorted((other, part), key=lambda each: each.length)
            middle = (shorter.length - count) // 2  # chapters may share their opening
            is_inside = -count < middle + step < longer.length
            found = Clock.of(heard(longer, middle + step), heard(shorter, middle)) if is_inside else None
            if found and abs(offset := step / rate + found.after(-middle / rate).offset) <= apart:
                if offset:
                    moved = heard(longer, middle + step, found)
                    offset += Alignment.of(moved.active, heard(shorter, middle).active).peak_delay
                before, sign = clocks.get(other, Clock()), 1 if longer is part else -1
                clocks[part] = Clock(before.offset + sign * offset, before.drift + sign * found.drift)
                break
    return clocks


def are_channels(files: Sequence[Path]) -> bool:
    """Whether files that are named like channels are simultaneous recordings of the same sound."""
    try:  # the headers first, so that listing an audiobook seldom decodes it
        lengths = [stated_seconds(str(file)) for file in files]
        return max(lengths) - min(lengths) <= _APART and JoinedRecording(joined(files), _NAMED_APART).is_simultaneous
    except InputError:
        return False


def open_recording(location: str) -> Recording:
    return JoinedRecording(location) if members(location) else Recording(location)


def _padded(part: Recording, first: int, count: int) -> Iterator[np.ndarray]:
    start, stop = np.clip([-first, part.length - first], 0, count).tolist()
    yield np.zeros((start, part.channels), np.float32)
    if stop > start:
        yield from part.blocks(first + start, stop - start)
    yield np.zeros((count - stop, part.channels), np.float32)


def regrouped(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    waiting, count = [], 0
    for block in blocks:
        waiting.append(block)
        if (count := count + len(block)) >= size:
            *whole, rest = np.split(np.concatenate(waiting), range(size, count + 1, size))
            yield from whole
            waiting, count = [rest], len(rest)
    if count:
        yield np.concatenate(waiting)
