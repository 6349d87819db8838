"""A step: one result, with the settings, inputs and code that make it."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.io.atomic import TEMPORARY, write_json
from lmsenh.io.lock import locked
from lmsenh.io.sets.folder import PRIVATE
from lmsenh.jobs import records
from lmsenh.jobs.contents import Contents, fingerprint
from lmsenh.jobs.files import Keep, ResultFiles
from lmsenh.jobs.work import Work
from lmsenh.runtime.source_code import code_fingerprints


@dataclass(frozen=True)
class Step:
    result: Path
    kind: str  # "data" for a data directory. A directory only ever holds one kind of result
    settings: Mapping[str, Any]  # JSON
    inputs: Sequence[Path]
    make: Callable[[Work], None]  # makes the result; inputs may be read only here, under the lock
    code: Sequence[Any] = ()  # code that `make`'s module does not import: classes, or names of modules or scripts
    is_file: bool = False  # the result is a file, perhaps with others beside it
    always: bool = False  # `make` runs every time
    home: Path | None = None  # for the records, if another program writes the result
    programs: Sequence[str] = ()  # what it may run: names on PATH, or absolute paths

    def check(self) -> str | None:
        """Why the result is out of date, or None. The user's edits of the result do not count."""
        record = records.read_record(self.result, self._home)
        stale = records.changed(self.result, record, Contents(record), self._call(), self.programs, ignore_edits=True)
        if not stale and "code" not in record:
            print(f"{self.result} was made by an earlier release, and is used as it is", file=sys.stderr)
        return stale.cause if stale else None

    def run(self, jobs: int = 1, cmd: str | None = None, keep: Keep = Keep.IRREPLACEABLE) -> bool:
        """Make the result unless it is current, and return whether there was work to do.

        If this run had to wait for another, all of that run's result is backed up, as nobody has seen it yet.
        """
        call = self._call()
        code = code_fingerprints(call["modules"])
        self._check_inputs_lie_outside([*map(str, self.inputs)])
        with self._locked() as has_waited:
            earlier = records.read_record(self.result, self._home)
            contents = Contents(earlier)
            tools = records.tools(call["modules"], self.programs, contents)
            may_be_current = not self.always and "code" in earlier
            if may_be_current and not records.changed(self.result, earlier, contents, call, self.programs):
                known = {kind: earlier.get(kind, {}) | found for kind, found in (tools | contents.memory).items()}
                if earlier | known != earlier:  # so that the next run need not read the inputs again
                    write_json(self._home / records.RECORD, earlier | known, indent=None)
                return False
            inputs = {path: contents.of_path(Path(path)) for path in call["paths"]}
            self._check_inputs_lie_outside([*contents.seen])
            out = (self.result.parent if self.is_file else self.result).absolute()
            files = ResultFiles(out, self._home, earlier, Keep.ALL if has_waited else keep)
            record = call | {"result": os.path.realpath(self.result), "inputs": inputs, "code": code} | tools
            self.make(Work(files, contents, fingerprint(record), call["modules"][1:], tools["programs"], jobs, cmd))
            files.publish(record | contents.memory)
        return True

    @property
    def _home(self) -> Path:
        return (self.home or records.home_of(self.result, self.is_file)).absolute()

    def _call(self) -> records.Record:
        modules = [part if isinstance(part, str) else part.__module__ for part in (self.make, *self.code)]
        return {"settings": self.settings, "paths": [os.path.abspath(path) for path in self.inputs], "modules": modules}

    def _check_inputs_lie_outside(self, inputs: list[str]) -> None:
        result = os.path.realpath(self.result)
        for path in inputs:
            if os.path.join(real := os.path.realpath(path), "").startswith(os.path.join(result, "")):
                cause = "is the input" if real == result else f"holds the input {path}"
                raise InputError(f"{self.result}: {cause}; name a new place for the output")

    @contextmanager
    def _locked(self) -> Iterator[bool]:
        """Lock a directory that is new, empty, or holds a result of the same kind. Yields whether it had to wait."""
        home, private = self._home, self._home / PRIVATE
        if home.exists() and not home.is_dir():
            raise InputError(f"{home}: is a file; name a new directory for the output")
        if not private.exists():
            foreign = [path for path in home.glob("[!.]*") if path.name != "log"]
            if foreign:
                raise InputError(f"{home}: holds files that lmsenh did not write, such as {min(foreign).name}")
            if self.is_file and self.result.exists() and not records.read_record(self.result, home):
                raise InputError(f"{self.result}: exists, and lmsenh did not write it; name a new file")
        with locked(home) as lock:
            private.mkdir(exist_ok=True)
            if others := [path.name[5:] for path in private.glob("kind-*") if path.name != f"kind-{self.kind}"]:
                raise InputError(f"{home}: holds another kind of result ({others[0]}); name a new directory")
            (private / f"kind-{self.kind}").touch()
            places = home, private, home / "log", private / "log"
            for left in (path for place in places for path in place.glob(f"{TEMPORARY}*")):
                shutil.rmtree(left, ignore_errors=True) if left.is_dir() else left.unlink()
            try:
                yield lock.has_waited
            except OSError as error:
                if str(error.filename).startswith(str(private)):
                    error.filename = str(self.result.absolute())
                raise
