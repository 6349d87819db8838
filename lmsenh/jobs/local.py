"""The local executor: jobs as processes of this machine, each with a log in Kaldi's format."""

import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from lmsenh.errors import InputError
from lmsenh.runtime.processes import end_of, guarded, shell, wait


class Job(NamedTuple):
    log: Path
    line: str  # for bash
    threads: int = 1


def run_jobs(jobs: Mapping[int, Job], limit: int | None, poll: Callable[[], None]) -> dict[int, str]:
    """Run `limit` jobs at a time (default: fill the cores), and return how each failed one ended. None outlives it."""
    cancelled, polling, running = threading.Event(), threading.Lock(), threading.Semaphore(len(jobs))

    def poll_in_turn() -> None:
        with polling:
            if cancelled.is_set():
                raise InterruptedError
            poll()

    def run(job: Job) -> int:
        with running:
            poll_in_turn()
            return _run(job, poll_in_turn)

    if len(jobs) < 2:  # as in each task of a Slurm array, which then need not import joblib and numpy
        codes = [run(job) for job in jobs.values()]
    else:
        from joblib import Parallel, cpu_count, delayed

        limit = limit or cpu_count() // jobs[min(jobs)].threads or 1
        try:
            codes = Parallel(min(limit, len(jobs)), "threading", batch_size=1)(map(delayed(run), jobs.values()))
        finally:  # joblib neither stops its threads nor waits for them
            cancelled.set()
            for _ in jobs:
                running.acquire()
    hints = {128 + signal.SIGKILL: " (killed, perhaps for want of memory)"}
    return {n: f"ended with code {code}{hints.get(code, '')}" for n, code in zip(jobs, codes, strict=True) if code}


def _run(job: Job, poll: Callable[[], None]) -> int:
    started = time.monotonic()
    job.log.parent.mkdir(parents=True, exist_ok=True)
    _write(job.log, "wb", f"# {job.line}\n# Started at {time.ctime()} on {os.uname().nodename}\n#\n")
    with job.log.open("ab") as log, guarded(shell(job.line), stdout=log, stderr=log) as process:
        code = wait(process, poll)
    accounting = f"time={round(time.monotonic() - started)} threads={job.threads}"
    _write(job.log, "ab", f"# Accounting: {accounting}\n# Ended (code {code}) at {time.ctime()}\n")
    return code


def _write(log: Path, mode: str, text: str) -> None:
    try:
        with log.open(mode) as file:
            file.write(os.fsencode(text))
    except OSError as error:
        raise InputError(f"cannot write {log}: {error.strerror}") from error


def check(jobs: Mapping[int, Job], failures: Mapping[int, str]) -> None:
    """Raise if any job failed, with the end of the first one's log."""
    if failures:
        first = min(failures)
        summary = f"{len(failures)} of {len(jobs)} jobs failed. Job {first} {failures[first]}"
        raise InputError(summary + log_ending(jobs[first].log))


def log_ending(log: Path) -> str:
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        return f". The end of {log}:\n{end_of(file)}"
