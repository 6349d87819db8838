"""Where compiled kernels and parsed source files are kept. Each kind of processor has a directory of its own."""

import hashlib
import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from lmsenh.errors import warn_once

_DESCRIPTION = re.compile(rb"^(?:model|flags|Features|CPU part).*", re.MULTILINE)


def cache_root() -> str:
    """The cache directory for this kind of processor, outside the installation. Empty if no place is writable."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    choices = (os.environ.get("NUMBA_CACHE_DIR", ""), os.path.join(caches, "lmsenh", "numba"))
    base = next(filter(_is_writable, choices), None) or _private_temporary()
    return f"{base}/cpu-{_processor():08x}" if base else ""


def kept(key: bytes, suffix: str, make: Callable[[], bytes], warning: str = "") -> bytes:
    """What `make` once gave under this key. If it cannot be kept, `warning` is shown, with the directory for `{}`.

    Each file starts with its checksum, so one that is damaged, or that another job is still writing, is made again.
    """
    root = _root()
    path = f"{root}/{hashlib.sha256(key).hexdigest()[:32]}.{suffix}"
    if root:
        with suppress(OSError), open(path, "rb") as file:
            if file.read(32) == hashlib.sha256(data := file.read()).digest():
                return data
    data = make()
    if root:
        with suppress(OSError):
            os.makedirs(root, exist_ok=True)
            Path(path).write_bytes(hashlib.sha256(data).digest() + data)
            return data
    if warning:
        warn_once(warning.format(root or "The compile cache"))
    return data


_root = cache(cache_root)


def _processor() -> int:
    try:
        with open("/proc/cpuinfo", "rb") as file:
            first = file.read(1 << 14).split(b"\n\n")[0]
    except OSError:
        first = b""
    return zlib.crc32(b"".join([os.uname().machine.encode(), *_DESCRIPTION.findall(first)]))


def _is_writable(path: str) -> bool:
    """Whether the directory could be made and written to."""
    while path and not os.path.exists(path):
        path = os.path.dirname(path) or "."
    return os.path.isdir(path) and os.access(path, os.W_OK)


def _private_temporary() -> str | None:
    """A cache directory for a user with no home, as in containers. It holds code, so only its owner may write it."""
    path = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"lmsenh-numba-{os.getuid()}")
    try:
        os.makedirs(path, 0o700, exist_ok=True)
        status = os.lstat(path)
    except OSError:
        return None
    return path if status.st_uid == os.getuid() and not status.st_mode & 0o022 else None
