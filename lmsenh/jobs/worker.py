"""What a job does: run a task on items, and commit each item's files and record by itself."""

import argparse
import json
import os
import sys
import traceback
from functools import lru_cache
from pathlib import Path
from typing import Any

from lmsenh.cli import ONE_THREAD
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name, temporary_name, write_json
from lmsenh.jobs.task import Task
from lmsenh.program import run_main
from lmsenh.registry import imported


def record_name(key: str) -> str:
    return f"{file_name(key)}.json"


def read_record(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a node that lost power can leave an empty file
        return {}


def written(path: Path) -> list[int]:
    """What tells a committed file from a missing or changed one, and stays the same when it is renamed."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else []


@lru_cache(maxsize=1)
def _open(plan: Path) -> tuple[dict[str, Any], Task]:
    from threadpoolctl import threadpool_limits

    fields = json.loads(plan.read_bytes())
    task = imported(fields["task"])(fields["settings"])
    threadpool_limits(1)
    return fields, task


def process(plan: Path, entry: dict[str, Any]) -> None:
    """Run one entry of a plan. The run that made the plan removes it when it ends, which stops any job left over."""
    fields, task = _open(plan)
    out, staged = Path(fields["out"]), dict[str, Path]()

    def output(name: str) -> Path:
        if os.path.lexists(out / name):  # the run has removed what it wrote earlier for this item
            raise InputError(f"{out / name} exists, and was not written for this input; it is left as it is")
        return staged.setdefault(name, plan.with_name(temporary_name(Path(name).suffix[:16])))

    record: dict[str, Any] = {"fingerprint": entry["fingerprint"], "files": {}}
    try:
        record["value"] = task.run(entry["item"], output)
        record["files"] = {name: written(path) for name, path in staged.items()}
    except InputError as error:
        record["error"] = str(error)
    except OSError as error:  # a full disk would fail every other item too
        error.filename = str(out) if Path(str(error.filename or plan)).parent == plan.parent else error.filename
        raise
    except Exception as error:
        traceback.print_exc()
        record["error"] = f"{type(error).__name__}: {error}"
    if not plan.exists():
        raise InputError("the run that started this job has ended")
    write_json(Path(fields["records"], record_name(entry["key"])), record, indent=None)
    for name in record["files"]:  # after the record, so that no file is ever there without its owner being known
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        staged[name].replace(out / name)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path)
    parser.add_argument("job")


def run(args: argparse.Namespace) -> int:
    with args.plan.with_name(f"{args.job}.progress").open("ab", buffering=0) as progress:
        for entry in json.loads(args.plan.with_name(f"{args.job}.json").read_bytes()):
            print(entry["key"], file=sys.stderr)
            process(args.plan, entry)
            progress.write(b".")
    return 0


if __name__ == "__main__":
    os.environ.update(ONE_THREAD)
    raise SystemExit(run_main(add_arguments, run))
