"""The lock on an output, which one run holds at a time. utils/environment.py uses it before any package is there."""

import errno
import fcntl
import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lmsenh.errors import InputError

LOCK = ".lmsenh-lock"
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # Lustre mounted without it, or NFS without its daemon
_POLL_SECONDS = 0.2


class Held(NamedTuple):
    descriptor: int  # a child process that inherits it holds the lock too
    has_waited: bool


@contextmanager
def locked(folder: Path, name: str = "", wait: bool = True) -> Iterator[Held]:
    """Lock a folder, or one `name` in it. If another run holds the lock, wait for it or raise an error.

    The lock is a hidden file in the folder, which is there only while it is held.
    """
    path = folder / (f"{LOCK}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}" if name else LOCK)
    has_waited = False

    def if_held(advice: str = "") -> None:
        nonlocal has_waited
        if not wait:
            raise InputError(f"another run is at work in {folder / name}{advice}")
        if not has_waited:
            print(f"Waiting for another run that is writing {folder / name}{advice}", file=sys.stderr)
        has_waited = True

    with ExitStack() as holding:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = _acquire(path, holding, if_held)
        except OSError as error:
            error.filename = str(folder / name)
            raise
        holding.callback(path.unlink, missing_ok=True)
        yield Held(descriptor, has_waited)


def _acquire(path: Path, holding: ExitStack, if_held: Callable[..., None]) -> int:
    while True:
        file = holding.enter_context(path.open("a"))
        try:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it however this process ends
            except BlockingIOError:
                if_held()
                fcntl.flock(file, fcntl.LOCK_EX)
            if (status := os.fstat(file.fileno())).st_nlink and os.path.samestat(status, path.stat()):
                return file.fileno()
        except OSError as error:
            if error.errno in _NO_FLOCK:
                holding.enter_context(_named_holder(path.with_name(f"{path.name}.holder"), if_held))
                return file.fileno()
            if error.errno not in (errno.ENOENT, errno.ESTALE):
                raise
        file.close()  # its last holder has removed it


@contextmanager
def _named_holder(path: Path, if_held: Callable[..., None]) -> Iterator[None]:
    """A lock without flock: a link that names its holder's host and process. It is broken if that process is dead."""
    while True:
        with suppress(FileExistsError):
            path.symlink_to(f"{os.uname().nodename}:{os.getpid()}")
            break
        if _is_abandoned(path):
            with _named_holder(path.with_name(f"{path.name}~"), if_held):  # so that only one process removes it
                if _is_abandoned(path):
                    path.unlink()
        else:
            if_held(f". If that was killed on another machine, remove {path}")
            time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def _is_abandoned(link: Path) -> bool:
    try:
        host, _, process = os.readlink(link).rpartition(":")
        if host == os.uname().nodename:
            os.kill(int(process), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
