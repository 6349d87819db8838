"""Stage 0: a script that knows one corpus turns it into data directories."""

import sys
from collections.abc import Sequence
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.jobs.records import RECORD
from lmsenh.jobs.step import Step, Work
from lmsenh.runtime.processes import guarded


def prepare(script: Path, options: Sequence[str], downloads: Path, target: Path, result: Path) -> Step:
    """Run a preparation script. Options with absolute paths are its inputs. The user may edit its output."""
    values = [option.partition("=")[2] for option in options]
    home = result.absolute().parents[1] / "exp/prepared" / result.name

    def make(work: Work) -> None:
        (home / RECORD).unlink(missing_ok=True)  # the script replaces its directories one by one
        with guarded([sys.executable, str(script), "--downloads", str(downloads), *options, str(target)]) as process:
            if status := process.wait():
                raise InputError(f"{script} failed with status {status}")

    inputs = [Path(value) for value in values if value.startswith("/")]
    return Step(result, "corpus", {"options": options}, inputs, make, [str(script)], home=home)
