"""Reads what the stages of a recipe have left under its directory, and leaves out what is stale."""

import argparse
import csv
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lmsenh.errors import InputError
from lmsenh.io.datadir import DataDir, is_data_dir, read_data
from lmsenh.jobs.stamps import stale
from lmsenh.mixing.conditions import Condition
from lmsenh.report.measures import AUDIO, SIGNAL

UNPROCESSED = "unprocessed"
SETS = ("test", "dev")
ITERATION = re.compile(r"(?P<family>lms.*)-it(?P<count>[0-9]+)")
"""The systems that only serve to plot the error rate against the number of iterations."""


@dataclass(frozen=True)
class Score:
    """One system's measure on one set. A figure is a sum of `parts` over the same sum of `wholes`."""

    columns: Mapping[str, int]  # condition -> its place in the arrays
    parts: np.ndarray  # (sentences, conditions)
    wholes: np.ndarray  # (sentences, conditions)
    utterances: np.ndarray  # (conditions,)
    unscored: np.ndarray  # (conditions,)
    recogniser: str = ""
    from_features: bool = False


class Results:
    def __init__(self, root: Path, systems: Sequence[str], trainings: Sequence[str], paper: bool = False) -> None:
        self.root = root
        self.systems = list(dict.fromkeys([UNPROCESSED, *systems]))
        self.main_systems = [system for system in self.systems if not ITERATION.fullmatch(system)]
        self.conditions = [
            Condition(row["condition"], row["group"], row["noise"], row["channel"] == "True", row["snr"])
            for row in _rows(root / "data/conditions.tsv", "\t")
        ]
        self.protocol = "aurora" if self.conditions[0].group else "chime"
        self.paper = paper  # whether the paper's figures belong beside these
        self.audio: dict[tuple[str, str], Path] = {}  # system, set -> its data directory
        self.scores: dict[tuple[str, str, str], Score] = {}  # by system, set and measure
        self._stale: dict[int, dict[str, str]] = {}  # stage -> system -> why
        self._inputs = {name: read_data(root / "data" / name) for name in SETS if is_data_dir(root / "data" / name)}
        if not self._inputs:
            raise InputError(f"{root}: has no data/test; run the recipe's stages 0 and 1 first")
        self.shown_set = next(iter(self._inputs))
        for system in self.systems:
            for set_name in self._inputs:
                self._read(system, set_name, trainings)

    def data(self, system: str, set_name: str) -> DataDir:
        return self._inputs[set_name] if system == UNPROCESSED else read_data(self.audio[system, set_name])

    def group(self, letters: str) -> list[Condition]:
        """The conditions of one or more of Aurora 4's groups."""
        return [condition for condition in self.conditions if condition.group in set(letters)]

    def systems_with(self, set_name: str, measure: str) -> list[str]:
        return [system for system in self.main_systems if (system, set_name, measure) in self.scores]

    def has(self, measure: str) -> bool:
        return any(self.systems_with(set_name, measure) for set_name in SETS)

    def set_for(self, measure: str) -> str:
        """The set that the tables show: test, unless only dev has the measure."""
        return next((set_name for set_name in SETS if self.systems_with(set_name, measure)), SETS[0])

    @property
    def left_out(self) -> list[str]:
        return [
            f"Results of {', '.join(causes)} are left out, as {next(iter(causes.values()))}. Run stage {stage} again."
            for stage, causes in sorted(self._stale.items())
        ]

    def _is_fresh(self, result: Path, system: str, stage: int) -> bool:
        if cause := stale(result):
            nameless = re.sub(r"(?<!\S)/.*?/(?=(?:data|exp)/)", "", cause.replace(f"{self.root}/", ""))
            self._stale.setdefault(stage, {}).setdefault(system, nameless)
        return not cause

    def _read(self, system: str, set_name: str, trainings: Sequence[str]) -> None:
        exp = self.root / "exp"
        folder = self.root / "data" / set_name if system == UNPROCESSED else exp / "enhanced" / system / set_name
        if system != UNPROCESSED and not self._is_fresh(folder, system, 3):
            return
        self.audio[system, set_name] = folder
        measures = exp / "measures" / system / f"{set_name}.csv"
        if measures.exists() and self._is_fresh(measures, system, 4):
            rows = _rows(measures)
            for name in SIGNAL:
                values = {r["key"]: (float(r["value"] or 0), bool(r["value"])) for r in rows if r["measure"] == name}
                self.scores[system, set_name, name] = self._score(measures, set_name, values)
        for training in trainings:
            model = exp / "asr" / ("clean" if training == "clean" else f"multi-{system}")
            paths = [exp / "scores" / system / f"{set_name}.{training}.{kind}.csv" for kind in ("feats", "audio")]
            paths = [path for path in paths[not (folder / "feats.scp").exists() :] if path.exists()]
            if paths and (not model.exists() or self._is_fresh(model, system, 5)):
                for number, path in enumerate(paths):
                    if self._is_fresh(path, system, 6):
                        self._read_scores(path, system, set_name, "_multi" * (training == "multi") + AUDIO * number)

    def _read_scores(self, path: Path, system: str, set_name: str, suffix: str) -> None:
        rows = _rows(path)
        counts = {
            "wer": {r["key"]: (100 * sum(int(r[n]) for n in ("sub", "del", "ins")), int(r["words"])) for r in rows}
        }
        if rows[0]["keywords"]:
            counts["keyword_accuracy"] = {r["key"]: (100 * int(r["keywords_right"]), int(r["keywords"])) for r in rows}
        recogniser = json.loads(path.with_suffix(".json").read_bytes())["recogniser"]
        for name, values in counts.items():
            self.scores[system, set_name, name + suffix] = self._score(path, set_name, values, recogniser)

    def _score(self, path: Path, set_name: str, values: Mapping[str, tuple[float, int]], recogniser: str = "") -> Score:
        """Arrange each utterance's part and whole. A signal measure with a whole of 0 is unscored."""
        conditions = self._inputs[set_name].tables["utt2condition"]
        if odd := conditions.keys() ^ values.keys():
            raise InputError(f"{path} and data/{set_name} differ in the utterance {min(odd)}; make the file again")
        columns = {condition.name: number for number, condition in enumerate(self.conditions)}
        rows, places = (
            np.unique(sentences(conditions), return_inverse=True)[1],
            np.array([columns[n] for n in conditions.values()]),
        )
        table = np.zeros((rows.max() + 1, len(columns), 2))
        table[rows, places] = [values[key] for key in conditions]
        unscored = places[table[rows, places, 1] == 0] if not recogniser else places[:0]
        utterances, unscored = (np.bincount(chosen, minlength=len(columns)) for chosen in (places, unscored))
        return Score(columns, table[..., 0], table[..., 1], utterances, unscored, recogniser, ".feats." in path.name)


def sentences(conditions: Mapping[str, str]) -> list[str]:
    """The key of the clean utterance behind each entry of utt2condition."""
    return [key.removesuffix(f"-{name}") for key, name in conditions.items()]


def _rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--methods", default="", help="the systems to show beside the unprocessed input")
    parser.add_argument("--trainings", default="clean multi", help="the recognisers' trainings to show")
    parser.add_argument("root", type=Path, help="a recipe's directory, which holds data/ and exp/")


def from_arguments(args: argparse.Namespace, paper: bool = False) -> Results:
    systems, trainings = (words.replace(",", " ").split() for words in (args.methods, args.trainings))
    return Results(args.root.absolute(), systems, trainings, paper)
