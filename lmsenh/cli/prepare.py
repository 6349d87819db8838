"""Run a recipe's script for stage 0, unless its options, its code and the files that they name are unchanged."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, run_steps


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("--downloads", type=Path, required=True, help="where the script keeps downloads")
    parser.add_argument("result", type=Path, help="a data directory that the script writes")
    parser.add_argument("target", type=Path, help="the script's last argument")
    parser.add_argument("script", type=Path)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for the script, each as --name=value")


def run(args: argparse.Namespace) -> int:
    from lmsenh.steps.prepare import prepare

    return run_steps(args, [prepare(args.script.absolute(), args.options, args.downloads, args.target, args.result)])
