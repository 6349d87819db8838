"""Where numba keeps compiled code.

Numba writes each file atomically, but numbers the files of different processors without a lock, so nodes of two kinds
that fill one directory at once can load each other's machine code. Each kind therefore gets a directory of its own.
It also notices an edit only in a loop's own file, so each version of the code gets a directory too.
"""

import hashlib
import os
import re
import zlib
from functools import cache

from lmsenh.runtime.source_code import code_fingerprints

_DESCRIPTION = re.compile(rb"^(?:model|flags|Features|CPU part).*", re.MULTILINE)


def cache_root() -> str:
    """The cache directory for this kind of processor, outside the installation. Empty if no place is writable."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    choices = (os.environ.get("NUMBA_CACHE_DIR", ""), os.path.join(caches, "lmsenh", "numba"))
    base = next(filter(_is_writable, choices), None) or _private_temporary()
    return f"{base}/cpu-{_processor():08x}" if base else ""


@cache
def cache_folder(file: str) -> str:
    """The cache directory for the kernels of one source file. If it is empty, numba chooses the place."""
    version = repr(code_fingerprints([os.path.abspath(file)], verbatim=True)).encode()
    return f"{root}/{hashlib.sha256(version).hexdigest()[:16]}" if (root := cache_root()) else ""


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
