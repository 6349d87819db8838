"""The `lmsenh` command. A command's module has `add_arguments(parser)` and `run(args)`, and is imported when called."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from lmsenh.program import run_main

COMMANDS = {
    "train": ("lmsenh.cli.train", "train a model on clean speech"),
    "enhance": ("lmsenh.cli.enhance", "enhance a file, a folder of audio or a data directory"),
    "info": ("lmsenh.cli.info", "say what a model is, or list a method's settings"),
    "export-corpus": ("lmsenh.cli.export_corpus", "write an LMS model's features and Gaussian sequences as ark/scp"),
    "wer": ("lmsenh.asr.wer_command", "score hypotheses as compute-wer or HResults does"),
    "export-htk": ("lmsenh.asr.export_command", "write a data directory as HTK features, script list and MLF"),
    "data": ("lmsenh.cli.data", "validate, fix, subset, split or combine data directories"),
    "export-lhotse": ("lmsenh.cli.export_lhotse", "describe a data directory in lhotse manifests"),
    "import-lhotse": ("lmsenh.cli.import_lhotse", "make a data directory of manifests whose audio only lhotse reads"),
    "launch": ("lmsenh.cli.launch", "run an array of jobs here or on Slurm, as utils/run.py and utils/slurm.py do"),
}
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"],
    "1",
)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="lmsenh",
        description="Speech enhancement from a clean corpus: LMS and DOLPHIN.",
        epilog="`lmsenh COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="store_true", help="show the release and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    args = parser.parse_args(argv[:1] or ["--help"])
    if args.version:
        print("lmsenh", import_module("importlib.metadata").version("lmsenh"))
        return 0
    if args.command != "launch":  # whose jobs may be anyone's programs
        os.environ.update(ONE_THREAD)  # before numpy is loaded
    module = import_module(COMMANDS[args.command][0])
    return run_main(module.add_arguments, module.run, argv[1:], f"lmsenh {args.command}")


def positive(text: str) -> int:
    """The type of an option that counts something."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"takes a whole number from 1 up, not `{text}`")
    return int(text)


def add_setting_arguments(parser: argparse.ArgumentParser, preset: str) -> None:
    parser.add_argument("--preset", help=f"`default` (the best measured) or `paper`; without it, {preset}")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change settings; `lmsenh info METHOD` lists them",
    )


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    """The options for `Runner(args.jobs, args.cmd)`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(cores, 8)  # each may take 1 GB
    parser.add_argument("--jobs", type=positive, default=jobs, metavar="N", help=f"parallel jobs (default: {jobs})")
    parser.add_argument("--cmd", help="run the jobs under this Kaldi-style launcher instead of local workers")
