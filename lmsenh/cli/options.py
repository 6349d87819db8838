"""The options that several commands share, and what they do."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.runtime.program import positive

if TYPE_CHECKING:
    from lmsenh.jobs.step import Step

NOT_CURRENT = 3
"""The exit status of `--check` for a result that must be made again."""


def optional_positive(text: str) -> int | None:
    return positive(text) if text else None


def boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"takes true or false, not `{text}`")
    return text == "true"


def optional_path(text: str) -> Path | None:
    """As in Kaldi's scripts, an empty value means no path."""
    return Path(text) if text else None


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def strengths(text: str) -> list[float]:
    if not all(re.fullmatch(r"0?\.[0-9]{1,4}|0|1(\.0*)?", word) for word in words(text)):
        raise argparse.ArgumentTypeError(f'takes numbers from 0 to 1, such as "0 0.5 1", not `{text}`')
    return list(map(float, words(text)))


def add_strength_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strengths",
        type=strengths,
        default="0 0.3 0.5 0.7 0.85 1",
        help="the strengths to try on the dev set (default: %(default)s)",
    )


def add_setting_arguments(parser: argparse.ArgumentParser, preset: str) -> None:
    parser.add_argument("--preset", help=f"`default`, `paper`, or LMS's `neural`; without it, {preset}")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="change settings; see `lmsenh info METHOD`"
    )


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    """The options for `run_steps`."""
    parser.add_argument(
        "--jobs", "--nj", type=positive, metavar="N", help="the number of parallel jobs; results do not depend on it"
    )
    parser.add_argument("--cmd", help="run the jobs under this Kaldi-style launcher")
    parser.add_argument("--site-cmd", help=argparse.SUPPRESS)  # cmd.sh's launcher, from the scripts in steps/
    parser.add_argument("--check", action="store_true", help="only check whether the result is up to date")
    parser.add_argument("--rebuild", action="store_true", help="do not back up results whose input has been replaced")
    parser.add_argument("--config", dest="option_file", type=Path, help="a file of name=value lines, for any option")


def options_in(path: Path) -> list[str]:
    options = []
    for number, line in read_lines(path):
        try:
            settings = [word.split("=", 1) for word in shlex.split(os.path.expandvars(line), comments=True)]
            options += [f"--{name.replace('_', '-')}={value}" for name, value in settings]
        except ValueError:
            raise InputError(f"{path}, line {number}: expected name=value, with quotes around spaces") from None
    return options


def _cores() -> int:
    from joblib import cpu_count

    return min(cpu_count(), 8)  # each job may take 1 GB


def run_steps(args: argparse.Namespace, steps: Iterable["Step"], keeps_all: bool = False) -> int:
    from lmsenh.jobs.files import Keep

    keep = Keep.EDITED if args.rebuild else Keep.ALL if keeps_all else Keep.IRREPLACEABLE
    jobs = args.jobs or (2 if args.site_cmd else _cores())
    for step in steps:
        if not args.check:
            is_new = step.run(jobs, args.cmd or args.site_cmd, keep)
            print(f"Wrote {step.result}" if is_new else f"{step.result} is up to date", file=sys.stderr)
        elif cause := step.check():
            print(cause)
            return NOT_CURRENT
    return 0
