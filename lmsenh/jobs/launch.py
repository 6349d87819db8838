"""Shell scripts as an array of jobs, on this machine or under a launcher that follows Kaldi's convention."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import TEMPORARY
from lmsenh.jobs.local import Job, check, log_ending, run_jobs
from lmsenh.runtime.processes import guarded, wait

_PRINT_THEIR_LOGS = ("run.py", "slurm.py")
GRACE_SECONDS = 120  # for a launcher to cancel its jobs and wait for them
_PROLOGUE = """set -e -o pipefail; trap '[[ $? -ne 0 ]] || : >"$0.ok"' EXIT"""


def launch(
    cmd: str | None, scripts: Sequence[str], logs: Path, name: str, poll: Callable[[], None] = lambda: None
) -> None:
    """Run each bash script as a job, under `set -e -o pipefail`, with its log in `logs`/`name`.N.log.

    Without `cmd`, all run at once on this machine. A launcher sees only the scripts' names, so their text may hold any
    quotes, spaces or the word JOB. If a job fails, the error ends with the end of its log.
    """
    logs.mkdir(parents=True, exist_ok=True)
    for old in logs.glob(f"{name}.[0-9]*.log"):
        old.unlink()
    with tempfile.TemporaryDirectory(prefix=TEMPORARY, dir=logs, ignore_cleanup_errors=True) as scratch:
        folder, jobs = Path(scratch), {}
        for number, script in enumerate(scripts, 1):
            path = folder / f"{number}.sh"
            path.write_bytes(os.fsencode(f"{_PROLOGUE}\nprintf '%s\\n' {shlex.quote(script)} >&2\n{script}\n"))
            jobs[number] = Job(logs / f"{name}.{number}.log", shlex.join(["bash", str(path)]))
        if not cmd or not jobs:
            return check(jobs, run_jobs(jobs, len(jobs), poll))
        launcher, *options = shlex.split(cmd)
        if not shutil.which(launcher):
            raise InputError(f"the launcher {launcher} cannot be run: it is not an executable file, nor on PATH")
        with _plain_path(logs) as plain:
            array = [f"JOB=1:{len(jobs)}", f"{plain}/{name}.JOB.log", "bash", f"{plain}/{folder.name}/JOB.sh"]
            with guarded([launcher, *options, *array], GRACE_SECONDS) as process:
                if not wait(process, poll):
                    return
        finished = os.listdir(folder)
    endings = (log_ending(job.log) for number, job in jobs.items() if f"{number}.sh.ok" not in finished)
    ending = "" if os.path.basename(launcher) in _PRINT_THEIR_LOGS else next(filter(None, endings), "")
    raise InputError(f"`{cmd}` failed; its logs are {logs}/{name}.*.log{ending}")


@contextmanager
def _plain_path(folder: Path) -> Iterator[str]:
    """A name for a folder that survives Kaldi's launchers, which replace JOB in it and hand it to bash unquoted."""
    for path in (str(folder.absolute()), f"./{os.path.relpath(folder.resolve())}"):
        if re.fullmatch(r"[\w./+-]+", path, re.ASCII) and "JOB" not in path:
            yield path
            return
    link = Path(f".lmsenh-log-{os.urandom(8).hex()}")  # every job starts in this directory
    link.symlink_to(folder.absolute())
    try:
        yield str(link)
    finally:
        link.unlink()
