"""Reading RTTM, the format of speaker diarisation."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.audio.channel_files import grouped
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import DataDir, decimal
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.method import Turn

_FORM = "SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>"
_FIELDS = range(8, 11)  # writers leave out the last one or two
_SHORTEST = 0.005  # seconds: a turn that rounds to no length in its name holds no speech


def read_rttm(path: str | os.PathLike[str]) -> dict[str, list[Turn]]:
    """Each recording's turns in the order of time, from a file or a folder of .rttm files."""
    path = Path(path)
    files = sorted(path.rglob("[!.]*.[rR][tT][tT][mM]")) if path.is_dir() else [path]
    turns: dict[str, set[Turn]] = {}
    for file in files:
        for number, line in read_lines(file):
            if line.upper().startswith("SPEAKER"):
                recording, turn = _row(line, f"{file}, line {number}")
                if turn.end - turn.start >= _SHORTEST:
                    turns.setdefault(recording, set()).add(turn)
    if not turns:
        raise InputError(f"{path}: has no turns, which are lines of the form `{_FORM}`")
    return {name: sorted(own, key=lambda turn: (turn.start, turn.end, turn.speaker)) for name, own in turns.items()}


def _row(line: str, where: str) -> tuple[str, Turn]:
    fields = line.split()
    if len(fields) not in _FIELDS:
        raise InputError(f"{where}: expected `{_FORM}`, with no space in a name, but found `{line}`")
    start, duration = map(decimal, fields[3:5])
    if not (start >= 0 and duration >= 0):
        raise InputError(f"{where}: expected a start and a duration in seconds, such as 1.25, but found `{line}`")
    return fields[1], Turn(fields[7], start, round(start + duration, 9))


def with_rttm(locations: Mapping[str, str], path: Path) -> DataDir:
    """The recordings of a wav.scp, cut into the turns of an RTTM. They are named as desh2608/gss names its files.

    A diariser's names hold within one recording, and Kaldi wants an utterance's name to start with its speaker's. So
    the speaker is `recording-speaker`.
    """
    turns = read_rttm(path)
    names = {key: _name_among(turns, _names(key, location)) for key, location in locations.items()}
    if len(locations) == len(turns) == 1:  # some diarisers call every recording "audio" or "waveform"
        names = dict(zip(locations, turns, strict=True))
    if not any(names.values()):
        raise InputError(f"{path}: names the recordings {_some(turns)}, but the audio is called {_some(locations)}")
    if silent := [key for key, name in names.items() if not name]:
        logging.getLogger("lmsenh").warning("%s has no turns for %s, so nothing is made of it", path, _some(silent))
    segments, speakers = dict[str, str](), dict[str, str]()
    for recording, name in names.items():
        for turn in turns.get(name, []):
            speaker = f"{recording}-{turn.speaker}"
            key = f"{speaker}-{round(100 * turn.start):06d}_{round(100 * turn.end):06d}"
            segments[key], speakers[key] = f"{recording} {turn.start!r} {turn.end!r}", speaker
    return DataDir({"wav.scp": locations, "segments": segments, "utt2spk": speakers})


def _names(key: str, location: str) -> list[str]:
    """What a recording may be called: its key, or its file's name."""
    files = [] if Source(location).is_command else list(map(Path, Source(location).files()))
    return [key, *(path.stem for path in files[:1]), *(name.stem for name, _ in grouped(files)[:1])]


def _name_among(names: Collection[str], candidates: list[str]) -> str:
    """The first candidate in `names`. Failing that, endings are dropped: AMI's ES2002a.Array1 matches ES2002a."""
    stems = [name[: part.start()] for name in candidates for part in [*re.finditer(r"\.|_U[0-9]{2}\b", name)][::-1]]
    return next((name for name in [*candidates, *stems] if name in names), "")


def _some(names: Iterable[str]) -> str:
    names = sorted(names)
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
