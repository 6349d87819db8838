"""Choose the strength of a recipe's system that gives the fewest errors on the dev set, and make SYSTEM-tuned."""

import argparse
import json
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, add_strength_argument, run_steps
from lmsenh.cli.score import add_scoring_arguments, scoring_of
from lmsenh.errors import InputError
from lmsenh.recipe.systems import TUNING, UNPROCESSED
from lmsenh.steps.tune import Tuning, tune


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a recogniser's directory, from stage 5")
    parser.add_argument("root", type=Path, help="a recipe's directory, which holds data/ and exp/")
    parser.add_argument("system", help="the system's name in exp/enhanced")
    parser.add_argument(
        "--after", default=UNPROCESSED, help="the system whose output was its input (default: %(default)s)"
    )
    add_strength_argument(parser)
    add_scoring_arguments(parser)
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not args.strengths:
        raise InputError("--strengths is empty")
    status = run_steps(
        args, tune(args.model, Tuning(args.root, args.system, args.after), args.strengths, scoring_of(args))
    )
    if not args.check:
        choice = json.loads((args.root / TUNING.format(args.system)).read_bytes())
        print(f"{args.system}: the dev set chose strength={choice['strength']:g}")
    return status
