"""Run a command, unless another holds the same lock. All that the command starts ends with this process."""

import argparse
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.processes import guarded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lock", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> int:
    from filelock import FileLock, Timeout

    try:
        with FileLock(args.lock, blocking=False), guarded(args.command) as process:
            return process.wait()
    except Timeout:
        raise InputError(f"another run is at work in {args.lock.parent}") from None
