"""Shell commands in rounds that follow each other, run in few arrays of jobs and resumed where they stopped."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from lmsenh.jobs.work import Work, progress_bar


@dataclass(frozen=True)
class Round:
    """Parts that do not depend on each other, and read only what earlier rounds made.

    A part is bash that writes its files into the folder `$new`, under names that no other part uses. They are moved
    beside the others once all are complete. So a part can be stopped at any point, or run twice at once, without harm.
    """

    name: str
    parts: Sequence[str]


def run_rounds(work: Work, rounds: Sequence[Round], folder: Path, jobs: int) -> None:
    """Run the parts that are not yet finished in `folder`, which must serve these rounds and their data alone."""
    for unfinished in folder.glob("new.*"):
        shutil.rmtree(unfinished, ignore_errors=True)
    (done := folder / "done").mkdir(exist_ok=True)
    finished, enter = set(os.listdir(done)), f"(cd {shlex.quote(str(folder.absolute()))}"
    with progress_bar("Kaldi", sum(len(one.parts) for one in rounds), "part", initial=len(finished)) as bar:

        def follow() -> None:
            bar.update(len(os.listdir(done)) - bar.n)

        for name, shares in _arrays([_unfinished(one, finished) for one in rounds], jobs):
            work.launch(["\n".join([enter, *parts, ")"]) for parts in shares], name, follow)
            follow()


def _unfinished(one: Round, finished: set[str]) -> Round:
    parts = {f"{one.name}.{number}": part for number, part in enumerate(one.parts, 1)}
    return Round(one.name, [_committed(name, part) for name, part in parts.items() if name not in finished])


def _committed(name: str, part: str) -> str:
    return f"new=$(mktemp -d new.XXXXXXXX)\n{part}\nmv $new/* .\nrmdir $new\n: >done/{name}"


def _arrays(rounds: Sequence[Round], jobs: int) -> Iterator[tuple[str, list[Sequence[str]]]]:
    """Each array's name, and the parts of each of its jobs. Neighbouring rounds that need only one job share it."""
    for is_spread, group in groupby((one for one in rounds if one.parts), lambda one: min(jobs, len(one.parts)) > 1):
        neighbours = list(group)
        if is_spread:
            for one in neighbours:
                yield one.name, [one.parts[job::jobs] for job in range(min(jobs, len(one.parts)))]
        else:
            yield f"{neighbours[0].name}-{neighbours[-1].name}", [[part for one in neighbours for part in one.parts]]
