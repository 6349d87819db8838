"""Jobs as one Slurm array, watched until each has ended."""

import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.jobs.local import Job, log_ending
from lmsenh.jobs.sbatch import squeue, submit
from lmsenh.runtime.processes import guard

_ATTEMPTS = 5
_STATUS_DELAY_SECONDS = 60  # NFS may hide another node's new file for this long
_ENDED_BADLY = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
_ENDED = _ENDED_BADLY | {"COMPLETED", "FORGOTTEN"}
_WAITING = {"PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT"}
_WAITS_ITS_TURN = {"None", "Priority", "Resources", "JobArrayTaskLimit", "Prolog", "Cleaning"}
# Reasons that mean the request itself breaks a limit. PartitionConfig is not listed, as it may be temporary.
_CANNOT_START = re.compile(
    "PartitionTimeLimit|BadConstraints|NeverSatisfied|NotAllowed|permitted to use|QOSMin|PerJob|PerNode|MaxMemPerLimit"
)
# Cancels the array and waits for its end, so that a new run does not overlap it. Slurm allows tasks 30 s by default.
_CANCEL = """unset "${!SQUEUE_@}" "${!SCANCEL_@}"; for _ in {1..180}; do
  [[ $target ]] || break
  if scancel --quiet $target; then squeue --all --format=%i --jobs=$target | grep -q '^[0-9]' || break; fi
  sleep 0.5
done"""


def run_jobs(jobs: Mapping[int, Job], task: str, options: Sequence[str], poll: Callable[[], None]) -> dict[int, str]:
    """Run the bash line `task` as each job, under sbatch's `options`, and say how each failed one ended."""
    if not shutil.which("sbatch"):
        raise InputError("sbatch is not on PATH. To run on this machine, use --cmd run.py")
    for job in jobs.values():  # an old log must not be mistaken for that of a task that never starts
        job.log.unlink(missing_ok=True)
    logs = jobs[min(jobs)].log.absolute().parent
    logs.mkdir(parents=True, exist_ok=True)
    for _ in range(_ATTEMPTS):
        folder = Path(tempfile.mkdtemp(prefix=".slurm-", dir=logs))
        with guard(f"{_CANCEL}; rm -rf {shlex.quote(str(folder))}") as canceller:
            if array := submit(options, _batch_script(task, folder), folder, poll):
                print(*array, file=canceller)
                failures = _wait(array, jobs.keys(), folder, poll)
                if not failures:  # otherwise the array is cancelled, in case Slurm requeues a failed task
                    print(file=canceller)
                return {n: how + _why_no_log(jobs[n].log, folder / f"{n}.out") for n, how in failures.items()}
    raise InputError(f"Slurm's controller did not take the jobs in {_ATTEMPTS} attempts")


def _batch_script(task: str, folder: Path) -> str:
    """A task leaves an empty file named for its status, unless it was signalled.

    A task does nothing if its folder is gone, so an abandoned attempt that Slurm accepts late runs no job twice.
    """
    status = f"{shlex.quote(str(folder))}/$SLURM_ARRAY_TASK_ID"
    return f"""#!/usr/bin/env bash
exec >{status}.out 2>&1 || exit
{task}
code=$?
[ $code -gt 1 ] || : >{status}.exit$code
exit $code
"""


def _why_no_log(log: Path, output: Path) -> str:
    if log.exists():
        return ""
    if output.exists():
        return f" before it had a log{log_ending(output)}"
    return " and wrote nothing: it was cancelled in the queue, or its node cannot see this folder"


def _wait(array: list[str], jobs: Collection[int], folder: Path, poll: Callable[[], None]) -> dict[int, str]:
    """Wait until every task has left a status or is gone from Slurm."""
    started = next_query = last_active = time.monotonic()
    states: dict[int, str] = {}
    reported = set(_WAITS_ITS_TURN)
    while True:
        now = time.monotonic()
        if now >= next_query:
            states = _states(array, jobs, reported) or states
            next_query = now + min(30, 1 + (now - started) / 10)
        files = set(os.listdir(folder))
        unreported = {job: states.get(job) for job in jobs if not files & {f"{job}.exit0", f"{job}.exit1"}}
        if not set(unreported.values()) <= _ENDED:
            last_active = now
        if set(unreported.values()) <= _ENDED_BADLY or now - last_active > _STATUS_DELAY_SECONDS:
            lost = {
                job: f"did not finish (Slurm's state: {end})" for job, end in unreported.items() if end != "COMPLETED"
            }
            return {job: "failed" for job in jobs if f"{job}.exit1" in files} | lost
        time.sleep(min(1, 0.05 + (now - started) / 100))
        poll()


def _states(array: list[str], jobs: Collection[int], reported: set[str]) -> dict[int, str]:
    """Each task's state. A pending reason that is not yet in `reported` is printed, or raised if it is permanent."""
    listing = squeue("--noheader", "--array", "--format=%K %T %P %r", f"--jobs={array[0]}", *array[1:])
    rows = [line.split(" ", 3) for line in listing or [] if line.count(" ") >= 3]  # not "CLUSTER: name"
    reasons = {reason: partitions for _, state, partitions, reason in rows if state in _WAITING}
    if listing is None:
        reasons["the controller does not answer"] = ""
    for reason in reasons.keys() - reported:
        if _CANNOT_START.search(reason) and "," not in reasons[reason]:  # the reason may hold for one partition only
            raise InputError(f"Slurm cannot start job {array[0]} ({reason}), so it is cancelled. Change its request")
        print(f"Waiting for Slurm's job {array[0]}: {reason}", file=sys.stderr)
        reported.add(reason)
    listed = {job: state for job, state, *_ in rows}
    return {} if listing is None else {n: listed.get(str(n), "CANCELLED" if listed else "FORGOTTEN") for n in jobs}
