"""Ogg's pages, as in RFC 3533."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

from lmsenh.io.span import Span

_CAPTURE = b"OggS\0"
_HEADER = struct.Struct("<5sBqIIIB")  # capture, flags, granule position, serial, sequence, checksum, lacing values
_CONTINUED, _FIRST, _LAST = 1, 2, 4
_LONGEST_PAGE = _HEADER.size + 255 * 256
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@dataclass(frozen=True)
class Page:
    flags: int
    granule: int  # in Vorbis, the samples up to the page's end
    lacing: bytes  # the sizes of its segments; one below 255 ends a packet
    body: bytes
    end: int = 0  # in the file, by its header

    @property
    def is_last(self) -> bool:
        return bool(self.flags & _LAST)

    def encoded(self, sequence: int) -> bytes:
        """Ogg's checksum is zlib's with the bits of each byte mirrored, and with neither of its two inversions."""
        page = _HEADER.pack(_CAPTURE, self.flags, self.granule, 0, sequence, 0, len(self.lacing))
        page += self.lacing + self.body
        checksum = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
        return page[:22] + checksum.to_bytes(4).translate(_MIRRORED) + page[26:]


def is_ogg(file: Span) -> bool:
    return file.at(0, len(_CAPTURE)) == _CAPTURE


def _page(file: Span, offset: int) -> Page:
    _, flags, granule, *_, count = _HEADER.unpack(file.at(offset, _HEADER.size).ljust(_HEADER.size, b"\0"))
    lacing, body = file.at(offset + _HEADER.size, count), offset + _HEADER.size + count
    return Page(flags, granule, lacing, file.at(body, sum(lacing)), body + sum(lacing))


def last_page(file: Span) -> Page:
    """An empty page if the file ends in other data."""
    start = max(file.size - _LONGEST_PAGE, 0)
    found = file.at(start, _LONGEST_PAGE).rfind(_CAPTURE)
    return _page(file, start + found) if found >= 0 else Page(0, 0, b"", b"")


def link_starts(file: Span) -> list[int]:
    """Where the later links of a chain start. The streams of one link have their first pages side by side."""
    firsts = file.find_all(_CAPTURE + bytes([_FIRST]) + bytes(8))
    return [offset for before, offset in pairwise(firsts) if _page(file, before).end != offset]


def with_comments(file: Span, comments: Mapping[str, str]) -> Iterator[bytes]:
    """The pages of a Vorbis file with these comments, and with a serial number of 0 in place of a random one."""
    pages = _pages(file)
    identification, lacing, body = next(pages), b"", b""
    while sum(size < 255 for size in lacing) < 2:  # the comments and the setup, which end a page
        page = next(pages)
        lacing, body = lacing + page.lacing, body + page.body
    old_segments = len(lacing) - len(lacing.lstrip(b"\xff")) + 1
    vendor_end = 11 + int.from_bytes(body[7:11], "little")
    fields = [f"{name}={text}".encode() for name, text in comments.items()]
    packet = body[:vendor_end] + struct.pack("<I", len(fields))
    packet += b"".join(struct.pack("<I", len(field)) + field for field in fields) + b"\x01"
    body = packet + body[sum(lacing[:old_segments]) :]
    lacing = b"\xff" * (len(packet) // 255) + bytes([len(packet) % 255]) + lacing[old_segments:]
    for sequence, page in enumerate(chain([identification], _header_pages(lacing, body), pages)):
        yield page.encoded(sequence)


def _pages(file: Span) -> Iterator[Page]:
    offset = 0
    while offset < file.size:
        yield (page := _page(file, offset))
        offset = page.end


def _header_pages(lacing: bytes, body: bytes) -> Iterator[Page]:
    flags = 0
    while lacing:
        sizes, lacing = lacing[:255], lacing[255:]
        yield Page(flags, 0 if min(sizes) < 255 else -1, sizes, body[: sum(sizes)])
        flags, body = _CONTINUED * (sizes[-1] == 255), body[sum(sizes) :]
