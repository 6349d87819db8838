"""FFmpeg's demuxers and decoders, confined to the bytes that they are given."""

import re
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Disposition

from lmsenh.io.audio.containers import NoSoundError, UnknownFormatError, missing_sizes, wav_data
from lmsenh.io.audio.span import Span

_TELEPHONE = ("ul", "al", "sln")  # bare samples at 8 kHz
# Suffixes that select a format where the header is missing or follows junk, each with FFmpeg's name for the format.
_HINTS = {
    **{suffix: suffix for suffix in ("mp3", "mp2", "aac", "ac3", "gsm", "g722", "g729", "sln")},
    **dict.fromkeys(("ul", "ulaw", "mulaw", "pcmu"), "ul"),
    **dict.fromkeys(("al", "alaw", "pcma"), "al"),
}
# Refused formats: playlists and network streams; images; and headerless AMR, which FFmpeg detects wrongly.
_NOT_AUDIO = re.compile(r"concat|dash|hls|imf|sdp|rtp|rtsp|sap|vobsub|webm_dash_manifest|image2.*|.*_pipe|amr[nw]b")
_FORMATS = ",".join(sorted(name for name in av.formats_available if not _NOT_AUDIO.fullmatch(name)))
# Bytes of a tag that are not UTF-8 come as surrogates. PyAV 18 has to be told so.
_RAW_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
_UNLISTED_STREAMS = ("flv", "mpeg")  # a stream is known only from its first packet, however late that comes
_LONG_SEARCH = {"probesize": str(1 << 28), "analyzeduration": str(1 << 40)}  # bytes, which FFmpeg holds; microseconds
_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}
_TAG = re.compile(b"ID3|TAG")  # between joined files, and after the last
_SAMPLE_FORMATS = {  # the type, zero and full scale of each
    "u8": ("u1", 128, 2.0**7),
    "s16": ("i2", 0, 2.0**15),
    "s32": ("i4", 0, 2.0**31),
    "s64": ("i8", 0, 2.0**63),
    "flt": ("f4", 0, 1.0),
    "dbl": ("f8", 0, 1.0),
}


class Decoder:
    """A file's audio stream, and the state of its decoding."""

    def __init__(self, container: InputContainer) -> None:
        self.container, self.track = container, _sound_track(container)
        self.format = container.format.name.partition(",")[0]  # "mov" stands for MP4 too, "matroska" for WebM
        pictures = (one for one in container.streams.video if not one.disposition & Disposition.attached_pic)
        self.picture = next(pictures, None)  # cover art does not count
        self.is_vorbis_file = (self.format, self.track.name, self.picture) == ("ogg", "vorbis", None)
        self.may_change_clock = bool(container.format.flags & cast(int, Flags.ts_discont.value))
        self.picture_seconds = 0.0  # so far; counted only where the clock may change
        self._streams = [self.track, self.picture] if self.picture and self.may_change_clock else [self.track]
        for stream in container.streams:
            stream.discard = Discard.default if stream in self._streams else Discard.all
        self.good = self.bad = 0  # packets; the bad ones are counted when a good one follows
        self.bad_at_end = 0
        self.last: av.Packet | None = None  # the last good packet
        self.has_stopped = False  # the demuxer gave up

    @property
    def stated_seconds(self) -> float:
        if self.track.duration or len(self.container.streams) > 1:
            return float((self.track.duration or 0) * (self.track.time_base or 0))
        return self.container_seconds

    @property
    def container_seconds(self) -> float:
        return (self.container.duration or 0) / av.time_base

    def ends_as_stated(self) -> bool:
        """Whether a seek finds a frame that ends at the track's duration."""
        with suppress(av.FFmpegError):
            self.container.seek((self.track.duration or 0) - 1, stream=self.track)
            last = self.frames(deque(self.packets(), maxlen=1))
            return any((frame.pts or 0) + frame.samples == self.track.duration for frame in last)
        return False

    @property
    def tags(self) -> dict[str, str]:
        """Bytes that are not UTF-8 are read as Latin-1, which is RIFF's default and ID3v1's only encoding."""
        tags = self.container.metadata | (self.track.metadata if self.format == "ogg" else {})
        return {name.translate(_LATIN_1): text.translate(_LATIN_1) for name, text in tags.items()}

    def packets(self) -> Iterator[av.Packet]:
        try:
            for packet in self.container.demux(self._streams):
                if packet.stream is self.picture:
                    self.picture_seconds += float((packet.duration or 0) * packet.time_base)
                elif packet.size:
                    yield packet
        except av.FFmpegError:
            self.has_stopped = True
        except IndexError:  # PyAV's, after the last packet, if a stream began in mid-file
            pass

    def frames(self, packets: Iterable[av.Packet] | None = None) -> Iterator[av.AudioFrame]:
        """As the ffmpeg command does, pass over the packets that do not decode."""
        for packet in self.packets() if packets is None else packets:
            self._fix_trimming(packet)
            try:
                yield from self.track.decode(packet)
            except av.FFmpegError:
                self.bad_at_end += not _TAG.search(bytes(packet))
            else:
                self.good, self.bad, self.bad_at_end, self.last = self.good + 1, self.bad + self.bad_at_end, 0, packet
        with suppress(av.FFmpegError):
            yield from self.track.decode(None)

    def blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """(sample rate, samples) for each frame."""
        left = (self.track.duration or -1) if self.is_vorbis_file else -1  # its last frame is padded past that
        for frame in self.frames():
            yield frame.rate, samples_of(frame)[: left if left >= 0 else None]
            left -= frame.samples

    def _fix_trimming(self, packet: av.Packet) -> None:
        """Correct the number of samples that a packet tells the decoder to drop, which is wrong for some Opus and
        Vorbis.
        """
        if packet.has_sidedata("skip_samples"):
            codec, trimming = self.track.codec_context, packet.get_sidedata("skip_samples")
            start, end, reasons = struct.unpack("<IIH", bytes(trimming))
            if codec.name == "opus" and start:  # in WebM from FFmpeg 5, unless its input was at 48 kHz
                start = max(start, int.from_bytes((codec.extradata or b"")[10:12], "little"))
            if self.is_vorbis_file:  # FFmpeg's are up to a block out; the last page has the true length
                end = 0
            trimming.update(struct.pack("<IIH", start, end, reasons))
            packet.set_sidedata(trimming)


@contextmanager
def open_decoder(file: Span, suffix: str) -> Iterator[Decoder]:
    """FFmpeg never sees the path, so it cannot take it for a protocol or a pattern, and it may open nothing itself."""
    file, options, hint = file.part(), {"protocol_whitelist": "none"}, _HINTS.get(suffix.lower().lstrip("."), "")
    file.name, file.corrections = f"{file.name}.{hint}", missing_sizes(file)
    known = "flac" if file.at(0, 4) == b"fLaC" else None  # naming the usual formats spares FFmpeg its search
    if data := wav_data(file):
        known = "wav"
        options |= {"probesize": "32", "max_probe_packets": "1", "ignore_length": str(int(data[1] is None))}
    if not known:
        options |= {"format_whitelist": _FORMATS} | ({"sample_rate": "8000"} if hint in _TELEPHONE else {})
    try:
        for search in {}, _LONG_SEARCH:
            file.seek(0)
            with av.open(file, "r", known, container_options=options | search, **_RAW_TAGS) as container:
                if search or container.streams.audio or container.format.name not in _UNLISTED_STREAMS:
                    yield Decoder(container)
                    return
    except av.FFmpegError:
        raise UnknownFormatError from None


def _sound_track(container: InputContainer) -> av.AudioStream:
    """The track that a player would choose: one marked as the default, and then the one with most channels."""
    tracks = [track for track in container.streams.audio if track.codec_context]
    if not tracks:
        raise NoSoundError("FFmpeg has no decoder for its audio" if container.streams.audio else "has no sound track")
    chosen = max(
        tracks, key=lambda track: (bool(track.disposition & Disposition.default), track.codec_context.channels)
    )
    if chosen.codec_context.name == "flac":  # or else a damaged frame is decoded, into loud noise
        chosen.codec_context.options = {"err_detect": "crccheck+explode"}
    return chosen


def samples_of(frame: av.AudioFrame) -> np.ndarray:
    """(samples, channels) float32 on the scale ±1."""
    dtype, zero, full_scale = _SAMPLE_FORMATS[frame.format.name.removesuffix("p")]
    if frame.format.is_planar:
        audio = np.empty((frame.samples, frame.layout.nb_channels), np.float32)
        for channel, plane in enumerate(frame.planes):
            audio[:, channel] = np.frombuffer(bytes(plane), dtype, frame.samples)
    else:
        values = np.frombuffer(bytes(frame.planes[0]), dtype, frame.samples * frame.layout.nb_channels)
        audio = values.reshape(frame.samples, -1).astype(np.float32)
    return (audio - zero if zero else audio) / full_scale


def plays(file: Span, suffix: str) -> bool | None:
    """Whether a file starts with sound; None if FFmpeg cannot open it."""
    try:
        with open_decoder(file, suffix) as decoder:
            has_frames = bool(list(decoder.frames(islice(decoder.packets(), 20))))
            return has_frames and decoder.good > decoder.bad + decoder.bad_at_end
    except NoSoundError:
        return False
    except UnknownFormatError:
        return None
