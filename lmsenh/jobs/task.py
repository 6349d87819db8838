"""What a job does: run a task on items, and leave each item's files and record."""

import logging
import os
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from lmsenh.errors import InputError
from lmsenh.io.access import keep_access
from lmsenh.io.atomic import Output, temporary_name, write_json
from lmsenh.io.audio.files import forget_recordings
from lmsenh.io.sets.folder import PRIVATE
from lmsenh.jobs.contents import fingerprint
from lmsenh.jobs.records import Record, file_state, read_json
from lmsenh.runtime.registry import imported
from lmsenh.runtime.source_code import code_fingerprints


@dataclass(frozen=True)
class Item:
    key: str
    value: Any  # JSON, for Task.run
    weight: float = 1.0  # for balancing the jobs
    depends: Any = None  # JSON: anything else whose change means that the item must be redone
    batch: str | None = None  # items of one batch share work, so one job does them all


class Task(ABC):
    """Work on one item at a time. A job makes one instance, from JSON settings, and uses it for all its items."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def run(self, item: Any, output: Output) -> Any:
        """Write any files through `output`, and return JSON. An InputError fails this item alone."""


def staged_path(home: Path, name: str) -> Path:
    """Where a new file is written while an older result still has its name."""
    return home / PRIVATE / "new" / f"{fingerprint(name)[:16]}-{Path(name).name[-40:]}"


def run_job(path: Path) -> None:
    """A job under a launcher. Its progress file gets an empty line for each item, and its notes for the user."""
    plan = read_json(path)
    if not plan:
        raise InputError("the run that started this job has ended")
    if code_fingerprints(plan["modules"]) != plan["code"]:
        raise InputError("the code was edited while this job was waiting; run the step again")
    with path.with_suffix(".progress").open("a", buffering=1, encoding="utf-8", errors="replace") as progress:
        logging.getLogger("lmsenh").addHandler(logging.StreamHandler(progress))
        for key in run_items(path.parent, plan, plan["entries"]):
            print(key, file=sys.stderr)
            print(file=progress)


def run_items(scratch: Path, plan: Record, entries: Iterable[Record]) -> Iterator[str]:
    """Yield each item's key when it is done. A job left over from an ended run stops, as its `scratch` is gone."""
    task = imported(plan["task"])(plan["settings"])
    out, home = Path(plan["out"]), Path(plan["home"])
    with threadpool_limits(1), ExitStack() as ending:
        ending.callback(forget_recordings)
        for entry in entries:
            record, written = _attempt(task, entry, scratch)
            if not scratch.exists():
                raise InputError("the run that started this job has ended")
            write_json(Path(entry["record"]), record, indent=None)
            for name in record["files"]:  # after the record, so that every file in place has a record
                place = home / name if name.startswith(PRIVATE) else out / name
                keep_access(place, written[name])
                if os.path.lexists(place) and not name.startswith(PRIVATE):
                    place = staged_path(home, name)
                place.parent.mkdir(parents=True, exist_ok=True)
                written[name].replace(place)
            yield entry["key"]


def _attempt(task: Task, entry: Record, scratch: Path) -> tuple[Record, dict[str, Path]]:
    written: dict[str, Path] = {}
    record: Record = {"depends": entry["depends"], "files": {}}

    def output(name: str) -> Path:
        return written.setdefault(name, scratch / temporary_name(Path(name).suffix[:16]))

    try:
        record["value"] = task.run(entry["value"], output)
        record["files"] = {name: file_state(path) for name, path in written.items()}
    except InputError as error:
        record["error"] = str(error)
    except OSError:  # a full disk would fail every other item too
        raise
    except Exception as error:
        traceback.print_exc()
        record["error"] = f"{type(error).__name__}: {error}"
    return record, written
