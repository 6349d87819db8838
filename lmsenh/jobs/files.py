"""The files of a step's result. An old result stays until its replacement is complete."""

import filecmp
import glob
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any

from lmsenh.io.access import close_like, keep_access, start_replacement
from lmsenh.io.atomic import publish, write_json
from lmsenh.io.sets.folder import PRIVATE
from lmsenh.jobs import format_1
from lmsenh.jobs.records import RECORD, Record, file_state, is_intact, read_json
from lmsenh.jobs.task import staged_path

SCRATCH = f"{PRIVATE}/work"


class Keep(IntEnum):
    """Which replaced files are backed up. Each level includes those before it."""

    EDITED = 0  # what someone else wrote or edited, and the files of an item that is gone
    IRREPLACEABLE = 1  # what was made from an input that has since been replaced
    ALL = 2


class ResultFiles:
    """Files are named by their paths below `out`. Names below .lmsenh/ are working files, which lie in `home`."""

    def __init__(self, out: Path, home: Path, earlier: Record, keep: Keep) -> None:
        self.out, self.home, self.earlier, self.keep = out, home, earlier, keep
        self.scratch = home / SCRATCH  # kept after a failed run, removed after a finished one
        self.superseded: set[str] = set()  # files to remove with the old result, whoever wrote them
        self.kept: set[str] = set()  # files of earlier items that stay, unless a new one takes their name
        self._new: dict[str, Path] = {}  # where each file of the new result is now
        self._states: dict[str, list[Any]] = {}
        self._depends: dict[str, Any] = {}  # what each file of an item is made from
        self._adopted: set[str] = set()
        for folder in (self.scratch, staged_path(home, RECORD).parent):
            folder.mkdir(exist_ok=True)
        places = {place for name in earlier.get("files", {}) for place in (Path(name), *Path(name).parents[:-1])}
        close_like((out / place for place in places), filter(Path.is_dir, [home / "log", *(home / PRIVATE).iterdir()]))

    def output(self, name: str) -> Path:
        """Where to write a file of the result. The last file requested marks the result as complete."""
        if name not in self._new:
            self._new[name] = staged_path(self.home, name)
            start_replacement(self.out / name, self._new[name])
        return self._new[name]

    def path(self, name: str) -> Path:
        """Where the newest version of a file is."""
        return self._new.get(name) or self._place(name)

    def adopt(self, path: str) -> Record:
        """Add an item's files to the result, and give its value or error. Empty if a file is missing or changed."""
        record, found = read_json(path), {}
        for name, state in record.get("files", {}).items():
            places = (place for place in (self._place(name), staged_path(self.home, name)) if is_intact(place, state))
            if not (place := next(places, None)):
                return {}
            found[name] = place
        self._new |= found
        self._states |= record.get("files", {})
        self._depends |= dict.fromkeys(found, record.get("depends"))
        self._adopted.add(path)
        return {name: record[name] for name in ("value", "error") if name in record}

    def item_records(self) -> Iterator[tuple[str, Record]]:
        """Each item's path and record. They are read one at a time, so that a large set's need no memory."""
        done = self.home / PRIVATE / "done"
        for name in glob.iglob("*/*.json", root_dir=done, include_hidden=True):
            yield f"{done}/{name}", read_json(f"{done}/{name}")

    def publish(self, record: Record | None) -> None:
        """Replace the old result, and write the new one's record."""
        known = {name for _, item in self.item_records() for name in item.get("files", {})}
        known.update(self.earlier.get("files", {}))
        dropped = (known | self.superseded) - self._new.keys() - self.kept
        result = {name: path for name, path in self._new.items() if not name.startswith(PRIVATE)}
        if record is not None:
            files = {name: self._states.get(name) or file_state(path) for name, path in result.items()}
            write_json(staged_path(self.home, RECORD), {**record, "files": files}, indent=None)
        waiting = {name: path for name, path in result.items() if path != self.out / name}
        gone = [name for name in dropped if not name.startswith(PRIVATE)]
        if aside := publish(self.out, waiting, gone, self._disposable(waiting, gone).__contains__):
            print(f"{len(aside)} earlier file(s) are set aside; the first is kept as {aside[0]}", file=sys.stderr)
        if record is not None:
            keep_access(self.home / RECORD, staged_path(self.home, RECORD))
            staged_path(self.home, RECORD).replace(self.home / RECORD)
            self._tidy(dropped)

    def _disposable(self, waiting: Mapping[str, Path], gone: list[str]) -> set[str]:
        """The old files that need no backup: those rewritten unchanged, and those that `keep` does not cover."""
        old = {name for name in (*waiting, *gone) if (self.out / name).is_file()}
        same = {name for name in old & waiting.keys() if filecmp.cmp(self.out / name, waiting[name], shallow=False)}
        if self.keep == Keep.ALL or not old:
            return same
        makers = defaultdict(list)
        for _, item in self.item_records():
            for name in old.intersection(item.get("files", {})):
                makers[name].append((item["files"][name], item.get("depends", "unknown")))  # format 1 did not record it
        remade, lost = set[str](), set[str]()
        for name in (old - same) & makers.keys():
            if inputs := [depends for state, depends in makers[name] if is_intact(self.out / name, state)]:
                is_remade = name in waiting and (self.keep == Keep.EDITED or self._depends.get(name) in inputs)
                (remade if is_remade else lost).add(name)
        if lost and self.keep == Keep.IRREPLACEABLE:  # the tables and archives hold the rest of those items' results
            return same | remade
        tables = self.earlier.get("files", {})
        own = (old & tables.keys()) - makers.keys()
        return same | remade | {name for name in own if is_intact(self.out / name, tables[name])}

    def _tidy(self, dropped: set[str]) -> None:
        for path, item in self.item_records():
            files = item.get("files", {})
            is_kept = any(name in self.kept and name not in self._new for name in files)
            if not (path in self._adopted or is_kept) or any(name.startswith(SCRATCH) for name in files):
                os.unlink(path)
        for name in (format_1.STAMP, *dropped):
            if name.startswith(PRIVATE):
                self._place(name).unlink(missing_ok=True)
        for folder in (self.scratch, staged_path(self.home, RECORD).parent):
            shutil.rmtree(folder, ignore_errors=True)  # NFS keeps files that are still mapped

    def _place(self, name: str) -> Path:
        return (self.home if name.startswith(PRIVATE) else self.out) / name
