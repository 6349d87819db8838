"""Waiting for, and looking at, the processes that a test started."""

import subprocess
import time


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def slurm_queue():
    """The ids of the array tasks that are waiting or running."""
    return subprocess.check_output(["squeue", "--noheader", "--array", "--format=%i"], text=True).split()
