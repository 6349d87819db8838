"""A step owns its output directory, and records there the settings and inputs that made it."""

import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.io.atomic import TEMPORARY, write_json
from lmsenh.io.datadir import DataDir, is_data_dir, read_data
from lmsenh.io.folder import PRIVATE, visible_files
from lmsenh.io.source import Source, file_identity

_STAMP = f"{PRIVATE}/stamp.json"
_HASHED_BYTES = 1 << 26  # larger files are known by their size and times
# Kaldi's scripts add these to a directory that they only read.
_DERIVED = ("feats.scp", "cmvn.scp", "vad.scp", "utt2dur", "reco2dur", "utt2num_frames")


def fingerprint(value: Any) -> str:
    """Of anything that JSON can hold, and paths."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=os.fspath).encode()).hexdigest()[:32]


def data_fingerprint(data: DataDir) -> str:
    """Of the tables' entries, and of the size and times of the audio files that they name."""
    tables = {name: table for name, table in data.tables.items() if name not in _DERIVED}
    locations = [*tables["wav.scp"].values(), *tables.get("spk1.scp", {}).values()]
    return fingerprint([tables, [Source(location).identity() for location in sorted(locations)]])


def path_fingerprint(path: Path) -> str:
    """Of a file, a data directory, a model, another step's output, or any other folder."""
    if not path.exists():
        return "missing"
    if is_data_dir(path):
        with suppress(InputError):  # a file of other JSON lines, or tables whose reader will say what is wrong
            return data_fingerprint(read_data(path))
    if path.is_file():
        is_small = path.stat().st_size <= _HASHED_BYTES
        return hashlib.sha256(path.read_bytes()).hexdigest()[:32] if is_small else fingerprint(file_identity(path))
    if _describes_a_model(path / "manifest.json"):
        return path_fingerprint(path / "manifest.json")
    if (path / _STAMP).is_file():
        return path_fingerprint(path / _STAMP)
    return fingerprint([(str(file), file_identity(file)) for file in visible_files(path)])


def _describes_a_model(manifest: Path) -> bool:
    """Ours holds the checksums of the folder's arrays. A corpus may bring a manifest.json that vouches for nothing."""
    try:
        return {"format_version", "method", "arrays"}.issubset(json.loads(manifest.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def stale(result: Path, settings: Mapping[str, Any] | None = None) -> str | None:
    """Why a step's result is not to be used, or None. Given settings are held against the recorded ones too.

    A result that is one file, such as test.csv, has its records in the directory of the same stem, test/.
    """
    out = result if result.is_dir() else result.with_suffix("")
    try:
        stamp = json.loads((out / _STAMP).read_bytes())
    except (OSError, ValueError):
        return f"{result} has not been finished"
    if stamp["directory"] != os.path.realpath(out):
        return f"{result} was moved or copied from {stamp['directory']}"
    for name, value in (settings or {}).items():
        if fingerprint(value) != fingerprint(before := stamp["settings"].get(name)):
            return f"{result} was made with {name} = {before}, not {value}"
    for path, recorded in stamp["files"].items():
        if path_fingerprint(Path(path)) != recorded:
            return f"{path} has changed since {result} was made"
    return None


@contextmanager
def owned(out: Path, kind: str) -> Iterator[None]:
    """Hold the lock of an output directory that is new, empty, or holds an earlier result of the same kind."""
    private = out / PRIVATE
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file; name a new directory for the output")
    names = os.listdir(out) if out.exists() else []
    if PRIVATE not in names and (foreign := [name for name in names if name != "log" and not name.startswith(".")]):
        raise InputError(f"{out}: holds files that lmsenh did not write, such as {min(foreign)}; name a new directory")
    private.mkdir(parents=True, exist_ok=True)
    with (private / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it however this process ends
        except BlockingIOError:
            print(f"Waiting for another run that is writing {out}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if others := [path.name[5:] for path in private.glob("kind-*") if path.name != f"kind-{kind}"]:
            raise InputError(f"{out}: holds another kind of result ({others[0]}); name a new directory")
        (private / f"kind-{kind}").touch()
        for left in (path for folder in (out, private, out / "log") for path in folder.glob(f"{TEMPORARY}*")):
            shutil.rmtree(left, ignore_errors=True) if left.is_dir() else left.unlink()
        yield


@contextmanager
def step(
    out: Path, kind: str, settings: Mapping[str, Any], inputs: Iterable[Path], outputs: Iterable[Path] = ()
) -> Iterator[bool]:
    """Own `out`, yield whether there is work to do, and stamp the result if the block succeeds.

    `outputs` are watched like `inputs`, so that a result that lost a part is made again. Before the work, the
    caller withdraws whatever makes an earlier result look complete. `kind` is "data" for a data directory.
    """
    with owned(out, kind):
        paths = [str(path.absolute()) for path in inputs]
        call = fingerprint([settings, paths])
        if not stale(out) and json.loads((out / _STAMP).read_bytes())["call"] == call:
            yield False
            return
        (out / _STAMP).unlink(missing_ok=True)
        files = {path: path_fingerprint(Path(path)) for path in paths}
        yield True
        files |= {str(path.absolute()): path_fingerprint(path) for path in outputs}
        plain = json.loads(json.dumps(settings, default=os.fspath))
        write_json(out / _STAMP, {"directory": os.path.realpath(out), "call": call, "settings": plain, "files": files})
