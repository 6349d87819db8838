"""Have lhotse load each utterance of a set of manifests, and save the audio as a data directory.

Manifests of plain audio files need no import. This is for mixed cuts, transforms, a subset of a file's channels, and
sources such as commands, which lhotse then runs as you.
"""

import argparse
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.sets.manifests import find_manifests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, help="a file of cuts, recordings or supervisions, or its directory")
    parser.add_argument("out", type=Path, help="a new directory")


def run(args: argparse.Namespace) -> int:
    manifests = find_manifests(args.manifest)
    try:
        from lmsenh.cutset import load_cuts, save_cuts
    except ModuleNotFoundError as error:
        raise InputError(f"this needs the lhotse extra (`utils/make_env.sh lhotse` in a clone): {error}") from None
    cuts = save_cuts(load_cuts(manifests), args.out, lambda _, audio: audio)
    print(f"Wrote {len(cuts)} utterances to {args.out}")
    return 0
