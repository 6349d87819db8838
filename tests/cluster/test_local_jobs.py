"""`launch` without a launcher, and the guard that ends orphans."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from processes import is_running, wait_until

from lmsenh.errors import InputError
from lmsenh.jobs.launch import launch
from lmsenh.runtime.processes import guarded, shell

STUBBORN = "trap '' TERM; sleep 600 & echo $! >tmp.{0}; mv tmp.{0} pid.{0}; wait"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def children():
    return [int(path.read_text()) for path in Path().glob("pid.*")]


def test_all_scripts_run_at_once_and_stay_text():
    meet = "until [[ -e 0 && -e 1 && -e 2 ]]; do sleep 0.02; done"
    logs = Path("it's a JOB $(false)")
    launch(None, [f"touch {n}; timeout 60 bash -c '{meet}'; echo \"JOB's\" $((6 * 7))" for n in range(3)], logs, "work")
    assert sorted(os.listdir(logs)) == ["work.1.log", "work.2.log", "work.3.log"]
    assert "\nJOB's 42\n" in (logs / "work.3.log").read_text()
    launch(None, [], logs, "work")
    assert not os.listdir(logs)


def test_a_killed_job_is_named_once_the_others_have_finished():
    with pytest.raises(InputError, match=r"(?s)1 of 2 jobs failed\. Job 1 .*want of memory.*work\.1\.log:.*\n42\n"):
        launch(None, ["echo $((6 * 7)); kill -KILL $$", "sleep 0.3; touch done"], Path("log"), "work")
    assert Path("done").exists()


@pytest.mark.parametrize("count", [1, 2])
def test_no_job_is_left_when_the_caller_raises(count):
    def poll():
        if len(children()) == count:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        launch(None, [STUBBORN.format(n) for n in range(count)], Path("log"), "work", poll)
    wait_until(lambda: not any(map(is_running, children())), seconds=2)


@pytest.mark.parametrize(("cmd", "number"), [(None, signal.SIGINT), (None, signal.SIGKILL), ("run.py", signal.SIGKILL)])
def test_no_job_outlives_its_step(cmd, number):
    cmd = cmd and f"{cmd} --max-jobs-run 2"
    call = f"launch({cmd!r}, {[STUBBORN.format(n) for n in range(2)]}, Path('log'), 'work')"
    step = subprocess.Popen([sys.executable, "-c", f"from lmsenh.jobs.launch import *; {call}"])
    wait_until(lambda: len(children()) == 2)
    step.send_signal(number)
    assert step.wait(60) == -number
    wait_until(lambda: not any(map(is_running, children())), seconds=30)


def test_a_login_shells_idle_timeout_ends_no_command(monkeypatch):
    monkeypatch.setenv("TMOUT", "1")
    with guarded(shell("sleep 1.5")) as process:
        assert process.wait() == 0


def test_a_job_that_prompts_at_the_terminal_fails_instead_of_hanging():
    typed = "import os, pty; exit(os.waitstatus_to_exitcode(pty.spawn(['run.py', 'x.log', 'read', '</dev/tty'])))"
    result = subprocess.run([sys.executable, "-c", typed], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    assert result.returncode == 1 and b"/dev/tty" in result.stdout


def test_the_children_of_a_cancelled_command_get_time_to_clean_up():
    child = "trap 'sleep 0.3; rm partial; exit' TERM; : >partial; while :; do sleep 0.05; done"
    with guarded(shell(f'bash -c "{child}"; true')):
        wait_until(Path("partial").exists)
    assert not Path("partial").exists()
