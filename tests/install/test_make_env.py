"""utils/make_env.sh, on a copy of the repository's skeleton that needs nothing but setuptools."""

import errno
import fcntl
import importlib
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import wait_until

ROOT = Path(__file__).resolve().parents[2]


def test_the_environment_survives_a_kill_two_callers_and_a_move(package_index, tmp_path):
    clone = tmp_path / "a clone"
    shutil.copytree(ROOT / "utils", clone / "utils")
    pins = (ROOT / "requirements.txt").read_text().splitlines()
    (clone / "requirements.txt").write_text(next(line for line in pins if line.startswith("setuptools==")))
    (clone / "pyproject.toml").write_text('project = {name="x", version="1"}\ntool.setuptools.py-modules = ["x"]\n')
    (clone / "x.py").write_text("print(__file__)")

    def start():
        env = {**os.environ, "PYTHON": sys.executable}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([clone / "utils/make_env.sh"], env=env, start_new_session=True, **streams)

    def imported():
        return Path(subprocess.check_output([clone / ".venv/bin/python", "-c", "import x"], text=True).strip())

    first = start()
    wait_until((clone / ".venv/installed/requirements.txt").exists, seconds=300)
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()

    both = [start(), start()]
    messages = sorted(process.communicate()[0] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert messages == ["", "Installing the packages of requirements.txt ...\nInstalling lmsenh ...\n"]
    assert imported() == clone / "x.py"

    clone = clone.rename(tmp_path / "moved")
    assert "Making the Python environment" in start().communicate()[0]
    assert imported() == clone / "x.py"

    (clone / "requirements.txt").write_text("not a requirement")
    failed = start()
    assert "Invalid requirement" in failed.communicate()[0] and failed.returncode == 1


def test_without_flock_installs_take_turns_after_one_that_was_killed(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def install(seconds):
        with environment.locked():
            (tmp_path / "busy").mkdir()
            time.sleep(seconds)
            (tmp_path / "busy").rmdir()

    monkeypatch.syspath_prepend(ROOT / "utils")
    environment = importlib.import_module("environment")
    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(environment, "VENV", tmp_path)
    monkeypatch.setattr(environment, "ABANDONED_SECONDS", 3)
    (tmp_path / "install.claim").mkdir()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(install, 4)
        wait_until((tmp_path / "busy").exists)
        install(0)
        slow.result()
    assert os.listdir(tmp_path) == ["install.lock"]
