"""Recordings that are stored as a file for each channel. Their location is the files' paths, quoted as in a shell."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

# CHiME's utt.CH1.wav, whose CH0 is a headset and no part of the array; AMI's ES2002a.Array1-01.wav; and MC-WSJ-AV's
# AMI_WSJ20-Array1-1_T10c0201.wav.
_NAMES = (
    re.compile(r"(?P<before>.+)\.CH(?P<number>0?[1-9][0-9]?)(?P<after>)", re.IGNORECASE),
    re.compile(r"(?P<before>.+[.-]Array[0-9])-(?P<number>[0-9]{1,2})(?P<after>(_\w+)?)"),
)


def joined(paths: Iterable[str | Path]) -> str:
    return shlex.join(str(Path(path).absolute()) for path in paths)


def members(location: str) -> list[str]:
    """The files of a multi-file location; empty for any other location."""
    words = [] if location.endswith("|") or os.path.exists(location) else _words(location)
    return words if len(words) > 1 and all(map(os.path.isabs, words)) else []


def absolute(entry: str) -> str:
    """Make a wav.scp entry, other than a command, absolute. It may list files, or have * for the channel number."""
    path = os.path.join(os.getcwd(), entry)  # as in Kaldi, and not from the data directory
    if not any(sign in entry for sign in " \t*") or os.path.exists(path):
        return path
    words = _words(entry)
    files = _matches(Path(path)) or (words if len(words) > 1 and os.path.isfile(words[0]) else [path])
    return joined(files) if len(files) > 1 else files[0]


def grouped(paths: Iterable[Path]) -> list[tuple[Path, list[Path]]]:
    """Group files into recordings: each one's name, which is its path without the channel, and its files in order."""
    groups: dict[tuple[Path, bool], list[tuple[int, Path]]] = defaultdict(list)
    for path in paths:
        match = next(filter(None, (name.fullmatch(path.stem) for name in _NAMES)), None)
        name = path.with_stem(match["before"] + match["after"]) if match else path
        groups[name, bool(match)].append((int(match["number"]) if match else 0, path))
    return [
        (name if len(files) > 1 else files[0][1], [path for _, path in sorted(files)])
        for (name, _), files in groups.items()
    ]


def is_numbered_like(path: Path, others: Iterable[Path]) -> bool:
    """Whether a path differs from one of the others in its digits at most."""
    return any(re.sub("[0-9]+", "", joined([path])) == re.sub("[0-9]+", "", joined([other])) for other in others)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # an apostrophe in a name
        return text.split()


def _matches(pattern: Path) -> list[str]:
    before, star, after = pattern.name.partition("*")
    if not star or not os.path.isdir(pattern.parent):
        return []
    name = re.compile(f"{re.escape(before)}([0-9]{{1,4}}){re.escape(after)}")
    found = {file: int(match[1]) for file in os.listdir(pattern.parent) if (match := name.fullmatch(file))}
    least = int(before.upper().endswith(".CH"))
    return [str(pattern.parent / file) for file in sorted(found, key=found.__getitem__) if found[file] >= least]
