"""Train a model on clean speech. A run that was stopped resumes where it was."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, add_setting_arguments, optional_path, run_steps
from lmsenh.method.registry import DEFAULT, TRAINED
from lmsenh.method.settings import parse_changes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=TRAINED, metavar="METHOD", help=", ".join(TRAINED))
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory, or a folder of audio")
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model directory to write")
    parser.add_argument("--noise", type=optional_path, metavar="DATA", help="recordings of noise alone, to learn from")
    add_setting_arguments(parser, "`default`")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from lmsenh.steps.train import train

    step = train(args.method, args.data, args.model, args.noise, args.preset or DEFAULT, parse_changes(args.set))
    return run_steps(args, [step])
