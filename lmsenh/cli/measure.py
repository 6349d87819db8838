"""Write each utterance's PESQ, STOI, SI-SDR and other signal measures against its reference in spk1.scp."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, run_steps
from lmsenh.steps.measure import measure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a data directory with spk1.scp")
    parser.add_argument("table", type=Path, help="the .csv file to write")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return run_steps(args, [measure(args.data, args.table)])
