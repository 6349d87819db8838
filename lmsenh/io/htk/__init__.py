"""HTK's feature files (a 12-byte header, then frames of big-endian float32), and the script files that list them."""

import os
import struct
from pathlib import Path

import numpy as np

from lmsenh.errors import InputError

MFCC_0_D_A_Z = 6 | 0o20000 | 0o400 | 0o1000 | 0o4000
_COMPRESSED, _CHECKSUM = 0o2000, 0o10000
_INTEGER_KINDS = (0, 5, 10)  # WAVEFORM, IREFC, DISCRETE
_PERIOD = 100_000  # 10 ms, in units of 100 ns
_HEADER = struct.Struct(">iihH")  # frames, period, bytes a frame, kind
_LONGEST_ENTRY = 255  # bytes: HTK overruns its buffer on more


def write_htk(path: Path, features: np.ndarray, kind: int) -> None:
    """Write (frames, values) at 100 frames a second."""
    frames, width = features.shape
    path.write_bytes(_HEADER.pack(frames, _PERIOD, 4 * width, kind) + features.astype(">f4").tobytes())


def read_htk(path: Path) -> tuple[np.ndarray, int]:
    """The (frames, values) of an uncompressed file, and their kind."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size:
            raise InputError(f"{path}: too short for an HTK header")
        frames, _, size, kind = _HEADER.unpack(header)
        expected = _HEADER.size + frames * size + (2 if kind & _CHECKSUM else 0)
        if frames < 0 or size <= 0 or expected != path.stat().st_size:
            raise InputError(f"{path}: not a whole HTK feature file; its header says {frames} frames of {size} bytes")
        if kind & _COMPRESSED or kind & 0o77 in _INTEGER_KINDS or size % 4:
            raise InputError(f"{path}: holds compressed features or integers, not float32")
        return np.frombuffer(file.read(frames * size), ">f4").reshape(frames, size // 4).astype(np.float32), kind


def script_line(folder: Path, name: str) -> str:
    """The entry of a script file (`-S`) for a file below a folder. `name` must be plain, and hold a slash.

    HTK splits an entry at its first `=` into a logical and a real name, and takes `[` for the start of a range of
    frames. It knows quotes, but no escapes.
    """
    entry = f"{name}={folder / name}" if "=" in str(folder) else str(folder / name)
    quote = "" if entry.split() == [entry] else "'" if '"' in entry else '"'
    if "[" in entry or (quote and quote in entry) or len(os.fsencode(entry)) > _LONGEST_ENTRY:
        raise InputError(
            f"{folder / name}: HTK cannot read a path with `[`, with a space and both kinds of quote, or of over "
            f"{_LONGEST_ENTRY} bytes; name another directory"
        )
    return f"{quote}{entry}{quote}\n"
