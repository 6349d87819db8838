"""Child processes that never outlive this one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import IO, Any


@contextmanager
def guard(action: str) -> Iterator[Popen[str]]:
    """A shell that runs `action` when the block ends or this process dies, even by SIGKILL.

    It leads a process group, and waits for the end of a pipe that only this process holds open. In `action`, $target
    is the last line that was printed to the shell's stdin.
    """
    command = ["bash", "-c", f"trap '' TERM; unset TMOUT; while read -r line; do target=$line; done; {action}"]
    with Popen(command, bufsize=1, text=True, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0) as leader:
        yield leader


@contextmanager
def guarded(command: Sequence[str], grace_seconds: int = 3, **streams: Any) -> Iterator[Popen[bytes]]:
    """Start a command in a guard's process group, which gets SIGTERM, then SIGKILL when the command or grace ends."""
    grace = f"for _ in {{1..{20 * grace_seconds}}}; do kill -0 $target || break; sleep 0.05; done"
    with (
        guard(f"kill -TERM 0; {grace}; kill -KILL 0") as leader,
        Popen(command, stdin=DEVNULL, process_group=leader.pid, **streams) as process,
    ):
        assert leader.stdin
        try:
            print(process.pid, file=leader.stdin)
            yield process
        finally:
            leader.stdin.close()
            process.wait()


def wait(process: Popen[bytes], poll: Callable[[], None]) -> int:
    """The exit status as a shell gives it. Until then `poll` is called now and then, and may raise."""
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
