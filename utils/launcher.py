"""What run.py and slurm.py share: Kaldi's calling convention, cancelling, and the report of a failure.

Standard library only, and few imports: a launcher starts once for every round of every step.
"""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable

USAGE = "[--mem 4G] [--num-threads N] [--max-jobs-run N] [--config FILE] [JOB=1:N] LOG COMMAND..."
TAIL_LINES = 20


class LaunchError(Exception):
    """The jobs cannot be started."""


class Call:
    """One call of a launcher: `[--name value]... [JOB=1:N] [--name value]... LOG COMMAND...`."""

    def __init__(self, arguments: list[str]) -> None:
        self.options: dict[str, str] = {}
        self.variable = ""
        self.jobs = range(1, 2)
        rest = list(arguments)
        while rest:
            if rest[0].startswith("-"):
                self._take_option(rest)
            elif not self.variable and (match := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", rest[0], re.ASCII)):
                self.variable = match[1]
                self.jobs = range(int(match[2]), int(match[3] or match[2]) + 1)
                if not self.jobs or self.jobs.start < 1:
                    raise LaunchError(f"{rest[0]} is no range of jobs: count up from 1")
                del rest[0]
            else:
                break
        if len(rest) < 2:
            raise LaunchError(f"expected {USAGE}")
        self.log_pattern, *self.words = rest
        if len(self.jobs) > 1 and self.variable not in self.log_pattern:
            raise LaunchError(f"all jobs would write to {self.log_pattern}: put {self.variable} in the log's name")

    def _take_option(self, rest: list[str]) -> None:
        flag, equals, value = rest.pop(0).partition("=")
        if not flag.startswith("--") or not (equals or rest):
            raise LaunchError(f"{flag}: options take the form --name value")
        name, value = flag[2:].replace("-", "_"), value if equals else rest.pop(0)
        if name in ("num_threads", "max_jobs_run") and not re.fullmatch(r"[1-9][0-9]*", value):
            raise LaunchError(f"{flag} takes a whole number from 1 up, not '{value}'")
        self.options[name] = value

    def log(self, job: int) -> str:
        return self._numbered(self.log_pattern, job)

    def command(self, job: int) -> str:
        """The line for bash, joined by Kaldi's rule so that a step behaves the same under every launcher."""
        return self._numbered(" ".join(map(_quoted, self.words)), job)

    def _numbered(self, text: str, job: int) -> str:
        return text.replace(self.variable, str(job)) if self.variable else text


def _quoted(word: str) -> str:
    """Only a word with white space is quoted, which leaves `|` and `>` to the shell."""
    if re.fullmatch(r"\S+", word, re.ASCII):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


class Guard:
    """Sees to it that jobs end with their launcher.

    A signal, or the death of the calling script, makes `pause` raise KeyboardInterrupt, so the launcher is never
    interrupted between starting a job and noting it. Against SIGKILL, a shell outside the launcher's process group
    holds a command, which it runs when its pipe from the launcher closes.
    """

    def __init__(self) -> None:
        self.signal = 0
        # A process group's leader was typed at a prompt, and may outlive that shell under nohup.
        self._caller = None if os.getpgrp() == os.getpid() else os.getppid()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._note)
        self._shell = subprocess.Popen(
            ["bash", "-c", 'while read -r line; do last=$line; done; eval "$last"'],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def _note(self, number: int, _frame: object) -> None:
        self.signal = number

    def on_exit(self, command: str) -> None:
        """Replace the command to run once the launcher is gone."""
        assert self._shell.stdin
        self._shell.stdin.write(f"{command}\n".encode())

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)
        if self._caller not in (None, os.getppid()):
            self.signal = signal.SIGHUP
        if self.signal:
            raise KeyboardInterrupt

    def close(self) -> None:
        self._shell.communicate()


def tail(path: str) -> str:
    """The last lines of a log, indented."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - 8192))
            lines = file.read().decode(errors="replace").splitlines()
    except OSError as error:
        lines = [f"({error.strerror})"]
    return "\n".join(f"    {line}" for line in lines[-TAIL_LINES:])


def main(launch: Callable[[Call, Guard], dict[int, str]]) -> int:
    """Run `launch`, which returns how each failed job ended, and give the launcher's exit status."""
    name = os.path.basename(sys.argv[0])
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(f"usage: {name} {USAGE}\n\n{sys.modules[launch.__module__].__doc__}")
        return 0
    guard = Guard()
    try:
        call = Call(sys.argv[1:])
        failures = launch(call, guard)
    except (LaunchError, OSError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{name}: interrupted; the jobs are cancelled", file=sys.stderr)
        guard.close()
        # Dying of the signal, unlike any exit status, makes a calling shell stop as well.
        signal.signal(guard.signal, signal.SIG_DFL)
        signal.raise_signal(guard.signal)
        return 1
    finally:
        if not guard.signal:
            guard.close()
    if failures:
        job = min(failures)
        print(
            f"{name}: {len(failures)} of {len(call.jobs)} jobs failed. Job {job} {failures[job]}; "
            f"the end of {call.log(job)}:\n{tail(call.log(job))}",
            file=sys.stderr,
        )
    return 1 if failures else 0
