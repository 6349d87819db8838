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
    for folder in "utils", "lmsenh":
        shutil.copytree(ROOT / folder, clone / folder)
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
    assert messages == [
        "Installing the packages of requirements.txt ...\nInstalling lmsenh ...\n",
        f"Waiting for another run that is writing {clone / '.venv'}\n",
    ]
    assert imported() == clone / "x.py"

    clone = clone.rename(tmp_path / "moved")
    assert "Making the Python environment" in start().communicate()[0]
    assert imported() == clone / "x.py"

    (clone / "requirements.txt").write_text("not a requirement")
    failed = start()
    assert "Invalid requirement" in failed.communicate()[0] and failed.returncode == 1


def test_a_python_that_the_pins_do_not_fit_is_passed_over(tmp_path):
    shutil.copytree(ROOT / "utils", tmp_path / "utils")
    (tmp_path / "utils/environment.py").write_text("import sys; print(sys.executable)")
    (programs := tmp_path / "bin").mkdir()
    for name in ("bash", "dirname", "readlink", "mkdir", "rm", "ln"):
        (programs / name).symlink_to(shutil.which(name))
    (programs / "python3").symlink_to(shutil.which("false"))

    def run(**variables):
        env = {"PATH": str(programs), **variables}
        return subprocess.run([tmp_path / "utils/make_env.sh"], env=env, capture_output=True, text=True)

    assert (failed := run()).returncode == 1 and "install Python 3.11 to 3.14" in failed.stderr
    script = 'while [[ $1 != --prefix ]]; do shift; done; mkdir -p "$2/bin" && ln -s "$REAL" "$2/bin/python"'
    (programs / "conda").write_text(f"#!/usr/bin/env bash\n{script}")
    (programs / "conda").chmod(0o755)
    assert run(REAL=sys.executable).stdout == f"{tmp_path}/tools/python/bin/python\n"
    again = run(PYTHON="python3")
    assert again.stdout == f"{tmp_path}/tools/python/bin/python\n" and "python3 is not Python 3.11" in again.stderr
