"""A folder of audio files, seen as a data directory."""

import os
import re
from pathlib import Path

from lmsenh.errors import InputError

UNKNOWN_SPEAKER = "unknown"
PRIVATE = ".lmsenh"  # the records that a step keeps in its output directory
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".sph", ".wv1", ".aif", ".aiff", ".au", ".caf", ".w64", ".rf64")
_OTHER_AUDIO = (".m4a", ".aac", ".wma", ".amr")  # listed, so that they are named as unreadable and not passed over


def visible_files(folder: Path) -> list[Path]:
    """Sorted, through subfolders and links, leaving out hidden files and lmsenh's own outputs below the folder."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    files, seen = list[Path](), set[str]()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or (seen and PRIVATE in folders):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def audio_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.name.lower().endswith(SUFFIXES + _OTHER_AUDIO)]


def folder_tables(folder: Path) -> dict[str, dict[str, str]]:
    """A file's key is its path in the folder, joined with "-". Its speaker is the first subfolder."""
    if (folder / PRIVATE / "kind-data").exists():
        raise InputError(f"{folder}: has no wav.scp, because the step that writes it has not finished; run that again")
    paths: dict[str, str] = {}
    speakers: dict[str, str] = {}
    for path in audio_files(folder):
        parts = [as_word(part) for part in path.relative_to(folder).with_suffix("").parts]
        key = stem = "-".join(parts)
        copies = 1
        while key in paths:
            copies += 1
            key = f"{stem}-{copies}"
        paths[key], speakers[key] = str(path.absolute()), parts[0] if len(parts) > 1 else UNKNOWN_SPEAKER
    if not paths:
        raise InputError(f"{folder}: holds neither a wav.scp nor audio files ({' '.join(SUFFIXES)}) at any depth")
    return {"wav.scp": paths, "utt2spk": speakers}


def as_word(name: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f\ufeff\udc80-\udcff]", "_", name)
