"""A recording whose channels are in several files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from lmsenh.errors import InputError
from lmsenh.io.channel_files import joined, members
from lmsenh.io.recording import Recording, stated_seconds
from lmsenh.samples import check_shape

_SLACK = 0.1  # seconds by which the files' lengths may differ, whatever they hold
_RECORDERS_SECONDS, _RECORDERS_SHARE = 10, 1.2e-3  # by which separate recorders differ: their start and stop, and drift
_COMPARED_SECONDS = 20


class JoinedRecording(Recording):
    """It lasts as long as its longest file, and has the first file's depth and tags."""

    def __init__(self, location: str) -> None:
        self.location, self.parts = location, [Recording(path) for path in members(location)]
        first, longest = self.parts[0], max(self.parts, key=lambda part: part.length)
        self.rate, self.subtype, self.tags, self.file = first.rate, first.subtype, first.tags, first.file
        self.channels, self.length = sum(part.channels for part in self.parts), longest.length
        self.doubt = next((f"{part.location} {part.doubt}" for part in self.parts if part.doubt), None)
        check_shape(self.rate, self.channels, first.location)
        odd = min(self.parts, key=lambda part: (part.rate == longest.rate, part.length))
        if odd.rate != longest.rate or (self.length - odd.length > _SLACK * self.rate and not self._is_one_scene()):
            one, two = (f"{each.length / each.rate:.2f} s at {each.rate} Hz" for each in (odd, longest))
            raise InputError(
                f"{odd.location} holds {one}, and {longest.location} {two}, so they are not the channels of one "
                "recording; give their folder, or list them apart in a wav.scp"
            )

    def _is_one_scene(self) -> bool:
        """Whether half of the neighbours have a source in common in their middle; chapters may share their opening."""
        from lmsenh.dsp.channels import Activity, Clock  # not above, as it brings scipy

        shortest = min(part.length for part in self.parts)
        if not _fit_recorders([shortest / self.rate, self.length / self.rate]):
            return False
        count = min(shortest, _COMPARED_SECONDS * self.rate)
        middles = (np.concatenate(list(part.blocks((shortest - count) // 2, count)))[:, 0] for part in self.parts)
        activities = (Activity.of(middle / (np.abs(middle).max() or 1), self.rate) for middle in middles)
        return 2 * sum(Clock.of(*pair) is not None for pair in pairwise(activities)) >= len(self.parts) - 1

    def blocks(self, first: int, count: int) -> Iterator[np.ndarray]:
        streams = (regrouped(_padded(part, first, count), self.rate) for part in self.parts)
        return map(np.hstack, zip(*streams, strict=True))


def _fit_recorders(seconds: Sequence[float]) -> bool:
    return max(seconds) - min(seconds) <= _RECORDERS_SECONDS + _RECORDERS_SHARE * max(seconds)


def are_channels(files: Sequence[Path]) -> bool:
    """For files that are only named like channels: they have one length, or are separate recorders' of one scene."""
    try:  # the headers first, so that no book is decoded to be listed
        return _fit_recorders([stated_seconds(str(file)) for file in files]) and bool(JoinedRecording(joined(files)))
    except InputError:
        return False


def open_recording(location: str) -> Recording:
    return JoinedRecording(location) if members(location) else Recording(location)


def _padded(part: Recording, first: int, count: int) -> Iterator[np.ndarray]:
    held = min(max(part.length - first, 0), count)
    if held:
        yield from part.blocks(first, held)
    yield np.zeros((count - held, part.channels), np.float32)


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
