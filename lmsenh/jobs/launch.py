"""Shell scripts as an array of jobs under a launcher that follows Kaldi's convention."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import TEMPORARY
from lmsenh.io.source import end_of
from lmsenh.jobs.stamps import fingerprint
from lmsenh.processes import guarded

_PRINT_THEIR_LOGS = ("run.py", "slurm.py")
_POLL_SECONDS = 0.5
_PROLOGUE = """set -e -o pipefail; trap '[[ $? -ne 0 ]] || : >"$0.ok"' EXIT"""


def launch(cmd: str, scripts: Sequence[str], logs: Path, name: str, poll: Callable[[], None] = lambda: None) -> None:
    """Run each bash script as a job, under `set -e -o pipefail`, with its log in `logs`/`name`.N.log.

    The launcher sees only the scripts' names, so their text may hold any quotes, spaces or the word JOB.
    If a job fails, the error ends with the end of its log.
    """
    logs.mkdir(parents=True, exist_ok=True)
    for old in logs.glob(f"{name}.[0-9]*.log"):
        old.unlink()
    with tempfile.TemporaryDirectory(prefix=TEMPORARY, dir=logs) as scratch, _plain_path(logs) as plain:
        folder = Path(scratch)
        for job, script in enumerate(scripts, 1):
            text = f"{_PROLOGUE}\nprintf '%s\\n' {shlex.quote(script)} >&2\n{script}\n"
            (folder / f"{job}.sh").write_bytes(os.fsencode(text))
        array = [f"JOB=1:{len(scripts)}", f"{plain}/{name}.JOB.log", "bash", f"{plain}/{folder.name}/JOB.sh"]
        if not _run([*shlex.split(cmd), *array], poll):
            return
        finished = os.listdir(folder)
    message = f"`{cmd}` failed; its logs are {logs}/{name}.*.log"
    failed = (logs / f"{name}.{job}.log" for job in range(1, len(scripts) + 1) if f"{job}.sh.ok" not in finished)
    log = next(filter(Path.exists, failed), None)
    if log and os.path.basename(shlex.split(cmd)[0]) not in _PRINT_THEIR_LOGS:
        with log.open("rb") as file:
            message += f". The end of {log}:\n{end_of(file)}"
    raise InputError(message)


def _run(command: list[str], poll: Callable[[], None]) -> int:
    if not shutil.which(command[0]):
        raise InputError(f"the launcher {command[0]} cannot be run: it is not an executable file, nor on PATH")
    with guarded(command) as launcher:
        while True:
            try:
                return launcher.wait(_POLL_SECONDS)
            except subprocess.TimeoutExpired:
                poll()


@contextmanager
def _plain_path(folder: Path) -> Iterator[str]:
    """A name for a folder that survives Kaldi's launchers, which replace JOB in it and hand it to bash unquoted."""
    for path in (str(folder.absolute()), f"./{os.path.relpath(folder.resolve())}"):
        if re.fullmatch(r"[\w./+-]+", path, re.ASCII) and "JOB" not in path:
            yield path
            return
    link = Path(f".lmsenh-log-{fingerprint([folder.absolute(), os.getpid()])}")  # every job starts in this directory
    link.symlink_to(folder.absolute())
    try:
        yield str(link)
    finally:
        link.unlink()
