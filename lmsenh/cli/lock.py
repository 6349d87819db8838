"""Run a command, unless another holds the same lock. All that the command starts ends with this process."""

import argparse
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.lock import locked
from lmsenh.jobs.launch import GRACE_SECONDS
from lmsenh.processes import guarded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lock", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> int:
    def refuse(advice: str) -> None:
        raise InputError(f"another run is at work in {args.lock.parent}{advice}")

    with locked(args.lock, refuse), guarded(args.command, GRACE_SECONDS) as process:
        return process.wait()
