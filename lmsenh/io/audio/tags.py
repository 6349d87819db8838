"""An input's metadata, carried over to the output as far as its format allows."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lmsenh.io.atomic import atomic
from lmsenh.io.audio.containers import is_wav, wav_chunks
from lmsenh.io.audio.recording import Recording

if TYPE_CHECKING:
    import av

# These describe the old file's encoding or level, and would be untrue of the new one.
_OF_THE_ENCODING = re.compile(
    r"encoder(_options)?|major_brand|minor_version|compatible_brands|duration|tlen|itun.*|(replaygain|r128)_.*"
    r"|id3v2_priv\..*|sample_.*|waveformatextensible_.*|wmfsdk.*|isvbr|deviceconformancetemplate",
    re.IGNORECASE,
)
_KEPT_CHUNKS = (b"bext", b"iXML", b"cue ", b"LIST", b"id3 ", b"ID3 ")
_LONGEST_CHUNK = 1 << 20
_BEXT_SIZE, _BEXT_TIME_REFERENCE = 602, 338  # bytes; the reference counts samples since midnight
_INFO_NAMES = {
    **{"title": b"INAM", "artist": b"IART", "album": b"IPRD", "comment": b"ICMT", "copyright": b"ICOP"},
    **{"date": b"ICRD", "genre": b"IGNR", "track": b"IPRT", "language": b"ILNG", "encoded_by": b"ITCH"},
}
_MUXERS = {"OGG": ("ogg", {}), "FLAC": ("flac", {}), "MP3": ("mp3", {}), "AIFF": ("aiff", {"write_id3v2": "1"})}


@dataclass(frozen=True)
class Tags:
    texts: dict[str, str] = field(default_factory=dict)  # by FFmpeg's names
    chunks: list[tuple[bytes, bytes]] = field(default_factory=list)  # a WAV file's own, which say more

    @classmethod
    def of(cls, recording: Recording) -> "Tags":
        texts = {name: text for name, text in recording.tags.items() if not _OF_THE_ENCODING.fullmatch(name)}
        file, chunks = recording.file, []
        for name, offset, size in wav_chunks(file) if is_wav(file) else ():
            if name in _KEPT_CHUNKS and size and size <= min(_LONGEST_CHUNK, file.size - offset):
                is_info = (name, file.at(offset, 4)) == (b"LIST", b"INFO")
                if texts or not is_info:  # or else it names only the program that wrote the file
                    chunks.append((name, file.at(offset, size)))
        return cls(texts, chunks)


def add_tags(path: Path, kind: str, tags: Tags) -> None:
    """Finish a file that libsndfile wrote, which knows few tags, and gives each Ogg stream a random number."""
    if kind in ("WAV", "RF64"):
        _append_chunks(path, kind, _wav_chunks(tags))
    elif kind == "OGG" or (kind in _MUXERS and tags.texts):
        _remux(path, *_MUXERS[kind], tags.texts)


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def _wav_chunks(tags: Tags) -> bytes:
    """The input's own chunks, or for another format the same made from its texts."""
    if tags.chunks:
        return b"".join(_chunk(*chunk) for chunk in tags.chunks)
    texts = {name.lower(): text for name, text in tags.texts.items()}
    info = b"".join(_chunk(name, texts[key].encode() + b"\0") for key, name in _INFO_NAMES.items() if key in texts)
    chunks = _chunk(b"LIST", b"INFO" + info) if info else b""
    if re.fullmatch("[0-9]{1,18}", reference := texts.get("time_reference", "")):
        bext = bytes(_BEXT_TIME_REFERENCE) + struct.pack("<Q", int(reference))
        chunks += _chunk(b"bext", bext.ljust(_BEXT_SIZE, b"\0"))
    return chunks


def _append_chunks(path: Path, kind: str, chunks: bytes) -> None:
    if chunks:
        with path.open("r+b") as file:
            file.write(bytes(file.seek(0, os.SEEK_END) % 2) + chunks)
            size, (offset, layout) = file.tell() - 8, (4, "<I") if kind == "WAV" else (20, "<Q")
            file.seek(offset)
            file.write(struct.pack(layout, size))


def _remux(path: Path, muxer: str, options: dict[str, str], texts: dict[str, str]) -> None:
    """Copy the packets, undecoded, into a file with the tags."""
    import av

    with (
        atomic(path) as temporary,
        path.open("rb") as plain,
        temporary.open("wb") as tagged,
        av.open(plain, "r", muxer) as source,
        av.open(tagged, "w", muxer, container_options={"fflags": "+bitexact", **options}) as target,
    ):
        target.metadata.update(texts)
        original = source.streams.audio[0]
        track, packets = target.add_stream_from_template(original), (one for one in source.demux(original) if one.size)
        for packet in _timed_by_decoding(packets, original) if muxer == "ogg" else packets:
            packet.stream = track
            target.mux(packet)


def _timed_by_decoding(packets: Iterable["av.Packet"], track: "av.AudioStream") -> Iterator["av.Packet"]:
    """FFmpeg's times for Vorbis packets are up to a block out, and the last one's sets the length of an Ogg file."""
    from fractions import Fraction

    import av

    end = 0
    for packet in map(av.Packet, map(bytes, packets)):
        packet.time_base, packet.pts, packet.dts = Fraction(1, track.codec_context.rate), end, end
        packet.duration = min(sum(frame.samples for frame in track.decode(packet)), (track.duration or 0) - end)
        end += packet.duration
        yield packet
