"""Writing audio with libsndfile: within full scale, atomically, and with the same bytes on every run."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Literal

import numpy as np
import soundfile

from lmsenh.dsp.samples import HEADROOM
from lmsenh.errors import InputError
from lmsenh.io.atomic import TEMPORARY, atomic
from lmsenh.io.audio.recording import Recording
from lmsenh.io.audio.tags import Tags, add_tags

_SPOOL_IN_MEMORY = 1 << 24  # bytes
_BLOCK = 1 << 14  # samples; libvorbis overflows the stack on long blocks
_LONGEST_WAV = 0xFFF00000  # bytes of samples that leave a 32-bit size room for the tags
_SAMPLE_BYTES = {"PCM_16": 2, "PCM_24": 3}
_COMPRESSED = ("FLAC", "OGG", "MP3")  # libsndfile does not report a failure to write their last frames
_DISK_FULL = "cannot be written: is the disk full?"


@dataclass
class Spool:
    """Samples that are buffered until their peak is known."""

    file: IO[bytes]
    channels: int
    samples: int = 0
    peak: float = 0.0

    def blocks(self) -> Iterator[np.ndarray]:
        self.file.seek(0)
        while data := self.file.read(4 * self.channels * _BLOCK):
            yield np.frombuffer(data, np.float32).reshape(-1, self.channels)


@contextmanager
def spool(blocks: Iterable[np.ndarray], channels: int, path: Path) -> Iterator[Spool]:
    """Buffer all the blocks. This runs outside `atomic`, which would blame the output file for errors of the input.

    A long recording is buffered in an unnamed file beside `path`, since TMPDIR may be small, or in memory.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    file = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY, prefix=TEMPORARY, dir=str(path.parent))  # noqa: SIM115
    try:
        audio = Spool(file, channels)
        for block in blocks:
            audio.samples += len(block)
            audio.peak = max(audio.peak, float(np.abs(block).max(initial=0)))
            try:
                file.write(block.astype(np.float32).tobytes())
                file.flush()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
        yield audio
    finally:
        with suppress(OSError):  # closing repeats a write that has failed
            file.close()


def encode(path: Path, audio: Spool, rate: int, kind: str, subtype: str, tags: Tags, may_pass_full_scale: bool) -> None:
    """`kind` and `subtype` are soundfile's names. A format that lacks the subtype gets its nearest one."""
    if not soundfile.check_format(kind, subtype):
        subtype = "PCM_24" if soundfile.check_format(kind, "PCM_24") else soundfile.default_subtype(kind)
    if kind == "WAV" and audio.samples * audio.channels * _SAMPLE_BYTES.get(subtype, 4) > _LONGEST_WAV:
        kind = "RF64"
    gain = 1.0 if audio.peak <= 1 or may_pass_full_scale else HEADROOM / audio.peak
    with atomic(path) as temporary:
        temporary.touch()
        try:
            # A lossy codec adds to the peak, and by how much shows only when the file is decoded.
            while (peak := _write(temporary, audio, gain, rate, kind, subtype)) > 1:
                gain *= HEADROOM / peak
        except (soundfile.LibsndfileError, AssertionError):  # soundfile asserts that a write was whole
            _check_format(path, audio.channels, rate, kind, subtype)
            raise OSError(errno.ENOSPC, _DISK_FULL) from None
        add_tags(temporary, kind, tags)


def _check_format(path: Path, channels: int, rate: int, kind: str, subtype: str) -> None:
    """Try the format in memory, since libsndfile gives the same error for a full disk and an unsupported shape."""
    try:
        soundfile.write(BytesIO(), np.zeros((1, channels)), rate, subtype, format=kind)
    except soundfile.LibsndfileError as error:
        shape, cause = f"{channels} channel(s) at {rate} Hz", error.error_string.rstrip(".")
        raise InputError(f"{path}: cannot hold {shape}; name a .wav file ({cause})") from None


def _write(path: Path, audio: Spool, gain: float, rate: int, kind: str, subtype: str) -> float:
    """Returns the peak of a lossy file as it decodes, and 0 for others."""
    with soundfile.SoundFile(os.fsencode(path), "w", rate, audio.channels, subtype, format=kind) as file:
        for block in audio.blocks():
            block = block * np.float32(gain)
            if subtype == "PCM_16":
                block = np.minimum(np.rint(block * 32768), 32767).astype(np.int16)
            file.write(block)
    if subtype == "FLOAT":
        _blank_peak_chunk(path, "big" if kind == "AIFF" else "little")
    return _read_back(path, audio.samples) if kind in _COMPRESSED else 0


def _blank_peak_chunk(path: Path, order: Literal["big", "little"]) -> None:
    """Replace a float file's PEAK chunk, which holds a timestamp, by libsndfile's own padding chunk."""
    with path.open("r+b") as file:
        if (start := (head := file.read(128)).find(b"PEAK")) > 0:
            size = head[start + 4 : start + 8]
            file.seek(start)
            file.write(b"PAD " + size + bytes(int.from_bytes(size, order)))


def _read_back(path: Path, samples: int) -> float:
    peak = 0.0
    with suppress(InputError):
        recording = Recording(str(path.absolute()))
        for block in recording.blocks(0, recording.length) if not recording.truncation_warning else ():
            peak, samples = max(peak, float(np.abs(block).max(initial=0))), samples - len(block)
    if samples > 0:
        raise OSError(errno.ENOSPC, _DISK_FULL)
    return peak
