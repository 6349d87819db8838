#!/usr/bin/env python3
"""Run jobs on this machine, by default as many at a time as there are cores for.

JOB is replaced by the job's number in LOG and COMMAND. Options that only a scheduler needs are ignored.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

from launcher import Call, Guard, main

GRACE_SECONDS = 3  # between asking a job to stop and killing it


class Job:
    """A running command and its log. It has a process group of its own, so that its children can be ended too."""

    def __init__(self, call: Call, number: int) -> None:
        self.number = number
        self.log = call.log(number)
        self.threads = call.options.get("num_threads", "1")
        self.started = time.monotonic()
        command = call.command(number)
        os.makedirs(os.path.dirname(self.log) or ".", exist_ok=True)
        self._write("wb", f"# {command}\n# Started at {time.ctime()} on {os.uname().nodename}\n#\n")
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _write(self, mode: str, text: str) -> None:
        try:
            with open(self.log, mode) as log:
                log.write(os.fsencode(text))
        except OSError as error:
            raise OSError(f"cannot write {self.log}: {error.strerror}") from error

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def finish(self) -> int:
        """Wait for the command, close the log and return the exit status as a shell gives it."""
        code = self.process.wait()
        if code:
            self.send(signal.SIGKILL)
        code = 128 - code if code < 0 else code
        seconds = round(time.monotonic() - self.started)
        self._write(
            "ab", f"# Accounting: time={seconds} threads={self.threads}\n# Ended (code {code}) at {time.ctime()}\n"
        )
        return code


def cancel(jobs: list[Job]) -> None:
    for job in jobs:
        job.send(signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    for job in jobs:
        with contextlib.suppress(subprocess.TimeoutExpired):
            job.process.wait(max(0, deadline - time.monotonic()))
        job.send(signal.SIGKILL)
        with contextlib.suppress(OSError):
            job.finish()


def job_limit(call: Call) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(call.options.get("max_jobs_run", 0)) or max(1, cores // int(call.options.get("num_threads", 1)))


def launch(call: Call, guard: Guard) -> dict[int, str]:
    limit = job_limit(call)
    waiting = iter(call.jobs)
    running: list[Job] = []
    failures: dict[int, str] = {}

    def update_guard() -> None:
        guard.on_exit("".join(f"kill -KILL -- -{job.process.pid};" for job in running))

    try:
        while True:
            while len(running) < limit and (number := next(waiting, 0)):
                running.append(Job(call, number))
                update_guard()
            if not running:
                return failures
            guard.pause(0.02)
            for job in [job for job in running if job.process.poll() is not None]:
                running.remove(job)
                update_guard()
                if code := job.finish():
                    killed = " (killed, perhaps for want of memory)" if code == 128 + signal.SIGKILL else ""
                    failures[job.number] = f"ended with code {code}{killed}"
    finally:
        cancel(running)
        guard.on_exit("")


if __name__ == "__main__":
    sys.exit(main(launch))
