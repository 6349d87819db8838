"""A lock that one run holds at a time, also on file systems without `flock`."""

import errno
import fcntl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, if_held: Callable[[str], None]) -> Iterator[None]:
    """Waits for another holder after calling `if_held`, which may raise. It gets advice to end its message with."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as holding:
        file = holding.enter_context(path.open("a"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it however this process ends
        except BlockingIOError:
            if_held("")
            fcntl.flock(file, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            holding.enter_context(_named_holder(path.with_name(f"{path.name}.holder"), if_held))
        yield


@contextmanager
def _named_holder(path: Path, if_held: Callable[[str], None]) -> Iterator[None]:
    """A file with the holder's host and process. It is taken over if that is this host, and the process is gone."""
    from filelock import SoftFileLock, Timeout

    lock = SoftFileLock(path)
    try:
        holding = lock.acquire(timeout=0.5)
    except Timeout:
        if_held(f". If that was killed on another machine, remove {path}")
        holding = lock.acquire()
    with holding:
        yield
