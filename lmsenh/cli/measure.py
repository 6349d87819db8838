"""Write each utterance's PESQ, STOI and other signal measures against its reference, or DNSMOS if it has none."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, boolean, run_steps, words
from lmsenh.measures.registry import ALL_MEASURES
from lmsenh.steps.measure import measure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a data directory, with any references in spk1.scp")
    parser.add_argument("table", type=Path, help="the .csv file to write")
    parser.add_argument(
        "--measures", type=words, default=[], help=f"the measures to compute, of {', '.join(ALL_MEASURES)}"
    )
    parser.add_argument(
        "--align",
        type=boolean,
        default=True,
        help="false: do not correct the delay and polarity of other programs' output",
    )
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return run_steps(args, [measure(args.data, args.table, args.measures, args.align)])
