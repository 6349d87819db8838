"""Enhance a data directory with an outside program that maps a file to a file."""

import argparse
from pathlib import Path

from lmsenh.cli import add_job_arguments, run_main
from lmsenh.jobs.runner import Runner
from lmsenh.steps.enhance import enhance_data
from lmsenh.steps.enhance_tasks import EnhanceByCommand, command_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", help="a shell command in which {in} and {out} stand for two WAV files")
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with Runner(args.jobs, args.cmd) as runner:
        enhance_data(runner, EnhanceByCommand, command_settings(args.command), args.data, args.out)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
