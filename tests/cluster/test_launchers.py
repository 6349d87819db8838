"""run.py, and slurm.py on a real Slurm. path.sh has put both on PATH."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from processes import is_running, slurm_queue, wait_until

# A job whose child notes its process id and sleeps.
SLEEPER = ["sleep", "600", "&", "echo", "$!", ">tmp.JOB", ";", "mv", "tmp.JOB", "pid.JOB", ";", "wait"]


@pytest.fixture(autouse=True)
def in_awkward_folder(tmp_path, monkeypatch):
    folder = tmp_path / "it's a JOB é %a $(false)"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture(params=["run.py", "slurm.py"])
def launcher(request):
    if request.param == "slurm.py":
        request.getfixturevalue("slurm")
    return request.param


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def start_sleepers(*prefix):
    """Start four jobs, two at a time. Returns the process and the ids of the first two jobs' children."""
    process = subprocess.Popen(
        [*prefix, "--max-jobs-run", "2", "JOB=1:4", "log/JOB.log", *SLEEPER],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job inherits it ignored
    )
    wait_until(lambda: len(list(Path().glob("pid.*"))) == 2)
    return process, [int(path.read_text()) for path in sorted(Path().glob("pid.*"))]


def test_numbers_words_and_logs_follow_kaldi(launcher):
    words = ["printf", "'<%s>'", "JOB", "a  JOB", 'say "x"', "", "$OMP_NUM_THREADS", "|", "tr", "a", "b"]
    assert run(launcher, "--num-threads", "2", "JOB=2:3", "--mem=1G", "a log/x.JOB.log", *words).returncode == 0
    assert sorted(os.listdir("a log")) == ["x.2.log", "x.3.log"]
    log = Path("a log/x.3.log").read_text()
    assert '<3><b  3><sby "x"><><1>' in log
    assert re.search(r"(?s)^# printf .*# Started at .*# Accounting: time=\d+ threads=2\n# Ended \(code 0\)", log)


def test_a_failure_shows_the_end_of_its_log_and_spares_the_other_jobs(launcher):
    words = ["seq", "1001", "1100", ";", "test", "JOB", "!=", "1", "|", "cat", "&&", "touch", "done.JOB"]
    result = run(launcher, "--max-jobs-run", "1", "JOB=1:2", "log/JOB.log", *words)
    assert result.returncode == 1
    assert "1 of 2 jobs failed" in result.stderr and "log/1.log" in result.stderr
    assert "1100" in result.stderr and "1050" not in result.stderr
    assert [path.name for path in Path().glob("done.*")] == ["done.2"]


def test_the_job_limit_holds(launcher):
    words = ["mkdir", "busy", "&&", "sleep", "0.3", "&&", "rmdir", "busy"]
    assert run(launcher, "--max-jobs-run", "1", "N=1:2", "N.log", *words).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_job_outlives_its_launcher(launcher, number):
    process, children = start_sleepers(launcher)
    os.killpg(process.pid, number)
    process.communicate(timeout=120)
    assert process.returncode == -number
    wait_until(lambda: not any(map(is_running, children)))
    if launcher == "slurm.py":
        wait_until(lambda: not slurm_queue())
    assert len(list(Path().glob("pid.*"))) == 2


def test_no_job_outlives_the_script_that_called_the_launcher():
    script, children = start_sleepers("bash", "-c", '"$@"; exit', "step", "run.py")
    script.kill()
    assert "cancelled" in script.communicate(timeout=60)[1]
    wait_until(lambda: not any(map(is_running, children)))


def test_a_killed_job_is_a_failure_and_its_children_end():
    result = run("run.py", "x.log", "sleep", "600", "&", "echo", "$!", ">pid", ";", "kill", "-KILL", "$$")
    assert result.returncode == 1 and "code 137 (killed" in result.stderr
    wait_until(lambda: not is_running(int(Path("pid").read_text())))


def test_a_full_disk_is_named():
    Path("x.log").symlink_to("/dev/full")
    result = run("run.py", "x.log", "true")
    assert result.returncode == 1 and "cannot write x.log" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x.log", "LOG COMMAND"),
        ("JOB=0:2 JOB.log true", "count up from 1"),
        ("JOB=3:2 JOB.log true", "count up from 1"),
        ("JOB=1:2 x.log true", "put JOB in the log's name"),
        ("--max-jobs-run 0 x.log true", "whole number"),
        ("--mem", "--name value"),
    ],
)
def test_a_wrong_call_is_refused(arguments, message):
    result = run("run.py", *arguments.split())
    assert result.returncode == 1 and message in result.stderr
    assert not os.listdir()


def test_slurm_gets_the_requests_and_the_command_line_beats_the_site(slurm):
    Path("conf").mkdir()
    Path("conf/sbatch.conf").write_bytes(b"\xef\xbb\xbf# site\r\n--partition=shared --mem 50M\r\n--time=7 # short\r\n")
    options = ["--mem", "1G", "--num-threads", "2", "--comment", "two words"]
    assert run("slurm.py", *options, "x.log", "scontrol", "show", "job", "$SLURM_JOB_ID").returncode == 0
    log = Path("x.log").read_text()
    for fact in ("Partition=shared", "MinMemoryNode=1G", "CPUs/Task=2", "TimeLimit=00:07:00", "Comment=two words"):
        assert fact in log


@pytest.mark.parametrize(
    ("config", "message"), [("--partition=nowhere", "invalid partition"), ("command sbatch", "site.conf:1")]
)
def test_a_wrong_site_config_is_named(slurm, config, message):
    Path("site.conf").write_text(config)
    result = run("slurm.py", "--config", "site.conf", "x.log", "true")
    assert result.returncode == 1 and message in result.stderr


def test_a_cancelled_array_is_noticed_and_old_logs_do_not_pass_for_new(slurm):
    Path("log").mkdir()
    Path("log/4.log").write_text("# Ended (code 0)\n")
    process, _ = start_sleepers("slurm.py")
    subprocess.run(["scancel", slurm_queue()[0].partition("_")[0]], check=True)
    assert "4 of 4 jobs failed" in process.communicate(timeout=50)[1]
    assert process.returncode == 1 and not Path("log/4.log").exists()


def test_a_task_that_is_killed_whole_is_noticed(slurm):
    batch_shell = ["$(ps", "-o", "ppid=", "-p", "$PPID)"]
    result = run(
        "slurm.py", "JOB=1:2", "JOB.log", "test", "JOB", "=", "1", "||", "kill", "-KILL", *batch_shell, "$PPID"
    )
    assert result.returncode == 1
    assert "1 of 2 jobs failed. Job 2 did not finish (Slurm's state: FAILED)" in result.stderr
