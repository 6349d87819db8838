#!/usr/bin/env python3
"""Run jobs as one Slurm job array, and wait for them.

JOB is replaced by the job's number in LOG and COMMAND. --mem is the memory of each job. The site's sbatch options
are read from --config, by default conf/sbatch.conf. Any other --name value is handed to sbatch.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from launcher import Call, Guard, LaunchError, main, tail

ROOT = Path(__file__).resolve().parents[1]
STATUS_DELAY_SECONDS = 60  # NFS may hide another node's new file for this long
CANCEL_SECONDS = 90  # Slurm allows a cancelled job 30 s by default (KillWait)
ENDED_BADLY = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
ENDED = ENDED_BADLY | {"COMPLETED", "FORGOTTEN"}


def site_options(call: Call) -> list[str]:
    named = call.options.get("config")
    candidates = [Path(named)] if named else [Path("conf/sbatch.conf"), ROOT / "conf/sbatch.conf"]
    config = next((path for path in candidates if named or path.exists()), None)
    if config is None:
        return []
    options = []
    for number, line in enumerate(config.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise LaunchError(f"{config}:{number}: {error}") from error
        if words and not words[0].startswith("-"):
            raise LaunchError(
                f"{config}:{number}: expected sbatch options, such as --partition=cpu. "
                "A file of `command` and `option` lines is for Kaldi's slurm.pl"
            )
        options += words
    return options


def sbatch_options(call: Call) -> list[str]:
    """Later options win: the site's over the defaults, and the command line's over both."""
    options = dict(call.options)
    options.pop("config", None)
    limit = options.pop("max_jobs_run", "")
    if "num_threads" in options:
        options["cpus_per_task"] = options.pop("num_threads")
    if options.get("mem") == "0":  # "no request" to Kaldi's launchers, but all of the node to Slurm
        del options["mem"]
    return [
        "--job-name=" + Path(call.log_pattern).name.partition(".")[0],
        "--export=ALL",
        *site_options(call),
        *(f"--{name.replace('_', '-')}={value}" for name, value in options.items()),
        f"--array={call.jobs[0]}-{call.jobs[-1]}" + (f"%{limit}" if limit else ""),
        "--nodes=1",
        "--ntasks=1",
    ]


def batch_script(call: Call, scratch: Path) -> str:
    """Each task has run.py write the log, then leaves an empty file named for its status, unless it was signalled."""
    run = shlex.join([str(ROOT / "utils/run.py"), "--num-threads", call.options.get("num_threads", "1")])
    job = f"{call.variable}=$SLURM_ARRAY_TASK_ID" if call.variable else ""
    status = f"{shlex.quote(str(scratch))}/$SLURM_ARRAY_TASK_ID"
    return f"""#!/usr/bin/env bash
exec >{status}.out 2>&1
cd {shlex.quote(os.getcwd())} || exit
. {shlex.quote(str(ROOT / "path.sh"))} || exit
{run} {job} {shlex.join([call.log_pattern, *call.words])}
code=$?
[ $code -gt 1 ] || : >{status}.exit$code
exit $code
"""


def submit(options: list[str], script: str) -> str:
    done = subprocess.run(
        ["sbatch", *options, "--parsable", "--output=/dev/null"],
        input=os.fsencode(script),
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C must not end sbatch between submitting the array and naming it
    )
    if done.returncode:
        raise LaunchError(f"sbatch refused the jobs. Its options were: {shlex.join(options)}")
    return done.stdout.decode().split()[-1].partition(";")[0]


def states(array: str, jobs: range) -> dict[int, str]:
    """Each task's state by squeue, which needs no accounting database. Empty while the controller does not answer."""
    # SQUEUE_* variables filter the listing, and a task that is not listed counts as gone.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    command = ["squeue", "--noheader", "--all", "--array", "--states=all", "--format=%K %T", f"--jobs={array}"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode and "Invalid job id" not in done.stderr:
        return {}
    listed = dict(line.split() for line in done.stdout.splitlines())
    return {job: listed.get(str(job), "CANCELLED" if listed else "FORGOTTEN") for job in jobs}


def wait(array: str, jobs: range, scratch: Path, guard: Guard) -> dict[int, str]:
    """Wait until every task has left a status or is gone from Slurm, and say how the failed ones ended."""
    started = next_query = time.monotonic()
    known: dict[int, str] = {}
    all_ended_at = None
    while True:
        now = time.monotonic()
        if now >= next_query:
            known = states(array, jobs) or known
            next_query = now + min(30, 1 + (now - started) / 10)
        files = set(os.listdir(scratch))
        silent = [job for job in jobs if not files & {f"{job}.exit0", f"{job}.exit1"}]
        if all(known.get(job) in ENDED for job in silent):
            all_ended_at = all_ended_at or now
            if all(known[job] in ENDED_BADLY for job in silent) or now - all_ended_at > STATUS_DELAY_SECONDS:
                break
        guard.pause(min(1, 0.05 + (now - started) / 100))
    failures = {job: "failed" for job in jobs if f"{job}.exit1" in files}
    return failures | {
        job: f"did not finish (Slurm's state: {known[job]})" for job in silent if known[job] != "COMPLETED"
    }


def cancel(array: str, jobs: range) -> None:
    """Cancel the array and see it end, so that a new run does not meet its tasks."""
    subprocess.run(["scancel", "--quiet", array], start_new_session=True)
    deadline = time.monotonic() + CANCEL_SECONDS
    while not set(states(array, jobs).values()) <= ENDED and time.monotonic() < deadline:
        time.sleep(0.5)


def launch(call: Call, guard: Guard) -> dict[int, str]:
    if not shutil.which("sbatch"):
        raise LaunchError("sbatch is not on PATH. To run on this machine, use --cmd run.py")
    options = sbatch_options(call)
    for job in call.jobs:  # an earlier run's log must not pass for that of a task that never starts
        Path(call.log(job)).unlink(missing_ok=True)
    log_folder = Path(call.log(call.jobs[0])).absolute().parent
    log_folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".slurm-", dir=log_folder, ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        array = submit(options, batch_script(call, scratch))
        guard.on_exit(f"scancel {shlex.quote(array)}")
        try:
            failures = wait(array, call.jobs, scratch, guard)
        except BaseException:
            cancel(array, call.jobs)
            raise
        if not failures:  # otherwise the array is cancelled on the way out, in case Slurm requeues a failed task
            guard.on_exit("")
        for job in failures:
            output = scratch / f"{job}.out"
            if not output.exists():
                failures[job] += " and wrote nothing: it was cancelled in the queue, or its node cannot see this folder"
            elif not os.path.exists(call.log(job)):
                failures[job] += f" before it had a log ({tail(str(output)).strip()})"
        return failures


if __name__ == "__main__":
    sys.exit(main(launch))
