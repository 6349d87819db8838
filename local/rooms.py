"""Mini LibriSpeech as data directories, and the measured room, if any, that stage 1 puts its speakers in."""

import argparse
import shutil
from pathlib import Path

import mini_librispeech

from lmsenh.io.atomic import atomic
from lmsenh.io.mixing.acoustics import read_room
from lmsenh.runtime.program import run_main


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mini_librispeech.add_arguments(parser)
    parser.add_argument(
        "--rir", type=Path, help="an array's measured responses as a SOFA file (default: simulated rooms)"
    )


def run(args: argparse.Namespace) -> int:
    room = args.data / "local/room.sofa"
    if args.rir:
        read_room(args.rir)
        with atomic(room) as copy:
            shutil.copyfile(args.rir, copy)
    else:
        room.unlink(missing_ok=True)
    return mini_librispeech.run(args)


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
