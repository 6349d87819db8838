"""Decode a batch of utterances with Kaldi, and take the best path under each LM weight and insertion penalty."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import kaldiio

from lmsenh.asr.features import read_features
from lmsenh.asr.likelihoods import StateScorer
from lmsenh.errors import InputError
from lmsenh.jobs.task import Output, Task
from lmsenh.processes import end_of

SEARCH_WEIGHT = 14  # the LM weight under which lattices are made
LM_WEIGHTS = (8, 11, 14, 17, 20)
PENALTIES = (-1, 0, 1, 2, 3)
_LATTICE_BEAM = 3


def default_search(fixed_grammar: bool) -> tuple[int, int]:
    """The beam and the most active states. A grammar is searched almost whole, so that its sentences end."""
    return (25, 1000) if fixed_grammar else (12, 400)


def tuning_grid(fixed_grammar: bool) -> list[tuple[int, int]]:
    """(LM weight, penalty), the nearest to the search's own first. A grammar's sentences all have one length."""
    grid = product(LM_WEIGHTS, [0] if fixed_grammar else PENALTIES)
    return sorted(grid, key=lambda point: (abs(point[0] - SEARCH_WEIGHT), abs(point[1])))


class KaldiDecoding(Task):
    """Settings: `model` (a directory), `beam`, `max_active` and `weights`, a list of (LM weight, penalty).

    A batch's group names its model file. The result holds {key: words} for each of the weights.
    """

    def run(self, item: Any, output: Output) -> list[dict[str, str]]:
        folder = Path(self.settings["model"])
        words = [line.split()[0] for line in (folder / "words.txt").read_text(encoding="utf-8").splitlines()]
        lattices = self._lattices(folder, item["group"], item["entries"])
        results = []
        penalised = cache(
            lambda x: _kaldi(["lattice-add-penalty", f"--word-ins-penalty={x}", "ark:-", "ark:-"], lattices)
        )
        for weight, penalty in self.settings["weights"]:
            best_path = ["lattice-best-path", f"--acoustic-scale={1 / weight}", "ark:-", "ark,t:-"]
            lines = _kaldi(best_path, penalised(penalty)).decode().splitlines() if lattices else []
            paths = {item["entries"][int(index)]["key"]: path for index, *path in map(str.split, lines)}
            results.append({key: " ".join(words[int(word)] for word in path) for key, path in paths.items()})
        return results

    def _lattices(self, folder: Path, model: str, entries: list[dict[str, Any]]) -> bytes:
        """Keyed by the entries' indices. An utterance shorter than one frame has none."""
        scorer = StateScorer(_kaldi(["gmm-copy", "--binary=false", "-", "-"], (folder / model).read_bytes()).decode())
        features = {str(index): frames for index, frames in enumerate(map(read_features, entries)) if len(frames)}
        if not features:
            return b""
        options = [
            f"--acoustic-scale={1 / SEARCH_WEIGHT}",
            f"--beam={self.settings['beam']}",
            f"--max-active={self.settings['max_active']}",
            f"--lattice-beam={_LATTICE_BEAM}",
            "--min-active=50",
            "--prune-interval=100",
            "--allow-partial",
        ]
        command = ["latgen-faster-mapped", *options, model, "HCLG.fst", "ark:-", "ark:-"]
        return _kaldi(command, ({key: scorer(frames)} for key, frames in features.items()), folder)


def _kaldi(command: list[str], source: bytes | Iterable[dict[str, Any]], folder: Path | None = None) -> bytes:
    """Run a program on bytes, or on a stream of archive entries, and return its output."""
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as log:
        with (
            suppress(BrokenPipeError),  # the program's status and log say why
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=result, stderr=log, cwd=folder) as program,
        ):
            assert program.stdin
            if isinstance(source, bytes):
                program.stdin.write(source)
            else:
                for entry in source:
                    kaldiio.save_ark(program.stdin, entry)
        if program.wait():
            raise InputError(f"{command[0]} failed with status {program.returncode}:\n{end_of(log)}")
        result.seek(0)
        return result.read()
