"""Mapping a task over items, resumably, in this process or as an array of jobs."""

import heapq
import logging
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lmsenh.errors import failure
from lmsenh.io.atomic import TEMPORARY, write_json
from lmsenh.io.kaldi.datadir import stage_data, table_names
from lmsenh.io.sets.folder import PRIVATE
from lmsenh.jobs.contents import Contents, fingerprint
from lmsenh.jobs.files import ResultFiles
from lmsenh.jobs.launch import launch
from lmsenh.jobs.records import Record
from lmsenh.jobs.task import Item, Task, run_items
from lmsenh.runtime.source_code import code_fingerprints, library_versions


def balance(weights: Sequence[float], parts: int) -> list[list[int]]:
    """Indices in at most `parts` lists, none empty, of about equal weight: the heaviest goes to the lightest list."""
    loads: list[tuple[float, int, int, list[int]]] = [(0, 0, part, []) for part in range(min(parts, len(weights)))]
    for index in sorted(range(len(weights)), key=lambda index: -weights[index]):
        load, count, part, indices = loads[0]
        indices.append(index)
        heapq.heapreplace(loads, (load + weights[index], count + 1, part, indices))
    return sorted(sorted(indices) for *_, indices in loads)


def _assigned(entries: list[Record], jobs: int) -> list[list[Record]]:
    """Each job's entries. A batch is not split, unless there are fewer batches than jobs."""
    by_name: dict[str | int, list[Record]] = {}
    for index, entry in enumerate(entries):
        by_name.setdefault(entry["batch"] or index, []).append(entry)
    batches = list(by_name.values()) if len(by_name) >= jobs else [[entry] for entry in entries]
    parts = balance([sum(entry["weight"] for entry in batch) for batch in batches], jobs)
    return [[entry for index in part for entry in batches[index]] for part in parts]


def progress_bar(name: str, total: int | None, unit: str, shown: bool = True, **options: Any) -> tqdm:
    """A progress bar that is shown only on a terminal."""
    return tqdm(desc=name, total=total, unit=unit, disable=None if shown else True, miniters=1, **options)


@dataclass
class Work:
    """What a step's `make` is given."""

    files: ResultFiles
    contents: Contents
    fingerprint: str  # of the step's settings, inputs and code
    modules: list[str]  # the code that its tasks depend on, besides their own
    programs: dict[str, str]  # the digests of the programs that the step may run
    jobs: int
    cmd: str | None  # None: the jobs run on this machine

    def __post_init__(self) -> None:
        self.output, self.path, self.scratch = self.files.output, self.files.path, self.files.scratch
        self.identity = self.contents.of_source
        self._private, self._notes = self.files.home / PRIVATE, set[str]()

    def write_data(self, tables: Mapping[str, Mapping[str, object]]) -> None:
        """Write the result as a data directory. All its old tables are removed, including any that the user added."""
        self.files.superseded.update(table_names(self.files.out))
        stage_data(self.output, tables)

    def launch(self, scripts: Sequence[str], name: str, poll: Callable[[], None] = lambda: None) -> None:
        """Run bash scripts as one array of jobs."""
        launch(self.cmd, scripts, (self.files.home if self.cmd else self._private) / "log", name, poll)

    def map(
        self, task: type[Task], settings: Any, items: Sequence[Item], name: str, unit: str | None = "item"
    ) -> dict[str, Any]:
        """Each item's result by key. Only items without an up-to-date result are run.

        Items that fail are named in an InputError once all others are done. Without a `unit`, no progress is shown.
        """
        modules = [task.__module__, *self.modules]
        plan = {"task": f"{task.__module__}:{task.__name__}", "settings": settings, "code": code_fingerprints(modules)}
        shared, done = fingerprint([plan, library_versions(modules), self.programs]), self._private / "done" / name
        done.mkdir(parents=True, exist_ok=True)
        records = {one.key: f"{done}/{fingerprint([shared, one.key, one.value, one.depends])}.json" for one in items}
        results = {key: self.files.adopt(path) for key, path in records.items()}
        if todo := [item for item in items if "value" not in results[item.key]]:
            plan |= {"modules": modules, "out": str(self.files.out), "home": str(self.files.home)}
            # imported late: it loads asyncio, which --check does not need
            from tqdm.contrib.logging import logging_redirect_tqdm

            bar = progress_bar(name, len(items), unit or "", bool(unit), initial=len(items) - len(todo))
            with bar, logging_redirect_tqdm():
                self._run(plan, [{**vars(item), "record": records[item.key]} for item in todo], name, bar)
            os.listdir(done)  # makes an NFS client forget that the records were missing a moment ago
            results |= {item.key: self.files.adopt(records[item.key]) for item in todo}
        if failed := [key for key, record in results.items() if "value" not in record]:
            errors = [f"{key}: {results[key].get('error', 'its job ended without doing it')}" for key in failed]
            raise failure(errors, len(items), "all earlier results are kept, and the next run does only these")
        return {key: record["value"] for key, record in results.items()}

    def _run(self, plan: Record, entries: list[Record], name: str, bar: tqdm) -> None:
        with tempfile.TemporaryDirectory(prefix=TEMPORARY, dir=self._private, ignore_cleanup_errors=True) as folder:
            parts, scripts = _assigned(entries, self.jobs), []
            if len(parts) == 1 and not self.cmd:
                for _ in run_items(Path(folder), plan, entries):
                    bar.update()
                return
            for job, part in enumerate(parts, 1):
                path = Path(folder, f"{job}.json")
                write_json(path, {**plan, "entries": part}, indent=None)
                scripts.append(shlex.join([sys.executable, "-P", "-m", "lmsenh", "job", str(path)]))
            self.launch(scripts, name, lambda: self._follow(Path(folder), bar))
            self._follow(Path(folder), bar)

    def _follow(self, folder: Path, bar: tqdm) -> None:
        texts = (path.read_text("utf-8", "replace") for path in folder.glob("*.progress"))
        lines = [line for text in texts for line in text.split("\n")[:-1]]
        bar.update(getattr(bar, "initial", 0) + lines.count("") - bar.n)
        for note in dict.fromkeys(filter(None, lines)):
            if note not in self._notes:
                self._notes.add(note)
                logging.getLogger("lmsenh").warning("%s", note)
