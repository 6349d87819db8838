"""Part of an open file, seen as a file of its own."""

import os
import weakref
from collections.abc import Iterator
from io import FileIO
from typing import IO

_BLOCK = 1 << 20


class Span:
    """`size` bytes from `start` on. Each span has its own position, so any number of them can share one file."""

    def __init__(self, file: FileIO, start: int, size: int) -> None:
        self._file, self._start, self.size, self._position = file, start, size, 0
        self.name = "audio"  # all that FFmpeg learns of the path
        self.corrections: dict[int, bytes] = {}  # by offset: what `read` gives in place of the file's bytes

    @classmethod
    def of(cls, file: IO[bytes]) -> "Span":
        """All of a file, which the caller may then close. It stays open until its last span goes."""
        file.flush()
        copy = FileIO(descriptor := os.dup(file.fileno()), closefd=False)
        weakref.finalize(copy, os.close, descriptor)
        return cls(copy, 0, os.fstat(descriptor).st_size)

    def part(self, start: int = 0, end: int | None = None) -> "Span":
        end = self.size if end is None else min(end, self.size)
        return Span(self._file, self._start + start, max(end - start, 0))

    def at(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes, without moving the position."""
        if not 0 <= offset < self.size:
            return b""
        return os.pread(self._file.fileno(), min(count, self.size - offset), self._start + offset)

    def find_all(self, marker: bytes) -> Iterator[int]:
        for start in range(0, self.size, _BLOCK):
            block, found = self.at(start, _BLOCK + len(marker) - 1), -1
            while (found := block.find(marker, found + 1)) >= 0:
                yield start + found

    def read(self, count: int) -> bytes:
        data = self.at(self._position, count)
        for offset, correction in self.corrections.items():
            if 0 <= (start := offset - self._position) <= len(data) - len(correction):
                data = data[:start] + correction + data[start + len(correction) :]
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position
