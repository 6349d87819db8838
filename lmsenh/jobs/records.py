"""The record of how a result was made, and whether that result is still current.

A step's record is `.lmsenh/record.json` in its home. Each of its items has one in `.lmsenh/done/`, under a fingerprint
of the same three things: settings, inputs and code.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lmsenh.io.sets.folder import PRIVATE
from lmsenh.jobs import format_1
from lmsenh.jobs.contents import Contents, digest, fingerprint
from lmsenh.runtime.source_code import code_fingerprints, library_versions

RECORD = f"{PRIVATE}/record.json"
Record = dict[str, Any]


class Stale(NamedTuple):
    cause: str  # a clause that follows the result's name
    detail: str  # a sentence with paths


def home_of(result: Path, is_file: bool) -> Path:
    """The directory for a result's records and logs."""
    return result.with_name(f"{result.name}.work") if is_file else result


def read_json(path: Path | str) -> Record:
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):  # a node that lost power can leave an empty file
        return {}


def read_record(result: Path, home: Path) -> Record:
    """A result's record, which is empty if it was never finished."""
    return read_json(home / RECORD) or format_1.read_record(result)


def file_state(path: Path) -> list[Any]:
    """What a record holds of a file that was written. Renaming the file changes none of it."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, digest(path)]


def is_intact(path: Path, state: list[Any]) -> bool:
    try:
        status = path.stat()
        return status.st_size == state[0] and (status.st_mtime_ns == state[1] or [digest(path)] == state[2:])
    except OSError:
        return False


def tools(modules: Iterable[str], programs: Iterable[str], contents: Contents) -> Record:
    """The versions of the libraries that the modules import, and the digests of the programs."""
    return {"libraries": library_versions(modules), "programs": contents.of_programs(programs)}


def changed(
    result: Path,
    record: Record,
    contents: Contents,
    call: Mapping[str, Any] = {},
    programs: Iterable[str] = (),
    ignore_edits: bool = False,
) -> Stale | None:
    """What differs from a record: the `call`'s settings, paths or modules, the inputs, the code, or the result.

    A changed library or program counts too, unless it is no longer installed, or the record lists none.
    """
    if not record or not result.exists():
        return Stale(f"has not been {'finished' if result.exists() else 'made'}", f"{result} has not been finished")
    if record["result"] != os.path.realpath(result):
        return Stale("was moved or copied", f"{result} was moved or copied from {record['result']}")
    if "code" not in record:
        call, contents = format_1.as_known(call, record), format_1.Times()
    if any(fingerprint(record[name]) != fingerprint(value) for name, value in call.items()):
        return Stale("was made with other settings", f"{result} was made with other settings")
    for path, recorded in record["inputs"].items():
        if contents.of_path(Path(path)) != recorded:
            return Stale("was made from data that has changed since", f"{path} has changed since {result} was made")
    if edited := code_fingerprints(record.get("modules", ())).items() ^ record.get("code", {}).items():
        cause = f"was made by code that has changed since ({Path(min(edited)[0]).name})"
        return Stale(cause, f"{result} {cause}")
    if "programs" in record:
        now = tools(record["modules"], [*record["programs"], *programs], contents)
        others = [
            *(
                f"{name} {old}, and {now['libraries'][name]} is installed now"
                for name, old in record["libraries"].items()
                if now["libraries"].get(name, old) != old
            ),
            *(f"another {Path(name).name}" for name, _ in sorted(now["programs"].items() - record["programs"].items())),
        ]
        if others:
            return Stale(f"was made with {others[0]}", f"{result} was made with {others[0]}")
    folder = result if result.is_dir() else result.parent
    for name, state in {} if ignore_edits else record["files"].items():
        if not is_intact(folder / name, state):
            return Stale("was edited", f"{folder / name} has changed since {result} was made")
    return None


def staleness(result: Path, is_model: bool = False) -> Stale | None:
    """A model stays usable after an upgrade of lmsenh or of a library, though its own step would train it again."""
    record = read_record(result, home_of(result, not result.is_dir()))
    if is_model and "code" in record:
        record |= {"modules": [], "code": {}, "libraries": {}}
    return changed(result, record, Contents(record))


def why_stale(result: Path, is_model: bool = False) -> str | None:
    """Why a step's result is not to be used, or None."""
    stale = staleness(result, is_model)
    return stale.detail if stale else None
