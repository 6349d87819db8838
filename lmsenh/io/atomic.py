"""Files that appear whole or not at all, under names that are safe whatever the user's ids hold."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

TEMPORARY = ".lmsenh-tmp-"


def temporary_name(suffix: str = "") -> str:
    return f"{TEMPORARY}{os.urandom(8).hex()}{suffix}"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(temporary_name(path.suffix[:16]))
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="surrogateescape")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent) + "\n")


def file_name(key: str) -> str:
    """One plain, visible path component for any id, different for different ids."""
    name = quote(key, safe="", errors="surrogateescape").replace("~", "%7E")
    if name.startswith((".", "-")):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    return name if len(name) <= 200 else f"{name[:160]}~{hashlib.sha256(name.encode()).hexdigest()[:32]}"
