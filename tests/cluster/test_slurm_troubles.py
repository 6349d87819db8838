"""slurm.py when jobs cannot start, the controller is slow, or the array goes to another cluster.

The Slurm is real. What one healthy node cannot show is played by scripts that wrap its commands.
"""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from processes import slurm_queue, wait_until

TIMEOUT = "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1"
FIRST_CALL = "mkdir called 2>/dev/null"
COUNTED = ["JOB=1:2", "log/JOB.log", "echo", "JOB", ">>runs"]
# The real Slurm plays the cluster `far`. To ask the default cluster is an error, because job ids repeat there.
ON_FAR = """[[ " $* " == *" --clusters=far "* ]] || { touch asked_the_wrong_cluster; exit 1; }
for word; do shift; [[ $word == --clusters=* ]] || set -- "$@" "$word"; done
"""


@pytest.fixture(autouse=True)
def wrap(slurm, tmp_path, monkeypatch):
    """wrap(name, script) puts a bash script in the place of a command, which it knows as $real."""
    monkeypatch.chdir(tmp_path)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{tmp_path}:{path}")

    def write(name, script):
        Path(name).write_text(f"#!/usr/bin/env bash\nreal={shutil.which(name, path=path)}\n{script}\n")
        Path(name).chmod(0o755)

    return write


def run(*words):
    return subprocess.run(["slurm.py", *words], capture_output=True, text=True, timeout=120)


def start(*words):
    return subprocess.Popen(["slurm.py", *words], stderr=subprocess.PIPE, text=True)


def runs():
    return sorted(Path("runs").read_text().split())


def test_a_job_that_can_never_start_is_cancelled():
    result = run("--partition", "short", "--time", "10", *COUNTED)
    assert result.returncode == 1 and "(PartitionTimeLimit), so it is cancelled" in result.stderr
    assert not slurm_queue() and not os.listdir("log")


@pytest.mark.parametrize(
    ("partitions", "reason", "is_hopeless"),
    [
        ("main", "QOSMaxWallDurationPerJobLimit", True),
        ("main", "AssocMaxMemPerNode", True),
        ("main", "DependencyNeverSatisfied", True),
        ("main", "Job's QOS not permitted to use this partition (main allows a not b)", True),
        ("main", "QOSMaxJobsPerUserLimit", False),
        ("main", "ReqNodeNotAvail, Reserved for maintenance", False),
        ("short,main", "PartitionTimeLimit", False),
    ],
)
def test_only_a_limit_on_the_request_itself_ends_the_wait(wrap, partitions, reason, is_hopeless):
    wrap("squeue", f'if {FIRST_CALL}; then echo "1 PENDING {partitions} {reason}"; else $real "$@"; fi')
    result = run("x.log", "true")
    assert result.returncode == is_hopeless and reason in result.stderr


def test_a_wait_is_explained_once_and_goes_on():
    launcher = start("--partition", "closed", *COUNTED)
    assert launcher.stderr.readline().endswith(": PartitionDown\n")
    array = slurm_queue()[0].partition("_")[0]
    subprocess.run(["scontrol", "update", f"job={array}", "partition=main"], check=True)
    assert launcher.communicate(timeout=120)[1] == "" and launcher.returncode == 0


def test_an_array_that_is_cancelled_in_the_queue_is_noticed():
    launcher = start("--partition", "closed", *COUNTED)
    subprocess.run(["scancel", wait_until(slurm_queue)[0].partition("_")[0]], check=True)
    assert "cancelled in the queue" in launcher.communicate(timeout=50)[1]


@pytest.mark.parametrize("first_attempt", ['$real "$@" >>submitted', ":"])
def test_an_sbatch_that_times_out_submits_once(wrap, first_attempt):
    wrap("sbatch", f'if {FIRST_CALL}; then {first_attempt}; {TIMEOUT}; fi; $real "$@" | tee -a submitted')
    assert run(*COUNTED).returncode == 0
    assert runs() == ["1", "2"] and len(Path("submitted").read_text().split()) == 1


def test_an_attempt_that_arrives_after_the_next_runs_no_job(wrap):
    wrap("sbatch", f'if {FIRST_CALL}; then cat >late; {TIMEOUT}; fi; $real --array=1-2 --wait late >&2; $real "$@"')
    assert run(*COUNTED).returncode == 0
    assert runs() == ["1", "2"] and len(list(Path().glob("slurm-*.out"))) == 2


def test_a_controller_that_stops_answering_is_waited_for(wrap):
    wrap("squeue", f'if {FIRST_CALL}; then exit 1; fi; $real "$@"')
    result = run(*COUNTED)
    assert result.returncode == 0 and "the controller does not answer" in result.stderr


@pytest.mark.parametrize(("sbatch", "number"), [('echo "$id;far"', signal.SIGKILL), (TIMEOUT, signal.SIGTERM)])
def test_an_array_is_watched_and_cancelled_on_its_own_cluster(wrap, monkeypatch, sbatch, number):
    wrap("sbatch", f'{ON_FAR}id=$($real "$@"); {sbatch}')
    wrap("squeue", f'{ON_FAR}echo "CLUSTER: far"; $real "$@"')
    wrap("scancel", f'{ON_FAR}$real "$@"')
    monkeypatch.setenv("SCANCEL_PARTITION", "main")
    monkeypatch.setenv("SQUEUE_PARTITION", "main")
    launcher = start("--clusters", "far", "--partition", "closed", *COUNTED)
    assert any("PartitionDown" in line for line in launcher.stderr)
    launcher.send_signal(number)
    launcher.communicate(timeout=120)
    wait_until(lambda: not os.listdir("log"))
    Path("squeue").unlink()
    monkeypatch.delenv("SQUEUE_PARTITION")
    assert not slurm_queue() and not Path("asked_the_wrong_cluster").exists()
