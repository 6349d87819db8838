"""utils/make_env.sh, on a copy of the repository's skeleton that needs nothing but setuptools."""

import os
import shutil
import signal
import subprocess
import sys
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
        return subprocess.Popen([clone / "utils/make_env.sh"], env=env, stderr=subprocess.PIPE, start_new_session=True)

    def imported():
        return Path(subprocess.check_output([clone / ".venv/bin/python", "-c", "import x"], text=True).strip())

    first = start()
    wait_until((clone / ".venv/installed/requirements.txt").exists, seconds=300)
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()

    both = [start(), start()]
    messages = [process.communicate()[1] for process in both]
    assert [process.returncode for process in both] == [0, 0] and messages.count(b"") == 1
    assert imported() == clone / "x.py"

    clone = clone.rename(tmp_path / "moved")
    assert b"Making the Python environment" in start().communicate()[1]
    assert imported() == clone / "x.py"
