"""Reading audio, checked as it is read, and writing it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from lmsenh.dsp.samples import check_samples, resample
from lmsenh.errors import InputError
from lmsenh.io.audio.channel_files import members
from lmsenh.io.audio.encode import encode, spool
from lmsenh.io.audio.joined import open_recording, regrouped
from lmsenh.io.audio.recording import Recording, stated_seconds
from lmsenh.io.audio.source import Source, file_identity
from lmsenh.io.audio.tags import Tags

MAX_OVERSHOOT = 0.5  # seconds that a segment may end past its recording, as in Kaldi
OUTPUT_FORMATS = {".wav": "WAV", ".flac": "FLAC", ".ogg": "OGG", ".mp3": "MP3", ".sph": "NIST", ".aiff": "AIFF"}
_BYTES_A_SECOND = 32000
_SHARED_RECORDINGS = 4  # room for a recording, its reference and noise; each may take space in TMPDIR


class Reader:
    """An open source."""

    def __init__(self, source: Source, recording: Recording) -> None:
        self._source, self.recording = source, recording
        self.rate: int = recording.rate
        self.subtype: str = recording.subtype  # soundfile's name; PCM_16 for a lossy codec
        self.channels: int = recording.channels if source.channel < 0 else 1
        self.peak = 0.0  # of the samples read so far
        length, seconds = recording.length, recording.length / self.rate
        if source.channel >= recording.channels:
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
        for block in regrouped(self.recording.blocks(self._first, self.samples), self.rate):
            if self._source.channel >= 0:
                block = block[:, [self._source.channel]]
            check_samples(block, self._source.location)
            self.peak = max(self.peak, float(np.abs(block).max()))
            yield block


@contextmanager
def open_audio(source: Source | Path | str) -> Iterator[Reader]:
    """A `str` is an entry of wav.scp, so it may be a command; a `Path` is always a file."""
    if not isinstance(source, Source):
        source = file_source(source) if isinstance(source, Path) else Source(source)
    if source == Source(source.location) and not source.is_command:
        yield Reader(source, open_recording(source.location))
        return
    recording = _shared(source.location, tuple(map(file_identity, source.files())))
    if isinstance(recording, str):
        raise InputError(recording)
    yield Reader(source, recording)


@lru_cache(maxsize=_SHARED_RECORDINGS)
def _shared(location: str, identities: object) -> Recording | str:
    """Cached, so that a recording's consecutive segments share one run of its command, or its error message."""
    try:
        return open_recording(location)
    except InputError as error:
        return str(error)


def forget_recordings() -> None:
    """Clear the cache at the end of a job. This frees TMPDIR, and makes the next job run each command again."""
    _shared.cache_clear()


def validate_audio(source: Source) -> None:
    """Read all of a source. Unlike normal reading, this also refuses one that is only suspected to be truncated."""
    with open_audio(source) as reader:
        if reader.recording.truncation_warning:
            raise InputError(f"{source.location}: {reader.recording.truncation_warning}")
        for _ in reader.seconds():
            pass


def file_source(path: Path) -> Source:
    """The source for a file, which is never taken for a command."""
    if path.name.endswith("|"):
        raise InputError(f'{path}: a file name cannot end in "|"; commands belong in a wav.scp')
    return Source(str(path.absolute()))


def duration(source: Source | Path | str) -> float:
    with open_audio(source) as reader:
        return reader.samples / reader.rate


def estimated_seconds(source: Source) -> float:
    """A duration for balancing jobs. No command is run, and bad files are left for their job to report."""
    if source.end >= 0:
        return source.end - source.start
    if source.is_command:
        return max([os.path.getsize(path) / _BYTES_A_SECOND for path in source.files()], default=1.0)
    return max(stated_seconds([*members(source.location), source.location][0]) - source.start, 0.0)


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

    Nothing clips: a file whose peak would pass full scale is scaled down as a whole. A float WAV holds any level, and
    is scaled only so as not to pass a full scale that `like` kept to.
    """
    kind = output_format(path)
    with spool(blocks, channels, path) as audio:
        is_free = (kind, subtype) == ("WAV", "FLOAT") and (like is None or like.peak > 1)
        tags = Tags.of(like.recording) if like else Tags()
        encode(path, audio, rate, kind, subtype, tags, may_pass_full_scale=is_free)


def write_audio(path: Path, audio: np.ndarray, rate: int, subtype: str = "PCM_16") -> None:
    """`write_blocks` for (samples,) or (samples, channels) in memory."""
    write_blocks(path, [audio], rate, 1 if audio.ndim == 1 else audio.shape[1], subtype)
