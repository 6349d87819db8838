"""Submitting an array to Slurm exactly once."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lmsenh.errors import InputError

_UNANSWERED = re.compile("Socket timed out|Zero Bytes were|Unable to contact slurm controller|standby mode")


def site_options(config: Path) -> list[str]:
    options = []
    for number, line in enumerate(config.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise InputError(f"{config}:{number}: {error}") from error
        if words and not words[0].startswith("-"):
            raise InputError(
                f"{config}:{number}: expected sbatch options, such as --partition=cpu. "
                "A file of `command` and `option` lines is for Kaldi's slurm.pl"
            )
        options += words
    return options


def submit(options: Sequence[str], script: str, folder: Path, poll: Callable[[], None]) -> list[str]:
    """Submit, and return the array's id and any --clusters option. Empty if sbatch timed out and nothing was queued.

    An sbatch that timed out may have submitted. The array is then known by its working directory, the new `folder`.
    """
    command = ["sbatch", *options, "--parsable", "--output=/dev/null", f"--chdir={folder}"]
    # In a session of its own, so that Ctrl-C does not end it between submitting the array and naming it.
    done = subprocess.run(command, input=os.fsencode(script), capture_output=True, start_new_session=True)
    errors = done.stderr.decode(errors="replace")
    sys.stderr.write(errors)
    if named := re.search(r"^(\d+)(?:;(\S+))?$", os.fsdecode(done.stdout), re.MULTILINE):
        return [named[1], *_on(named[2])]
    if done.returncode and not _UNANSWERED.search(errors):
        raise InputError(f"sbatch refused the jobs. Its options were: {shlex.join(options)}")
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-M", "--clusters", default=os.environ.get("SBATCH_CLUSTERS"))
    clusters = _on(parser.parse_known_args(options)[0].clusters)
    for seconds in (2, 4, 8, 16, 32, 64):
        for _ in range(seconds):
            time.sleep(1)
            poll()
        if (listing := squeue("--me", "--format=%F %Z", *clusters)) is not None:
            cluster = None
            for first, _, rest in (line.partition(" ") for line in listing):
                if first == "CLUSTER:":
                    cluster = rest
                elif rest.endswith(folder.name):
                    return [first, *_on(cluster)]
            return []
    raise InputError("Slurm's controller does not answer")


def _on(clusters: str | None) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []


def squeue(*options: str) -> list[str] | None:
    """squeue's output lines, or None if the controller does not answer. It needs no accounting database."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}  # these are filters
    done = subprocess.run(["squeue", "--all", "--states=all", *options], env=env, capture_output=True)
    return None if done.returncode and b"Invalid job id" not in done.stderr else os.fsdecode(done.stdout).splitlines()
