"""A recording whose channels are in several files."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from lmsenh.errors import InputError, warn_once
from lmsenh.io.channel_files import joined, members
from lmsenh.io.recording import Recording, stated_seconds
from lmsenh.samples import check_shape

_SLACK = 0.1  # seconds by which the files' lengths may differ, whatever they hold
_APART = 60  # seconds by which separate recorders' starts, and their lengths, may differ
_NAMED_APART = 10  # the same for files that are only named like channels: chapters may have the same music somewhere
_COMPARED = 20  # seconds, from the middle
_NEAR = 5  # seconds apart: each piece aligns these from its context


class JoinedRecording(Recording):
    """It has the first file's time, depth and tags. One that started far from that is moved to within a second."""

    def __init__(self, location: str, apart: int = _APART) -> None:
        self.location, self.parts = location, [Recording(path) for path in members(location)]
        first, longest = self.parts[0], max(self.parts, key=lambda part: part.length)
        self.rate, self.subtype, self.tags, self.file = first.rate, first.subtype, first.tags, first.file
        self.channels = sum(part.channels for part in self.parts)
        self.doubt = next((f"{part.location} {part.doubt}" for part in self.parts if part.doubt), None)
        check_shape(self.rate, self.channels, first.location)
        odd = min(self.parts, key=lambda part: (part.rate == longest.rate, part.length))
        difference = (longest.length - odd.length) / self.rate
        offsets = _offsets(self.parts, apart) if odd.rate == longest.rate and difference <= _APART else {}
        is_brief = first.length < self.rate and difference <= _SLACK  # too short to tell, and no chapter
        self.is_one_scene = is_brief or 2 * len(offsets) >= len(self.parts) - 1
        if odd.rate != longest.rate or (difference > _SLACK and not self.is_one_scene):
            one, two = (f"{each.length / each.rate:.2f} s at {each.rate} Hz" for each in (odd, longest))
            raise InputError(
                f"{odd.location} holds {one}, and {longest.location} {two}, with no sound in common within {apart} s, "
                "so they are not the channels of one recording; give their folder, or list them apart in a wav.scp"
            )
        self._shifts = dict.fromkeys(self.parts, 0)
        for part, offset in offsets.items():
            if abs(offset) > _NEAR:
                self._shifts[part] = int(offset) * self.rate
                start = f"{part.location}: started {abs(offset):.1f} s apart from {first.location}"
                warn_once(f"{start}, and is used only for the time that the latter covers")
        self.length = max(part.length for part, shift in self._shifts.items() if not shift)

    def blocks(self, first: int, count: int) -> Iterator[np.ndarray]:
        streams = (regrouped(_padded(part, first + shift, count), self.rate) for part, shift in self._shifts.items())
        return map(np.hstack, zip(*streams, strict=True))


def _offsets(parts: Sequence[Recording], apart: int) -> dict[Recording, float]:
    """Seconds behind the first, of each file that has a source in common with one of the two before it."""
    from lmsenh.dsp.channels import Activity, Clock  # not above, as it brings scipy

    rate, count = parts[0].rate, min(_COMPARED * parts[0].rate, *(part.length for part in parts))

    @lru_cache(maxsize=4)
    def heard(part: Recording, first: int) -> Activity:
        audio = np.concatenate(list(_padded(part, first, count)))[:, 0]
        return Activity.of(audio / (np.abs(audio).max() or 1), rate)

    offsets: dict[Recording, float] = {}
    steps = sorted(
        {sign * step for step in range(0, apart * rate + 1, max(count, rate) // 2) for sign in (1, -1)}, key=abs
    )
    for index, part in enumerate(parts):
        for step, other in product(steps, parts[max(index - 2, 0) : index]):
            shorter, longer = sorted((other, part), key=lambda each: each.length)
            middle = (shorter.length - count) // 2  # chapters may share their opening
            is_inside = -count < middle + step < longer.length
            clock = Clock.of(heard(longer, middle + step), heard(shorter, middle)) if is_inside else None
            if clock and abs(offset := step / rate + clock.offset) <= apart:
                offsets[part] = offsets.get(other, 0) + (offset if longer is part else -offset)
                break
    return offsets


def are_channels(files: Sequence[Path]) -> bool:
    """For files that are only named like channels: whether they hold one scene."""
    try:  # the headers first, so that few books are decoded to be listed
        lengths = [stated_seconds(str(file)) for file in files]
        return max(lengths) - min(lengths) <= _APART and JoinedRecording(joined(files), _NAMED_APART).is_one_scene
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
