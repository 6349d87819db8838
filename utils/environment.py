"""The work of make_env.sh: bring .venv up to date with the requirements files and pyproject.toml.

.venv/installed/ holds a copy of each of these files once it is installed. The copy is empty while pip runs, so the
next call sees an interrupted install and repairs it.
"""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "requirements.txt"
PROJECT = ROOT / "pyproject.toml"
VENV = (ROOT / ".venv").resolve()
PYTHON = VENV / "bin" / "python"
INSTALLED = VENV / "installed"
PLACE = INSTALLED / "place"  # where the environment was made: its scripts hold absolute paths, so it cannot be moved
LOG = VENV / "install.log"


def recorded(stamp: Path) -> bytes | None:
    return stamp.read_bytes() if stamp.exists() else None


def is_usable() -> bool:
    return PYTHON.exists() and recorded(PLACE) == bytes(VENV)


def is_installed(file: Path) -> bool:
    return recorded(INSTALLED / file.name) == file.read_bytes()


def create() -> None:
    """Replace an environment of ours that is unfinished, moved or without its Python. Adopt one the user made."""
    print(f"Making the Python environment in {VENV}. This happens once, and takes a few minutes.", file=sys.stderr)
    if INSTALLED.exists():
        for stamp in INSTALLED.iterdir():
            stamp.unlink()
        for name in ("bin", "lib"):
            shutil.rmtree(VENV / name, ignore_errors=True)
    INSTALLED.mkdir(exist_ok=True)
    if not PYTHON.exists():
        venv.create(VENV, symlinks=True, with_pip=True)
    PLACE.write_bytes(bytes(VENV))


def install(file: Path, lock: int) -> None:
    print(f"Installing {'lmsenh' if file == PROJECT else f'the packages of {file.name}'} ...", file=sys.stderr)
    command: list[str | Path] = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]
    if file == PROJECT:
        command += ["--no-deps", "--no-build-isolation", "--editable", ROOT]
    else:
        command += ["--constraint", PINS, "--requirement", file]
    stamp, content = INSTALLED / file.name, file.read_bytes()
    if recorded(stamp) == b"":
        command.append("--ignore-installed")
    stamp.write_bytes(b"")
    with LOG.open("wb") as log:  # pip inherits the lock, so it stays held if this process is killed and pip is not
        status = subprocess.run(command, stdout=log, stderr=log, pass_fds=[lock]).returncode
    if status:
        sys.stderr.write(LOG.read_text(errors="replace"))
        raise OSError(f"pip could not install {file.name}")
    stamp.write_bytes(content)


def main(names: list[str]) -> None:
    files = [PINS, PROJECT, *(ROOT / f"requirements-{name}.txt" for name in names)]
    if not all(map(Path.exists, files)):
        sys.exit("usage: utils/make_env.sh [test] [lhotse] [hf]")
    if is_usable() and all(map(is_installed, files)):
        return
    sys.path.insert(0, str(ROOT))  # the lock needs no installed package
    from lmsenh.io.lock import locked

    try:
        with locked(VENV) as lock:
            if not is_usable():
                create()
            for file in files:
                if not is_installed(file):
                    install(file, lock.descriptor)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"make_env.sh: {error}\nThe environment is not ready. It needs the network, a C compiler, and Python's "
            "venv module and headers (on Debian: gcc python3-venv python3-dev). Then run the same command again."
        )
    except KeyboardInterrupt:
        sys.exit("make_env.sh: interrupted. Run the same command again.")


if __name__ == "__main__":
    main(sys.argv[1:])
