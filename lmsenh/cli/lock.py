"""Run a command while holding a folder's lock, or fail if it is locked. All its child processes end with this one."""

import argparse
from pathlib import Path

from lmsenh.io.lock import locked
from lmsenh.jobs.launch import GRACE_SECONDS
from lmsenh.runtime.processes import guarded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> int:
    with locked(args.folder, wait=False), guarded(args.command, GRACE_SECONDS) as process:
        return process.wait()
