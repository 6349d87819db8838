"""What FFmpeg does not report about a file: its expected size, and where concatenated files start in it.

FFmpeg plays a WAV, Wave64, CAF, AVI, FLV, WMA, Ogg or fragmented MP4 file that is cut short, and states the length
that is left. For Matroska and MP3 it only writes to its log. It stops at the end of the first of joined WAV files, and
of joined Ogg files that differ in codec or channels.
"""

import re
import struct
from collections.abc import Iterator
from itertools import pairwise

from lmsenh.io.audio.span import Span

_MAX_BOXES = 1 << 20
_MAX_AFTER_SAMPLES = 1 << 20  # bytes of tags and markers
_AIFF_PLACEHOLDER = 0x7F000000  # the size that sox gives in a pipe
_FLAC_START = b"fLaC\0\0\0\x22"
_OGG_PAGE = b"OggS\0"  # then 1 byte of flags, 20 of numbers, a count of segments, and their sizes (RFC 3533)
_OGG_FIRST_PAGE = _OGG_PAGE + b"\2" + bytes(8)
_OGG_LAST_FLAG = 4
_LONGEST_OGG_PAGE = 27 + 255 * 256
_TRANSPORT_PACKET = 188  # bytes in MPEG-TS, of which the first is "G"
_FLV, _FLV_SIZE = b"FLV\1", b"\0\x08filesize\0"
_MATROSKA = bytes.fromhex("1a45dfa3")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MP3_KILOBITS = (
    (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),  # MPEG-2 and 2.5
    (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),  # MPEG-1
)


class NoSoundError(Exception):
    """FFmpeg knows the format, but finds no sound track that it can decode."""


class UnknownFormatError(Exception):
    """FFmpeg does not know the format, or gives up on the file."""


def is_wav(file: Span) -> bool:
    return file.at(0, 4) in (b"RIFF", b"RF64", b"BW64") and file.at(8, 4) == b"WAVE"


def _number(file: Span, offset: int, layout: str) -> int:
    size = struct.calcsize(layout)
    return struct.unpack(layout, file.at(offset, size).ljust(size, b"\0"))[0]


def wav_chunks(file: Span) -> Iterator[tuple[bytes, int, int | None]]:
    """Each chunk's name, the offset of its content, and its size. Samples that run to the file's end have no size."""
    offset = 12
    for _ in range(100):
        if offset + 8 > file.size:
            return
        name, size, offset = file.at(offset, 4), _number(file, offset + 4, "<I"), offset + 8
        if name == b"data":
            if file.at(12, 4) == b"ds64":
                size = _number(file, 28, "<Q")
            elif _is_placeholder(size) and not 0 <= file.size - offset - size < _MAX_AFTER_SAMPLES:
                size = 0
            if not size and file.at(offset, 4) != b"LIST":
                yield name, offset, None
                return
        yield name, offset, size
        offset += size + size % 2


def _is_placeholder(size: int) -> bool:
    """Programs that write to a pipe give a size of 0, or about the largest that fits in 31 or 32 bits."""
    return 0x7FFF0000 <= size <= 0x80000000 or 0xFFFF0000 <= size <= 0xFFFFFFFF


def wav_data(file: Span) -> tuple[int, int | None] | None:
    """The offset and stated size of a WAV file's samples; None for other files."""
    chunks = wav_chunks(file) if is_wav(file) else ()
    return next(((offset, size) for name, offset, size in chunks if name == b"data"), None)


def plain_wav(file: Span) -> tuple[str, int, int, Span] | None:
    """The subtype, rate, channels and samples of a whole WAV file of 16 bits or floats that holds nothing else.

    Stereo from 32 kHz up does not count: it may carry DTS or AC-3.
    """
    chunks = list(wav_chunks(file)) if file.at(0, 4) == b"RIFF" and is_wav(file) else []
    if [name for name, _, _ in chunks if name not in (b"fact", b"PEAK", b"PAD ")] != [b"fmt ", b"data"]:
        return None
    (_, _, header_size), (_, start, size) = chunks[0], chunks[-1]
    codec, channels, rate, byte_rate, width, bits = struct.unpack("<HHIIHH", file.at(20, 16).ljust(16, b"\0"))
    subtype = {(1, 16): "PCM_16", (3, 32): "FLOAT"}.get((codec, bits))
    is_sound = chunks[0][0] == b"fmt " and header_size in (16, 18) and width == channels * bits // 8 > 0
    is_whole = chunks[-1][0] == b"data" and size == file.size - start and byte_rate == rate * width > 0
    if subtype and is_sound and is_whole and (channels != 2 or rate < 32000):
        return subtype, rate, channels, file.part(start)
    return None


def has_unlisted_samples(file: Span) -> bool:
    """Whether much unlisted data follows a WAV file's samples, as when a recorder crashed before updating the
    header.
    """
    if not (data := wav_data(file)) or data[1] is None:
        return False
    rest = file.at(data[0] + data[1], 4096)
    return len(rest) == 4096 and any(rest) and not re.match(rb"\0?([\w ]{4}|ID3|TAG)", rest)


def missing_sizes(file: Span) -> dict[int, bytes]:
    """The sizes, by offset, that ffmpeg leaves out of AIFF and Wave64 in a pipe, and cannot read them without."""
    head = file.at(0, 1024)
    if head[:8] == b"FORM\0\0\0\0" and (found := head.find(b"SSND")) > 0 and file.size < _AIFF_PLACEHOLDER:
        return {4: (file.size - 8).to_bytes(4), found + 4: max(file.size - found - 8, 0).to_bytes(4)}
    if head[:4] == b"riff" and head[16:24] == b"\xff" * 8 and (found := head.find(b"data\xf3")) > 0:
        return {16: file.size.to_bytes(8, "little"), found + 16: (file.size - found).to_bytes(8, "little")}
    return {}


def stated_size(file: Span) -> int:
    """The fewest bytes that the file's own headers call for; 0 where they do not say."""
    head = file.at(0, 1024)
    if data := wav_data(file):
        return data[0] + (data[1] or 0)
    if head[:4] == b"RIFF" and head[8:12] == b"AVI ":
        return 0 if _is_placeholder(size := _number(file, 4, "<I")) else size
    if head[:4] == b"FORM":
        return size if (size := _number(file, 4, ">I")) < _AIFF_PLACEHOLDER else 0
    if head[:4] == b"riff":  # Wave64
        return size if (size := _number(file, 16, "<Q")) < 1 << 62 else 0
    if head[:4] == b"caff":
        return _caf_size(file)
    if head[4:8] == b"ftyp":
        return _mp4_size(file)
    if head[:4] == _MATROSKA and (found := head.find(_MATROSKA_SEGMENT)) > 0:
        content, content_size = _matroska_element(file, found)
        return 0 if content_size is None else content + content_size
    if head[:4] == b"0&\xb2u" and (found := head.find(_ASF_FILE_PROPERTIES)) > 0:
        is_broadcast = _number(file, found + 88, "<I") & 1
        return 0 if is_broadcast else _number(file, found + 40, "<Q")
    if head[:4] == _FLV and (found := head.find(_FLV_SIZE)) > 0:
        return int(size) if 0 < (size := _number(file, found + len(_FLV_SIZE), ">d")) < 1 << 62 else 0
    return _ogg_page_end(file, _last_ogg_page(file)) if head.startswith(_OGG_PAGE) else 0


def _last_ogg_page(file: Span) -> int:
    """The last page's offset, or the first page's if the file ends in much other data."""
    start = max(file.size - _LONGEST_OGG_PAGE, 0)
    found = file.at(start, _LONGEST_OGG_PAGE).rfind(_OGG_PAGE)
    return start + found if found >= 0 else 0


def _ogg_page_end(file: Span, offset: int) -> int:
    segments = _number(file, offset + 26, "B")
    return offset + 27 + segments + sum(file.at(offset + 27, segments))


def _caf_size(file: Span) -> int:
    offset = 8
    for _ in range(100):
        name, size = file.at(offset, 4), _number(file, offset + 4, ">q")
        offset += 12 + max(size, 0)
        if name == b"data":
            return offset
    return 0


def _mp4_size(file: Span) -> int:
    """The end of the last box that holds samples or their index. Phones append other data, which is no box."""
    offset = end = 0
    for _ in range(_MAX_BOXES):
        size = _number(file, offset, ">I")
        size = _number(file, offset + 8, ">Q") if size == 1 else size
        if size < 8:
            break
        if file.at(offset + 4, 4) in (b"mdat", b"moov", b"moof"):
            end = offset + size
        offset += size
    return end


def _matroska_element(file: Span, offset: int) -> tuple[int, int | None]:
    """The offset of an element's content, and its size if known. Its id and size each start with their own width."""
    offset += 9 - _number(file, offset, "B").bit_length()
    width = 9 - _number(file, offset, "B").bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(file.at(offset, width)) & unknown
    return offset + width, None if size == unknown else size


def lacks_end(file: Span) -> bool:
    """Whether a stream that states no size stops before its last page, or within an element or packet."""
    head = file.at(0, 2 * _TRANSPORT_PACKET + 1)
    if head.startswith(_MATROSKA) and not stated_size(file):  # as browsers record it
        offset = 0
        while offset < file.size and file.at(offset, 1) >= b"\x10":
            content, size = _matroska_element(file, offset)
            offset = content + (size or 0)
        return offset > file.size
    if head[::_TRANSPORT_PACKET] == b"GGG":
        return file.size % _TRANSPORT_PACKET > 0
    return head.startswith(_OGG_PAGE) and not _number(file, _last_ogg_page(file) + 5, "B") & _OGG_LAST_FLAG


def has_broken_tag(file: Span) -> bool:
    """Whether an FLV tag is not followed by its own size. FFmpeg stops there, or skips to the next whole one."""
    offset = _number(file, 5, ">I") + 4 if file.at(0, 4) == _FLV else file.size
    while offset < file.size:
        size = 11 + (_number(file, offset, ">I") & 0xFFFFFF)
        if _number(file, offset + size, ">I") not in (size, size - 1):  # FFmpeg admits both
            return True
        offset += size + 4
    return False


def stated_mp3_size(file: Span) -> int:
    """The size in the first frame's Xing, Info or VBRI header; 0 if there is none."""
    start = 0
    while file.at(start, 3) == b"ID3":
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(file.at(start + 6, 4))))
    frame = file.at(start, 64)
    if (found := max(frame.find(b"Xing"), frame.find(b"Info"))) > 0 and _number(file, start + found + 4, ">I") & 3 == 3:
        return start + _number(file, start + found + 12, ">I")
    return start + _number(file, start + 46, ">I") if frame[36:40] == b"VBRI" else 0


def is_partial_mp3_frame(packet: bytes, seconds: float) -> bool:
    """Whether a layer III frame has fewer bytes than its bit rate calls for. FFmpeg decodes it without complaint."""
    if len(packet) < 4 or packet[0] != 0xFF or packet[1] & 0xE6 != 0xE2:
        return False
    return len(packet) < int(_MP3_KILOBITS[packet[1] >> 3 & 1][packet[2] >> 4] * 125 * seconds)


def links(file: Span) -> list[Span]:
    """The parts of a file that is a concatenation of Ogg, FLAC or WAV files."""
    starts = [0]
    if file.at(0, 5) == _OGG_PAGE:  # the streams of one file have their first pages side by side
        pages = pairwise(file.find_all(_OGG_FIRST_PAGE))
        starts += [page for before, page in pages if _ogg_page_end(file, before) != page]
    elif file.at(0, 4) == b"fLaC":
        starts += filter(None, file.find_all(_FLAC_START))
    while is_wav(link := file.part(starts[-1])) and is_wav(link.part(size := 8 + _number(link, 4, "<I"))):
        starts.append(starts[-1] + size)
    return [file.part(start, end) for start, end in pairwise([*starts, file.size])]
