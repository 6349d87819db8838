"""The resumable map: a task over items, in this process, in local workers or under a launcher."""

import itertools
import multiprocessing
import os
import shlex
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, Self

from tqdm import tqdm

from lmsenh.errors import InputError, failure
from lmsenh.io.atomic import TEMPORARY, write_json
from lmsenh.io.folder import PRIVATE
from lmsenh.jobs.launch import launch
from lmsenh.jobs.stamps import fingerprint
from lmsenh.jobs.task import Item
from lmsenh.jobs.work import balance, progress_bar
from lmsenh.jobs.worker import Task, process, read_record, record_name, written

_ERRORS_SHOWN = 20


class Runner:
    """Where jobs run. Use it in a `with` block: local workers live until its end."""

    def __init__(self, jobs: int = 1, cmd: str | None = None) -> None:
        self.jobs, self.cmd = jobs or 1, cmd
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            for worker in list(self._pool._processes.values()):  # also those in the middle of an item
                worker.kill()
            self._pool.shutdown()
            self._pool = None

    def map(
        self, task: type[Task], settings: Any, items: Sequence[Item], out: Path, name: str, unit: str | None = "item"
    ) -> dict[str, Any]:
        """Each item's result by key, doing only those that have none for these settings. The caller owns `out`.

        Items that fail are named in an InputError once all others are done. Without a `unit`, no progress is shown.
        """
        out = out.absolute()
        records = out / PRIVATE / "done" / name
        records.mkdir(parents=True, exist_ok=True)
        module = getattr(sys.modules[task.__module__].__spec__, "name", task.__module__)  # also under `python -m`
        plan = {"task": f"{module}:{task.__name__}", "settings": settings}
        shared = fingerprint(plan)
        wanted = {item.key: fingerprint([shared, item.value, item.depends]) for item in items}
        todo = [item for item in items if not _keep(records / record_name(item.key), wanted[item.key], out)]
        if todo:
            entries = [{"key": item.key, "item": item.value, "fingerprint": wanted[item.key]} for item in todo]
            with (
                tempfile.TemporaryDirectory(prefix=TEMPORARY, dir=out / PRIVATE, ignore_cleanup_errors=True) as scratch,
                progress_bar(name, len(items), unit or "", bool(unit), initial=len(items) - len(todo)) as bar,
            ):
                path, weights = Path(scratch, "plan.json"), [item.weight for item in todo]
                write_json(path, {**plan, "out": str(out), "records": str(records)}, indent=None)
                if self.cmd:
                    self._launch(path, entries, weights, out / "log", name, bar)
                else:
                    self._work(path, entries, weights, bar)
        return _results(records, wanted)

    def _work(self, plan: Path, entries: list[dict[str, Any]], weights: list[float], bar: tqdm) -> None:
        if self.jobs == 1 or len(entries) == 1:
            for entry in entries:
                process(plan, entry)
                bar.update()
            return
        self._pool = self._pool or ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn"), _follow_parent)
        try:
            heaviest_first = sorted(range(len(entries)), key=lambda index: -weights[index])
            for future in as_completed([self._pool.submit(process, plan, entries[index]) for index in heaviest_first]):
                future.result()
                bar.update()
        except BrokenProcessPool:
            raise InputError("a worker was killed, perhaps for want of memory; run this again to resume") from None
        except BaseException:
            self.__exit__()
            raise

    def _launch(
        self, plan: Path, entries: list[dict[str, Any]], weights: list[float], logs: Path, name: str, bar: tqdm
    ) -> None:
        assert self.cmd
        scripts, before = [], getattr(bar, "n", 0)
        for job, indices in enumerate(balance(weights, self.jobs), 1):
            write_json(plan.with_name(f"{job}.json"), [entries[index] for index in indices], indent=None)
            scripts.append(shlex.join([sys.executable, "-P", "-m", "lmsenh.jobs.worker", str(plan), str(job)]))

        def poll() -> None:
            bar.update(before + sum(path.stat().st_size for path in plan.parent.glob("*.progress")) - bar.n)

        launch(self.cmd, scripts, logs, name, poll)
        poll()


def _follow_parent() -> None:
    """Make a local worker end without a word on Ctrl-C, and as soon as its parent is gone."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _keep(path: Path, wanted: str, out: Path) -> bool:
    """Whether a record and its files are still good. If not, they are removed, or set aside if someone edited them."""
    record = read_record(path)
    files = record.get("files", {})
    is_current = record.get("fingerprint") == wanted and "error" not in record
    if is_current and all(written(out / name) == state for name, state in files.items()):
        return True
    for name, state in files.items():
        if written(out / name) in (state, []):
            (out / name).unlink(missing_ok=True)
        else:
            backup = _backup(out / name, out)
            (out / name).replace(backup)
            print(f"{out / name} has changed since it was written; it is kept as {backup}", file=sys.stderr)
    path.unlink(missing_ok=True)
    return False


def _backup(path: Path, out: Path) -> Path:
    """A free name below `out`/.backup for one of its files."""
    places = (out / ".backup" / str(number) / path.relative_to(out) for number in itertools.count(1))
    backup = next(place for place in places if not place.exists())
    backup.parent.mkdir(parents=True, exist_ok=True)
    return backup


def _results(records: Path, wanted: dict[str, str]) -> dict[str, Any]:
    os.listdir(records)  # makes an NFS client forget that the records were missing a moment ago
    values, errors = {}, []
    for key, current in wanted.items():
        record = read_record(records / record_name(key))
        if record.get("fingerprint") == current and "error" not in record:
            values[key] = record["value"]
        else:
            errors.append(f"{key}: {record.get('error', 'its job ended without doing it')}")
    if errors:
        raise failure(errors, len(wanted), "the others are kept, and the next run does only these")
    return values
