"""Enhance one file into one file. It needs no jobs or records, and starts faster without their modules."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.io.audio.channel_files import members
from lmsenh.io.audio.files import Reader, open_audio, write_blocks
from lmsenh.io.audio.source import Source
from lmsenh.method import Method
from lmsenh.method.chunks import LONGEST, enhance_stream, keeps_channels

_DEEPER = {"FLOAT": "FLOAT", "DOUBLE": "FLOAT", "PCM_24": "PCM_24", "PCM_32": "PCM_24"}


def enhance_file(method: Method, source: Source, out: Path, speaker: str | None, output_channels: str | None) -> None:
    """Enhance one recording into one file, with a progress bar if it is long."""
    with open_audio(source) as reader:
        seconds: Iterable[np.ndarray] = reader.seconds()
        if (count := -(-reader.samples // reader.rate)) > LONGEST:
            from tqdm import tqdm

            seconds = tqdm(seconds, "enhance", count, unit="s", disable=None)
        keep = keeps_channels(output_channels, stays_stereo(method, reader))
        write_output(out, enhance_stream(method, seconds, reader.rate, speaker, None, keep), reader, keep, False)


def stays_stereo(method: Method, reader: Reader) -> bool:
    return reader.channels == 2 and not (method.beamforms(2) or members(reader.recording.location))


def write_output(
    path: Path, blocks: Iterable[np.ndarray], reader: Reader, keep: bool, for_kaldi: bool
) -> dict[str, Any]:
    """Kaldi reads only 16 bits; other outputs keep the input's depth and tags."""
    subtype = "PCM_16" if for_kaldi else _DEEPER.get(reader.subtype, "PCM_16")
    write_blocks(path, blocks, reader.rate, reader.channels if keep else 1, subtype, like=None if for_kaldi else reader)
    return {"seconds": reader.samples / reader.rate}
