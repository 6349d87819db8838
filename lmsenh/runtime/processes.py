"""Child processes that never outlive this one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import IO, Any

# The rest of the group gets 3 s at most, because its zombies count as alive where nothing reaps them.
_END_GROUP = """kill -TERM -$target && for ((tick = 0; tick < 20 * grace; tick++)); do
  if ((tick < 60)); then kill -0 -$target; else kill -0 $target; fi || break
  sleep 0.05
done; kill -KILL -$target"""


@contextmanager
def guard(action: str) -> Iterator[IO[str]]:
    """Have a shell run `action` when the block ends or this process dies, even by SIGKILL.

    The shell waits for the end of the pipe that this yields. In `action`, $target is the last line printed to it.
    """
    command = ["bash", "-c", f"trap '' TERM; unset TMOUT; while read -r line; do target=$line; done; {action}"]
    with Popen(command, bufsize=1, text=True, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True) as sh:
        assert sh.stdin
        yield sh.stdin


@contextmanager
def guarded(command: Sequence[str], grace_seconds: int = 3, **streams: Any) -> Iterator[Popen[bytes]]:
    """Start a command under a guard, which ends its process group with SIGTERM, and with SIGKILL after the grace.

    The command reports its own id, so it never runs unguarded. It has no terminal, so a prompt fails instead of
    hanging.
    """
    command = ["bash", "-c", 'echo $$ >&0; exec "$@" </dev/null', "bash", *command]
    with (
        guard(f"grace={grace_seconds}; {_END_GROUP}") as pipe,
        Popen(command, stdin=pipe, start_new_session=True, **streams) as process,
    ):
        try:
            yield process
        finally:
            pipe.close()
            process.wait()


def wait(process: Popen[bytes], poll: Callable[[], None]) -> int:
    """Wait for the exit status, in the shell's convention. Meanwhile `poll` is called regularly, and may raise."""
    while True:
        with suppress(TimeoutExpired):
            status = process.wait(0.25)
            return status if status >= 0 else 128 - status
        poll()


def shell(line: str) -> list[str]:
    """The command for a line that the user wrote. It fails if any stage of a pipeline does."""
    return ["bash", "-o", "pipefail", "-c", line]


def end_of(log: IO[bytes], lines: int = 20) -> str:
    """The last lines that a program wrote."""
    log.seek(max(log.seek(0, os.SEEK_END) - 8000, 0))
    return "\n".join(log.read(8000).decode(errors="replace").strip().splitlines()[-lines:]) or "(no message)"
