"""A recording whose channels are in several files."""

from collections.abc import Iterable, Iterator

import numpy as np

from lmsenh.errors import InputError
from lmsenh.io.channel_files import members
from lmsenh.io.recording import Recording
from lmsenh.samples import check_shape

_SLACK = 0.1  # seconds by which the files' lengths may differ


class JoinedRecording(Recording):
    """It lasts as long as its longest file, and has the first file's depth and tags."""

    def __init__(self, location: str) -> None:
        self.location, self.parts = location, [Recording(path) for path in members(location)]
        first, longest = self.parts[0], max(self.parts, key=lambda part: part.length)
        self.rate, self.subtype, self.tags, self.file = first.rate, first.subtype, first.tags, first.file
        self.channels, self.length = sum(part.channels for part in self.parts), longest.length
        self.doubt = next((f"{part.location} {part.doubt}" for part in self.parts if part.doubt), None)
        for part in self.parts:
            if part.rate != longest.rate or self.length - part.length > _SLACK * self.rate:
                one, two = (f"{each.length / each.rate:.2f} s at {each.rate} Hz" for each in (part, longest))
                raise InputError(
                    f"{part.location} holds {one}, and {longest.location} {two}, so they are not the channels of one "
                    "recording; a wav.scp can list them apart"
                )
        check_shape(self.rate, self.channels, first.location)

    def blocks(self, first: int, count: int) -> Iterator[np.ndarray]:
        streams = (regrouped(_padded(part, first, count), self.rate) for part in self.parts)
        return map(np.hstack, zip(*streams, strict=True))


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
