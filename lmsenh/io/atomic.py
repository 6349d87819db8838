"""Atomic writing of files, and safe file names for any utterance id."""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lmsenh.io.access import keep_access, start_replacement

TEMPORARY = ".lmsenh-tmp-"

Output = Callable[[str], Path]
"""Takes a file's name below an output directory, and gives the path at which to write it."""


def temporary_name(suffix: str = "") -> str:
    return f"{TEMPORARY}{os.urandom(8).hex()}{suffix}"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds, and gets its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(temporary_name(path.suffix[:16]))
    try:
        start_replacement(path, temporary)
        yield temporary
        keep_access(path, temporary)
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def publish(
    folder: Path, new: Mapping[str, Path], gone: Iterable[str], is_disposable: Callable[[str], bool]
) -> list[Path]:
    """Rename finished files to their names below a folder, and remove the names in `gone`. Nothing is copied.

    The last new file marks a complete result, so its old version is removed first. An old file that is not disposable
    moves to .backup/N/, with its directories' permissions. Returns the paths of those backups.
    """
    old = [name for name in dict.fromkeys([*list(new)[-1:], *new, *gone]) if os.path.lexists(folder / name)]
    backup = next(path for number in itertools.count(1) if not (path := folder / ".backup" / str(number)).exists())
    aside = {name: backup / _below(folder, name) for name in old if not is_disposable(name)}
    for parent in {path.parent for path in (*aside.values(), *(folder / name for name in new))}:
        parent.mkdir(parents=True, exist_ok=True)  # the last operation that needs disk space
    for parent in {parent for path in aside.values() for parent in path.relative_to(backup).parents[:-1]}:
        keep_access(folder / parent, backup / parent)
    for name, path in new.items():
        keep_access(folder / name, path)
    for number, name in enumerate(old):
        if name in aside:
            shutil.move(folder / name, aside[name])
        elif name not in new or (number == 0 and len(new) > 1):
            (folder / name).unlink()
    for name, path in new.items():
        shutil.move(path, folder / name)
    return sorted(aside.values())


def _below(folder: Path, name: str) -> str:
    """The name itself, or its last part if it leads out of the folder."""
    return Path(name).name if os.path.relpath(folder / name, folder).startswith("../") else name


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="surrogateescape")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent, default=os.fspath) + "\n")


def file_name(key: str) -> str:
    """One plain, visible path component for any id, different for different ids."""
    name = quote(key, safe="", errors="surrogateescape").replace("~", "%7E")
    if name.startswith((".", "-")):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    return name if len(name) <= 200 else f"{name[:160]}~{hashlib.sha256(name.encode()).hexdigest()[:32]}"
