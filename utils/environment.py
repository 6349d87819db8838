"""The work of make_env.sh: bring .venv up to date with the requirements files and pyproject.toml.

.venv/installed/ holds a copy of each of these files once it is installed. The copy is empty while pip runs, so the
next call sees an interrupted install and repairs it.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import threading
import time
import venv
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "requirements.txt"
PROJECT = ROOT / "pyproject.toml"
VENV = (ROOT / ".venv").resolve()
PYTHON = VENV / "bin" / "python"
INSTALLED = VENV / "installed"
PLACE = INSTALLED / "place"  # where the environment was made: its scripts hold absolute paths, so it cannot be moved
LOG = VENV / "install.log"
ABANDONED_SECONDS = 10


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


@contextmanager
def locked() -> Iterator[int]:
    """Install one at a time. No package is there yet to do this."""
    with (VENV / "install.lock").open("ab") as lock, ExitStack() as stack:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError:  # Lustre mounted without flock, or NFS without its lock daemon
            stack.enter_context(claimed(VENV / "install.claim"))
        yield lock.fileno()


@contextmanager
def claimed(claim: Path) -> Iterator[None]:
    """A lock on any file system: a directory that its holder touches every second, and that is taken over otherwise."""
    while True:
        with suppress(FileExistsError):
            claim.mkdir()
            break
        with suppress(FileNotFoundError):
            touched = claim.stat().st_mtime_ns
            for _ in range(ABANDONED_SECONDS):
                time.sleep(1)
                if claim.stat().st_mtime_ns != touched:
                    break
            else:
                claim.rmdir()
    released = threading.Event()

    def keep_touching() -> None:
        while not released.wait(1):
            os.utime(claim)

    toucher = threading.Thread(target=keep_touching)
    toucher.start()
    try:
        yield
    finally:
        released.set()
        toucher.join()
        claim.rmdir()


def main(names: list[str]) -> None:
    files = [PINS, PROJECT, *(ROOT / f"requirements-{name}.txt" for name in names)]
    if not all(map(Path.exists, files)):
        sys.exit("usage: utils/make_env.sh [test] [lhotse] [hf]")
    if is_usable() and all(map(is_installed, files)):
        return
    try:
        VENV.mkdir(exist_ok=True)
        with locked() as lock:
            if not is_usable():
                create()
            for file in files:
                if not is_installed(file):
                    install(file, lock)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"make_env.sh: {error}\nThe environment is not ready. It needs the network, a C compiler, and Python's "
            "venv module and headers (on Debian: gcc python3-venv python3-dev). Then run the same command again."
        )
    except KeyboardInterrupt:
        sys.exit("make_env.sh: interrupted. Run the same command again.")


if __name__ == "__main__":
    main(sys.argv[1:])
