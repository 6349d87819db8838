"""One recording: its rate, channels and exact length, checks for truncation, and reading from any position."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

import numpy as np
import soxr

from lmsenh.dsp.samples import MAX_SECONDS, check_shape
from lmsenh.errors import InputError
from lmsenh.io.audio import containers
from lmsenh.io.audio.containers import NoSoundError, UnknownFormatError
from lmsenh.io.audio.source import Source, open_bytes, spooled
from lmsenh.io.audio.span import Span

if TYPE_CHECKING:  # FFmpeg's libraries take 25 ms to load, which a plain WAV file does without
    from lmsenh.io.audio.decode import Decoder

# Formats whose headers count their samples. For most others, FFmpeg's duration is a guess from the bit rate.
_COUNTED = ("ape", "au", "flac", "nistsphere", "tta", "wv")
_TIMED = ("avi", "flv", "matroska", "mov", "ogg")  # these state a duration, and FFmpeg skips damage in them silently
_SUBTYPES = {"pcm_f64": "DOUBLE", "pcm_f32": "FLOAT", "pcm_s32": "PCM_32", "pcm_s24": "PCM_24"}
_PCM = re.compile(r"pcm_(?:[suf](8|16|24|32|64)(?:le)?|alaw|mulaw)")
_PLAIN: dict[str, np.dtype] = {"PCM_16": np.dtype("<i2"), "FLOAT": np.dtype("<f4")}
_GUESS_SLACK = 0.2  # seconds by which a program that writes to a pipe may overestimate its length
_DELAY_SLACK = 0.1  # seconds of an encoder's delay and padding, which a container counts in the length
_MAX_AFTER_END = 1 << 16  # bytes of an unfinished packet, or of tags
_COMPRESSED_BYTES_A_SECOND = 8000
_NOT_AUDIO = "not audio in a format that FFmpeg knows, or damaged"
_ABRUPT = "may be cut short: its stream ends abruptly"


class Recording:
    """PCM WAV and FLAC are measured by their headers and read by seeking. Anything else is decoded to be measured."""

    rate: int
    channels: int
    length: int  # samples
    video_streams: tuple[int, int] | None = None  # the indices of the sound and the picture

    def __init__(self, location: str) -> None:
        self.location, self._is_command = location, Source(location).is_command
        self.truncation_warning: str | None = None  # why it may be truncated, if no header settles that
        self.tags: dict[str, str] = {}
        self._warnings: set[str] = set()
        self._warned: set[str | None] = {None}
        with self._reading():
            self.file = open_bytes(Source(location))
            self._samples: Span | None = None  # of a plain WAV file
            if plain := containers.plain_wav(self.file):
                self.subtype, self.rate, self.channels, self._samples = plain
                check_shape(self.rate, self.channels, location)
                self.length = self._samples.size // (_PLAIN[self.subtype].itemsize * self.channels)
            else:
                self._probe()
        self._check_length(self.length / self.rate)
        if not self.length:
            raise self._error("holds no samples")

    def _probe(self) -> None:
        self._links = containers.links(self.file)
        for link in self._links:
            self._check_size(link)
        with _open(self._links[0], self.location) as decoder:
            self._describe(decoder)
            length = self._seekable_length(decoder) if len(self._links) == 1 else None
        self._is_seekable = length is not None
        self.length = self._measure() if length is None else length

    def blocks(self, first: int, count: int) -> Iterator[np.ndarray]:
        """`count` samples from `first` on, in (samples, channels) float32 blocks of any size."""
        with self._reading():
            if self._samples:
                blocks = self._from_samples(self._samples, _PLAIN[self.subtype], first)
            elif self._is_seekable:
                blocks = self._from(first)
            elif count == self.length:
                blocks = self._decoded()
            else:
                blocks = self._from_samples(self._spool, np.dtype(np.float32), first)
            for block in blocks:
                yield block[:count]
                if (count := count - len(block)) <= 0:
                    break
        if count > 0:
            raise self._error("cut short: it holds less than its header claims")
        for warning in sorted({self.truncation_warning, *self._warnings} - self._warned, key=str):
            logging.getLogger("lmsenh").warning("%s: %s", self.location, warning)
            self._warned.add(warning)

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.location}: {cause}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Name this recording in every error, so that a writer does not report the error as its own."""
        try:
            yield
        except NoSoundError as error:
            raise self._error(self._sphere_advice() or str(error)) from None
        except UnknownFormatError:
            raise self._error(self._sphere_advice() or _NOT_AUDIO) from None
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from None

    def _sphere_advice(self) -> str | None:
        head = self.file.at(0, 1024)
        if head.startswith(b"NIST_1A") and (b"law,embedded" in head or b"shortpack" in head):
            return "SPHERE in a compression that FFmpeg lacks: list it in a wav.scp as `sph2pipe -f wav FILE |`"
        return None

    def _check_size(self, link: Span) -> None:
        stated = containers.stated_size(link)
        if stated > link.size and not (self._is_command and containers.is_wav(link)):
            raise self._error(f"cut short: holds {link.size} of the {stated} bytes that its headers call for")
        if containers.lacks_end(link):
            self.truncation_warning = _ABRUPT
        if containers.has_broken_tag(link):
            self._warnings.add("damaged or cut short: a part of it cannot be read, so sound may be missing")
        if containers.has_unlisted_samples(link):
            self._warnings.add("holds more than its header states; only `ffmpeg -ignore_length 1` reads the rest")

    def _check_length(self, seconds: float) -> None:
        if seconds > MAX_SECONDS:
            raise self._error(f"longer than the limit of {MAX_SECONDS // 3600} hours")

    def _describe(self, decoder: "Decoder") -> None:
        container, track, codec = decoder.container, decoder.track, decoder.track.codec_context
        if not codec.channels:  # the sound starts after the part in which FFmpeg looks for it
            next(decoder.frames(), None)
        self.rate, self.channels = codec.rate, codec.channels
        if not self.channels:
            raise self._error(_NOT_AUDIO)
        check_shape(self.rate, self.channels, self.location)
        is_deep = codec.format is not None and codec.format.packed.name == "s32"
        self.subtype = _SUBTYPES.get(codec.name[:7], "PCM_24" if is_deep else "PCM_16")
        self.tags = decoder.tags
        self.video_streams = (track.index, decoder.picture.index) if decoder.picture else None
        if (count := len(container.streams.audio)) > 1:
            self._warnings.add(f"has {count} sound tracks; only stream {track.index} is read")
        if decoder.format in _COUNTED:
            self._check_length(decoder.stated_seconds)
        elif decoder.format != "wav" and decoder.container_seconds > MAX_SECONDS:  # perhaps a bad guess
            for ticks in accumulate(packet.duration or 0 for packet in decoder.packets()):
                self._check_length(ticks * float(track.time_base or 0))

    def _seekable_length(self, decoder: "Decoder") -> int | None:
        """The length, if it is known without decoding and seeking is exact."""
        track = decoder.track
        if (pcm := _PCM.fullmatch(str(track.name))) and (data := containers.wav_data(self.file)):
            width = int(pcm[1] or 8) // 8 * self.channels
            if track.codec_context.bit_rate != 8 * width * self.rate:  # FFmpeg seeks by it
                return None
            stated, held = data[1], self.file.size - data[0]
            if stated is not None and stated - held > _GUESS_SLACK * width * self.rate:
                self.truncation_warning = f"may be cut short: wrote {held} of the {stated} bytes in its header"
            return (held if stated is None else min(stated, held)) // width
        if decoder.format == "flac" and track.duration and not track.start_time and decoder.ends_as_stated():
            return track.duration
        return None

    def _from(self, first: int) -> Iterator[np.ndarray]:
        """Frames carry their positions here, so silence can take the place of a damaged one."""
        from lmsenh.io.audio.decode import samples_of

        with _open(self.file, self.location) as decoder:
            if first:
                decoder.container.seek(first, stream=decoder.track)
            for frame in decoder.frames():
                start = frame.pts or 0
                if (frame.rate, frame.layout.nb_channels) != (self.rate, self.channels) or start >= self.length:
                    continue
                while first < start:
                    self._warnings.add("damaged: silence stands for the frames that do not decode")
                    yield (gap := np.zeros((min(start - first, self.rate), self.channels), np.float32))
                    first += len(gap)
                if start + frame.samples > first:
                    yield samples_of(frame)[first - start :]
                    first = start + frame.samples

    def _measure(self) -> int:
        length = 0
        for block in self._decoded():
            length += len(block)
            self._check_length(length / self.rate)
        return length

    def _decoded(self) -> Iterator[np.ndarray]:
        """Decode the whole recording. Later parts with another rate or other channels are converted to those of the
        start.
        """
        decoded = (pair for link in self._links for pair in self._link_blocks(link))
        for (rate, channels), run in groupby(decoded, lambda pair: (pair[0], pair[1].shape[1])):
            check_shape(rate, channels, self.location)
            blocks: Iterable[np.ndarray] = (block for _, block in run)
            if channels != self.channels:
                blocks = (block.mean(axis=1, keepdims=True).repeat(self.channels, axis=1) for block in blocks)
            yield from blocks if rate == self.rate else _resampled(blocks, rate, self.rate, self.channels)

    def _link_blocks(self, link: Span) -> Iterator[tuple[int, np.ndarray]]:
        """(sample rate, samples) for each block."""
        from lmsenh.io.audio.timeline import in_time_with_picture

        seconds = 0.0
        with _open(link, self.location) as decoder:
            blocks = in_time_with_picture(decoder, decoder.picture) if decoder.picture else decoder.blocks()
            for rate, block in blocks:
                yield rate, block
                seconds += len(block) / rate
            self._check_end(link, decoder, seconds)

    def _check_end(self, link: Span, decoder: "Decoder", seconds: float) -> None:
        """Check one of the concatenated files for truncation and damage, after it has been decoded."""
        shortfall = f"holds {seconds:.3f} of the {decoder.stated_seconds:.3f} s in its header"
        is_short = seconds < decoder.stated_seconds - 1.5 / self.rate
        ends_abruptly, last = decoder.bad_at_end or decoder.has_stopped, decoder.last
        if decoder.bad + decoder.bad_at_end > decoder.good:
            raise self._error("damaged: most of its packets do not decode")
        if decoder.has_stopped and last and link.size - (last.pos or 0) - last.size > _MAX_AFTER_END:
            raise self._error(f"damaged: FFmpeg cannot read past {seconds:.3f} s")
        if decoder.format == "flac" and is_short and not ends_abruptly:  # as when ffmpeg copies part of a file
            self.truncation_warning = f"may be cut short: {shortfall}"
        elif is_short and decoder.format in _COUNTED:
            raise self._error(f"cut short: {shortfall}")
        elif decoder.format == "mp3":  # whose tags and padding look like bad packets
            if is_short and containers.stated_mp3_size(link) > link.size:
                raise self._error(f"cut short: {shortfall}")
            if last and containers.is_partial_mp3_frame(bytes(last), float((last.duration or 0) * last.time_base)):
                self.truncation_warning = _ABRUPT
        elif ends_abruptly and not containers.stated_size(link):
            self.truncation_warning = _ABRUPT
        if decoder.bad:
            self._warnings.add(f"damaged: {decoder.bad} packet(s) that do not decode are left out")
        if decoder.format in _TIMED and seconds < decoder.stated_seconds - _DELAY_SLACK:
            self._warnings.add(f"damaged: parts are missing, so it {shortfall}")

    @cached_property
    def _spool(self) -> Span:
        """Seeking in a lossy stream is not exact, so its segments share one decoded copy."""
        return spooled((block.tobytes() for block in self._decoded()), self.location)

    def _from_samples(self, samples: Span, dtype: np.dtype, first: int) -> Iterator[np.ndarray]:
        width = dtype.itemsize * self.channels
        for start in range(first, self.length, self.rate):
            data = samples.at(start * width, self.rate * width)
            block = np.frombuffer(data, dtype, len(data) // width * self.channels).reshape(-1, self.channels)
            yield block / np.float32(32768 if dtype.kind == "i" else 1)


def _open(file: Span, location: str) -> AbstractContextManager["Decoder"]:
    from lmsenh.io.audio.decode import open_decoder

    return open_decoder(file, os.path.splitext(location)[1])


def stated_seconds(location: str) -> float:
    """What the header says or FFmpeg guesses, with nothing decoded or checked; 0 for a file that does not open."""
    with suppress(InputError, OSError, NoSoundError, UnknownFormatError):
        if plain := containers.plain_wav(file := open_bytes(Source(location))):
            subtype, rate, channels, samples = plain
            return samples.size / (_PLAIN[subtype].itemsize * channels * rate)
        with _open(file, location) as decoder:
            return decoder.container_seconds or file.size / _COMPRESSED_BYTES_A_SECOND
    return 0.0


def _resampled(blocks: Iterable[np.ndarray], rate: int, target: int, channels: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(rate, target, channels)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True)
