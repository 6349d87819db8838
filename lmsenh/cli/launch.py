"""Run jobs on this machine or as one Slurm array, and wait for them. JOB is the job's number in LOG and COMMAND.

Slurm gets the site's options from --config, by default conf/sbatch.conf, and any other --name value as it is.
"""

import argparse
import os
import re
import shlex
import signal
import sys
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.jobs import local, sbatch, slurm

USAGE = "[--mem 4G] [--num-threads N] [--max-jobs-run N] [--config FILE] [JOB=1:N] LOG COMMAND..."
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--root", type=Path, default=Path(), help="for Slurm: the folder of path.sh and conf/")
    parser.add_argument("--only", type=int, metavar="N", help="run this job alone, as each task on Slurm does")
    parser.add_argument("where", choices=("local", "slurm"))
    parser.add_argument("call", nargs=argparse.REMAINDER, help=USAGE)


def run(args: argparse.Namespace) -> int:
    if args.call in (["--help"], ["-h"]):
        print(f"usage: run.py|slurm.py {USAGE}\n\n{__doc__}")
        return 0
    options, jobs = _parse(list(args.call), args.only)
    # A process group's leader was started at a prompt, and may outlive that shell under nohup.
    caller = None if os.getpgrp() == os.getpid() else os.getppid()
    received: list[int] = []
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: received.append(number))

    def poll() -> None:
        """Handle signals only here, so that none arrives between starting a job and recording it."""
        if received or caller not in (None, os.getppid()):
            raise InputError("interrupted; the jobs are cancelled")

    try:
        if args.where == "slurm":
            failures = slurm.run_jobs(jobs, _task(args), _sbatch_options(options, jobs, args.root), poll)
        else:
            failures = local.run_jobs(jobs, int(options.get("max-jobs-run", 0)) or None, poll)
        local.check(jobs, failures)
    finally:
        if received:  # dying of the signal makes a calling shell stop as well, which no exit status does
            print("lmsenh launch: interrupted; the jobs are cancelled", file=sys.stderr)
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
    return 0


def _parse(words: list[str], only: int | None) -> tuple[dict[str, str], dict[int, local.Job]]:
    """Kaldi's convention: `[--name value]... [JOB=1:N] [--name value]... LOG COMMAND...`."""
    options, variable, numbers = {}, "", range(1, 2)
    while words:
        if words[0].startswith("-"):
            flag, equals, value = words.pop(0).partition("=")
            if not flag.startswith("--") or not (equals or words):
                raise InputError(f"{flag}: options take the form --name value")
            options[flag[2:].replace("_", "-")] = value if equals else words.pop(0)
        elif not variable and (match := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", words[0], re.ASCII)):
            variable, numbers = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
            del words[0]
        else:
            break
    for name in ("num-threads", "max-jobs-run"):
        if not re.fullmatch(r"[1-9][0-9]*", options.get(name, "1")):
            raise InputError(f"--{name} takes a whole number from 1 up, not '{options[name]}'")
    if not numbers or numbers.start < 1:
        raise InputError(f"{variable} has no range of jobs: count up from 1")
    if len(words) < 2:
        raise InputError(f"expected {USAGE}")
    if len(numbers) > 1 and variable not in words[0]:
        raise InputError(f"all jobs would write to {words[0]}: put {variable} in the log's name")
    log, line, threads = words[0], " ".join(map(_quoted, words[1:])), int(options.get("num-threads", 1))
    jobs = {}
    for number in [only] if only else numbers:
        value = str(number) if variable else ""
        jobs[number] = local.Job(Path(log.replace(variable, value)), line.replace(variable, value), threads)
    return options, jobs


def _quoted(word: str) -> str:
    """Kaldi's rule: only a word with white space is quoted, which leaves `|` and `>` to the shell."""
    if re.fullmatch(r"\S+", word, re.ASCII):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def _task(args: argparse.Namespace) -> str:
    """The command line that runs one of the jobs on a node."""
    here, path_sh, python = map(shlex.quote, (os.getcwd(), str(args.root.absolute() / "path.sh"), sys.executable))
    launch = f"{python} -P -m lmsenh launch --only $SLURM_ARRAY_TASK_ID local {shlex.join(args.call)}"
    return f"cd {here} && . {path_sh} && {launch}"


def _sbatch_options(options: dict[str, str], jobs: dict[int, local.Job], root: Path) -> list[str]:
    """Later options win: the site's over the defaults, and the command line's over both."""
    usual = filter(Path.exists, [Path("conf/sbatch.conf"), root / "conf/sbatch.conf"])
    config, limit = options.pop("config", None) or next(usual, os.devnull), options.pop("max-jobs-run", "")
    if "num-threads" in options:
        options["cpus-per-task"] = options.pop("num-threads")
    if options.get("mem") == "0":  # "no request" to Kaldi's launchers, but all of the node to Slurm
        del options["mem"]
    return [
        "--job-name=" + jobs[min(jobs)].log.name.partition(".")[0],
        "--export=ALL",
        *sbatch.site_options(Path(config)),
        *(f"--{name}={value}" for name, value in options.items()),
        f"--array={min(jobs)}-{max(jobs)}" + (f"%{limit}" if limit else ""),
        "--nodes=1",
        "--ntasks=1",
    ]
