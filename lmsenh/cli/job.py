"""Run one job of a step. Steps call this through their launcher."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path, help="the job's task and items")


def run(args: argparse.Namespace) -> int:
    from lmsenh.jobs.task import run_job

    run_job(args.plan)
    return 0
