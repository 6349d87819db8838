"""Train a model on clean speech. A run that was stopped resumes where it was."""

import argparse
from pathlib import Path

from lmsenh.cli import add_job_arguments, add_setting_arguments
from lmsenh.method import registry
from lmsenh.method.settings import parse_changes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=registry.TRAINED, metavar="METHOD", help=", ".join(registry.TRAINED))
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory, or a folder of audio")
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model directory to write")
    parser.add_argument("--noise", type=Path, metavar="DATA", help="recordings of noise alone, for DOLPHIN and its kin")
    add_setting_arguments(parser, "`default`")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from lmsenh.jobs.runner import Runner
    from lmsenh.steps.train import train

    changes = parse_changes(args.set)
    with Runner(args.jobs, args.cmd) as runner:
        train(runner, args.method, args.data, args.model, args.noise, args.preset or registry.DEFAULT, changes)
    return 0
