"""The files of a step's result. An old result stays until its replacement is whole."""

import shutil
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from lmsenh.io.atomic import publish, write_json
from lmsenh.io.folder import PRIVATE
from lmsenh.jobs import format_1
from lmsenh.jobs.records import RECORD, Record, file_state, is_intact, read_json
from lmsenh.jobs.task import staged_path

SCRATCH = f"{PRIVATE}/work"


class ResultFiles:
    """Files go by their names below `out`. Those below .lmsenh/ are working files in `home`, and no result."""

    def __init__(self, out: Path, home: Path, earlier: Record) -> None:
        self.out, self.home, self.earlier = out, home, earlier
        self.scratch = home / SCRATCH  # outlives a failed run, but not a finished one
        self.superseded: set[str] = set()  # files that must not outlive the old result, whoever wrote them
        self.kept: set[str] = set()  # files of earlier items that stay, unless a new one takes their name
        self.disowned: set[str] = set()  # files that are set aside, and not overwritten, when a new one does
        self._new: dict[str, Path] = {}  # where each file of the new result is now
        self._states: dict[str, list[Any]] = {}
        self._adopted: set[Path] = set()
        for folder in (self.scratch, staged_path(home, RECORD).parent):
            folder.mkdir(exist_ok=True)

    def output(self, name: str) -> Path:
        """Where to write a file of the result. The last one is the sign that the result is whole."""
        return self._new.setdefault(name, staged_path(self.home, name))

    def path(self, name: str) -> Path:
        """Where the newest version of a file is."""
        return self._new.get(name) or self._place(name)

    def adopt(self, path: Path) -> Record:
        """An item's record, whose files join the result. Empty if one of them is gone or has changed."""
        record, found = read_json(path), {}
        for name, state in record.get("files", {}).items():
            places = (place for place in (self._place(name), staged_path(self.home, name)) if is_intact(place, state))
            if not (place := next(places, None)):
                return {}
            found[name] = place
        self._new |= found
        self._states |= record.get("files", {})
        self._adopted.add(path)
        return record

    def item_records(self) -> dict[Path, Record]:
        return {path: read_json(path) for path in (self.home / PRIVATE).glob("done/*/*.json")}

    def publish(self, record: Record | None) -> None:
        """Replace the old result, and write the new one's record.

        A file that someone else wrote or edited is set aside, and so is that of an item which is gone.
        """
        items, states = self.item_records(), defaultdict(list)
        for earlier in (self.earlier, *items.values()):
            for name, state in earlier.get("files", {}).items():
                states[name].append(state)
        dropped = (states.keys() | self.superseded) - self._new.keys() - self.kept
        orphans = dropped & {name for item in items.values() for name in item.get("files", {})}

        def is_disposable(name: str) -> bool:
            is_ours = name not in orphans and name not in self.disowned
            return is_ours and any(is_intact(self.out / name, state) for state in states[name])

        result = {name: path for name, path in self._new.items() if not name.startswith(PRIVATE)}
        if record is not None:
            files = {name: self._states.get(name) or file_state(path) for name, path in result.items()}
            write_json(staged_path(self.home, RECORD), {**record, "files": files}, indent=None)
        waiting = {name: path for name, path in result.items() if path != self.out / name}
        gone = [name for name in dropped if not name.startswith(PRIVATE)]
        if aside := publish(self.out, waiting, gone, is_disposable):
            print(f"{len(aside)} earlier file(s) are set aside; the first is kept as {aside[0]}", file=sys.stderr)
        if record is not None:
            staged_path(self.home, RECORD).replace(self.home / RECORD)
            self._tidy(items, dropped)

    def _tidy(self, items: dict[Path, Record], dropped: set[str]) -> None:
        for path, item in items.items():
            files = item.get("files", {})
            is_kept = any(name in self.kept and name not in self._new for name in files)
            if not (path in self._adopted or is_kept) or any(name.startswith(SCRATCH) for name in files):
                path.unlink()
        for name in (format_1.STAMP, *dropped):
            if name.startswith(PRIVATE):
                self._place(name).unlink(missing_ok=True)
        for folder in (self.scratch, staged_path(self.home, RECORD).parent):
            shutil.rmtree(folder, ignore_errors=True)  # NFS keeps files that are still mapped

    def _place(self, name: str) -> Path:
        return (self.home if name.startswith(PRIVATE) else self.out) / name
