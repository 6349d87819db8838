"""Audio in any format that libsndfile knows, checked as it is read."""

import errno
import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic
from lmsenh.io.source import Source, open_bytes
from lmsenh.samples import MAX_SECONDS, check_samples, check_shape, resample

MAX_OVERSHOOT = 0.5  # seconds that a segment may end past its recording, as in Kaldi
OUTPUT_FORMATS = {".wav": "WAV", ".flac": "FLAC", ".ogg": "OGG", ".mp3": "MP3", ".sph": "NIST", ".aiff": "AIFF"}
_COMPRESSED = ("FLAC", "OGG", "MP3")  # libsndfile does not report a failure to write their last frames
_DISK_FULL = "cannot be written: is the disk full?"
_UNKNOWN_LENGTH = 1 << 62
_SET_ADD_PEAK_CHUNK = 0x1050


class _Decoder(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Keep soundfile from seeking after each read, which breaks MP3 and FLAC of unknown length."""
        return False


class Reader:
    """An open source."""

    def __init__(self, source: Source, file: soundfile.SoundFile, length: int) -> None:
        self._source, self._file = source, file
        self.rate: int = file.samplerate
        self.subtype: str = file.subtype
        self.channels: int = file.channels if source.channel < 0 else 1
        seconds = length / self.rate
        if not length:
            raise InputError(f"{source.location}: holds no samples")
        if seconds > MAX_SECONDS:
            raise InputError(f"{source.location}: longer than the limit of {MAX_SECONDS // 3600} hours")
        if source.channel >= file.channels:
            raise InputError(f"{source.location}: has no channel {source.channel} (the first is 0)")
        if source.start >= seconds or source.end > seconds + MAX_OVERSHOOT:
            raise InputError(
                f"{source.location}: the segment {source.start:g} to {source.end:g} s overshoots its {seconds:.3f} s"
            )
        self._first = round(source.start * self.rate)
        self.samples: int = (length if source.end < 0 else min(round(source.end * self.rate), length)) - self._first
        if self.samples <= 0:
            raise InputError(f"{source.location}: the segment at {source.start:g} s holds no samples")

    def seconds(self) -> Iterator[np.ndarray]:
        """(rate, channels) float32 blocks on the scale ±1; the last may be shorter."""
        if self._first:
            self._file.seek(self._first)
        for start in range(0, self.samples, self.rate):
            count = min(self.rate, self.samples - start)
            block = self._file.read(count, dtype="float32", always_2d=True)
            if len(block) < count:
                raise InputError(f"{self._source.location}: cut short: it holds less than its header claims")
            if self._source.channel >= 0:
                block = block[:, [self._source.channel]]
            check_samples(block, self._source.location)
            yield block


@contextmanager
def open_audio(source: Source | Path | str) -> Iterator[Reader]:
    """A `str` is an entry of wav.scp, so it may be a command; a `Path` is always a file."""
    if not isinstance(source, Source):
        source = file_source(source) if isinstance(source, Path) else Source(source)
    descriptor = open_bytes(source)
    is_shortened = b"embedded-shorten" in os.pread(descriptor, 1024, 0)
    try:
        with _Decoder(descriptor) as file:
            check_shape(file.samplerate, file.channels, source.location)
            if file.format != "MP3" and file.frames < _UNKNOWN_LENGTH:
                yield Reader(source, file, file.frames)
                return
        length = _count(source.location, repr(Source(source.location).identity()))
        with _Decoder(open_bytes(source)) as file:
            yield Reader(source, file, length)
    except soundfile.LibsndfileError as error:
        cause = f"not audio in a known format, or damaged ({error.error_string.rstrip('.')})"
        if is_shortened:
            cause = "shorten-compressed SPHERE: list it in a wav.scp as `sph2pipe -f wav FILE |`, or convert it"
        raise InputError(f"{source.location}: {cause}") from None


@lru_cache(maxsize=1)
def _count(location: str, identity: str) -> int:
    """The length of a recording whose header gives none, or a guess."""
    with _Decoder(open_bytes(Source(location))) as file:
        length = 0
        while length <= MAX_SECONDS * file.samplerate and (count := len(file.read(1 << 16, dtype="int16"))):
            length += count
        return length


def file_source(path: Path) -> Source:
    """The source for a file, which is never taken for a command."""
    if path.name.endswith("|"):
        raise InputError(f'{path}: a file name cannot end in "|"; commands belong in a wav.scp')
    return Source(str(path.absolute()))


def duration(source: Source | Path | str) -> float:
    with open_audio(source) as reader:
        return reader.samples / reader.rate


def read_audio(source: Source | Path | str, rate: int | None = None) -> tuple[np.ndarray, int]:
    """All of a source as (samples, channels) float32, resampled if a rate is given, and its rate."""
    with open_audio(source) as reader:
        audio = np.concatenate(list(reader.seconds()))
        return resample(audio, reader.rate, rate or reader.rate), rate or reader.rate


def output_format(path: Path) -> str:
    if path.suffix.lower() not in OUTPUT_FORMATS:
        raise InputError(f"{path}: the name of an output file must end in one of {' '.join(OUTPUT_FORMATS)}")
    return OUTPUT_FORMATS[path.suffix.lower()]


def write_blocks(
    path: Path,
    blocks: Iterable[np.ndarray],
    rate: int,
    channels: int = 1,
    subtype: str = "PCM_16",
    like: Reader | None = None,
) -> None:
    """Write atomically in the format that the suffix names, with the tags of `like`.

    Nothing clips: a file whose peak would pass full scale is scaled down as a whole.
    """
    kind = output_format(path)
    if not soundfile.check_format(kind, subtype):
        subtype = "PCM_24" if soundfile.check_format(kind, "PCM_24") else soundfile.default_subtype(kind)
    samples = 0
    with atomic(path) as temporary:
        temporary.touch()
        try:
            with soundfile.SoundFile(os.fsencode(temporary), "w", rate, channels, subtype, format=kind) as file:
                # That chunk of float files holds the time of day, so that no two runs would give the same bytes.
                soundfile._snd.sf_command(file._file, _SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0)
                for block in blocks if subtype == "FLOAT" else _within_full_scale(blocks):
                    if subtype == "PCM_16":
                        block = np.minimum(np.rint(block * 32768), 32767).astype(np.int16)
                    file.write(block)
                    samples += len(block)
        except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole
            cause = getattr(error, "error_string", "System error")
            if cause.startswith("System error"):
                raise OSError(errno.ENOSPC, _DISK_FULL) from None
            raise InputError(f"{path}: {cause}") from None
        if kind in _COMPRESSED and _readable_samples(temporary) < samples:
            raise OSError(errno.ENOSPC, _DISK_FULL)


def _readable_samples(path: Path) -> int:
    try:
        with open_audio(path) as reader:
            return sum(map(len, reader.seconds()))
    except InputError:
        return 0


def _within_full_scale(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same float32 blocks, all scaled down alike if their peak is above 1. They wait on disk meanwhile."""
    with tempfile.SpooledTemporaryFile(1 << 24) as spool:
        peak, shapes = np.float32(1), []
        for block in blocks:
            peak = np.float32(np.abs(block).max(initial=peak))
            shapes.append(block.shape)
            spool.write(block.astype(np.float32).tobytes())
        spool.seek(0)
        for shape in shapes:
            yield np.frombuffer(spool.read(4 * math.prod(shape)), np.float32).reshape(shape) / peak


def write_audio(path: Path, audio: np.ndarray, rate: int, subtype: str = "PCM_16") -> None:
    """`write_blocks` for (samples,) or (samples, channels) in memory."""
    write_blocks(path, [audio], rate, 1 if audio.ndim == 1 else audio.shape[1], subtype)
