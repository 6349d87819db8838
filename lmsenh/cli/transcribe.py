"""Transcribe a data directory or a folder of audio with a ready-made recogniser, into OUT/text."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, run_steps
from lmsenh.steps.transcribe import transcribe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a data directory, lhotse manifests or a folder of audio")
    add("out", type=Path, metavar="OUT", help="a directory for `text`, with an utterance's name and words a line")
    add("--recogniser", default="pocketsphinx", help="pocketsphinx (the default), hf:NAME, kaldi:DIR or command:LINE")
    add("--language", default="", help="such as en or de, for Whisper (default: detected in each utterance)")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return run_steps(args, transcribe(args.recogniser, args.data, args.out, args.language))
