"""Reading the stamps of format 1, which record no code, and identify audio by its size and times."""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmsenh.io.audio.source import Source, file_identity
from lmsenh.io.sets.folder import PRIVATE, visible_files
from lmsenh.jobs.contents import Contents, fingerprint

STAMP = f"{PRIVATE}/stamp.json"
_MAX_HASHED_BYTES = 1 << 26


def read_record(result: Path) -> dict[str, Any]:
    """A stamp as a record. It lists inputs and outputs together: outputs lie beside it, and are no newer than it."""
    path = (result if result.is_dir() else result.with_suffix("")) / STAMP
    if not path.is_file():
        return _stage_0(result)
    stamp, files = json.loads(path.read_bytes()), {}
    for name in (name for name in map(Path, stamp["files"]) if name.is_file()):
        is_output = result.absolute() in (name.parent, name.with_suffix(result.suffix))
        if is_output and name.stat().st_mtime_ns <= path.stat().st_mtime_ns:
            files[name.name] = file_identity(name)[:2]
    place = stamp["directory"] + ("" if result.is_dir() else result.suffix)
    return {"result": place, "settings": stamp["settings"], "inputs": stamp["files"], "files": files}


def _stage_0(result: Path) -> dict[str, Any]:
    """Stage 0 recorded only its command. Files that the command names count as changed if they are newer than it."""
    path = result.parent.parent / "exp/records/data" / result.name
    if not path.is_file():
        return {}
    words = shlex.split(path.read_text(errors="replace").splitlines()[0].replace("'--noise' ", "--noise="))
    options = words[3:-1]  # between the script with its downloads, and the target
    named = [Path(value) for option in options if (value := option.partition("=")[2]).startswith("/")]
    files = [file for name in named for file in ([name, *visible_files(name)] if name.is_dir() else [name])]
    newer = {str(file): "" for file in files if file_identity(file)[1:2] > file_identity(path)[1:2]}
    return {"result": os.path.realpath(result), "settings": {"options": options}, "inputs": newer, "files": {}}


def as_known(new: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
    """A call's settings, restricted to those that the stamp recorded."""
    return {
        name: old[name] | as_known(value, old[name]) if isinstance(old[name], dict) and value else value
        for name, value in new.items()
        if name in old
    }


class Times(Contents):
    """The fingerprints that a stamp holds."""

    def of_path(self, path: Path) -> str:
        return self.of_file(path) if path.suffix == ".scp" and path.is_file() else super().of_path(path)

    def of_source(self, source: Source) -> list[Any]:
        return [source.location, source.start, source.end, source.channel, *map(file_identity, source.files())]

    def of_folder(self, folder: Path) -> str:
        if (folder / STAMP).is_file():
            return self.of_file(folder / STAMP)
        return fingerprint([(file, file_identity(file)) for file in visible_files(folder)])

    def of_file(self, path: str | Path) -> str:
        return super().of_file(path) if os.path.getsize(path) <= _MAX_HASHED_BYTES else fingerprint(file_identity(path))
