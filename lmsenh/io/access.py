"""Keeping a file's owner and permissions when it is replaced."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_ACLS = ("system.posix_acl_access", "system.posix_acl_default") if hasattr(os, "getxattr") else ()


def start_replacement(old: Path, new: Path) -> None:
    """If there is an old file, create the new one readable by its owner alone, until `keep_access` is called."""
    if old.is_file():
        new.unlink(missing_ok=True)
        new.touch(0o600)


def keep_access(old: Path, new: Path) -> None:
    """Give a file or directory the owner, group, ACL and mode of the one that it replaces, if there is one."""
    if not os.path.exists(old) or old.is_dir() != new.is_dir():
        return
    status = old.stat()
    for owner in -1, status.st_uid:  # only root may give a file away
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    for name in _ACLS:
        with suppress(OSError):
            os.removexattr(new, name)  # an ACL inherited from the directory
        with suppress(OSError):
            os.setxattr(new, name, os.getxattr(old, name))
    mode = stat.S_IMODE(status.st_mode)
    if new.stat().st_gid != status.st_gid:  # a different group gets no more rights than others had
        mode &= ~stat.S_IRWXG | mode << 3
    with suppress(PermissionError):  # FAT has no modes
        new.chmod(mode)


def close_like(paths: Iterable[Path], folders: Iterable[Path]) -> None:
    """Remove the folders' permissions for the group, and for others, if these cannot read one of the paths."""
    closed = 0
    for path in paths:
        with suppress(OSError):
            mode = path.stat().st_mode
            closed |= stat.S_IRWXG * (not mode & stat.S_IRGRP) | stat.S_IRWXO * (not mode & stat.S_IROTH)
    for folder in folders:
        with suppress(PermissionError):
            folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~closed)
