"""Child processes that never outlive this one."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


@contextmanager
def guarded(command: Sequence[str], **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command in a process group that gets SIGTERM when the block ends or this process dies, even by SIGKILL.

    The group's leader is a shell that waits for the end of a pipe which only this process holds open.
    """
    with subprocess.Popen(["bash", "-c", "read -r; kill -TERM 0"], stdin=subprocess.PIPE, process_group=0) as guard:
        assert guard.stdin
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=guard.pid, **streams) as process:
            try:
                yield process
            finally:
                guard.stdin.close()
                if process.stdout:  # a writer that ignores SIGTERM would block on it
                    process.stdout.close()
                process.wait()


def shell(line: str) -> list[str]:
    """The command for a line that the user wrote. It fails if any stage of a pipeline does."""
    return ["bash", "-o", "pipefail", "-c", line]
