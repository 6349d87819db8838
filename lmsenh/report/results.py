"""Reads what the stages of a recipe have left under its directory, and leaves out what is stale."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio.files import open_audio
from lmsenh.io.csv_tables import csv_rows
from lmsenh.io.kaldi.datadir import DataDir, is_data_dir, read_data
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.io.mixing.conditions import ALL, conditions_of
from lmsenh.jobs.records import staleness
from lmsenh.measures import Measure
from lmsenh.measures.alignment import DELAY, INVERTED
from lmsenh.measures.registry import ALL_MEASURES, signal_measures
from lmsenh.protocols.conditions import Condition
from lmsenh.protocols.registry import protocol_class
from lmsenh.recipe.systems import TUNED, TUNING, UNPROCESSED, audio_of
from lmsenh.report.recipe import Recipe

SETS = ("test", "dev")
WARNINGS = "warnings.txt"  # in data/, or in one of its sets
PUBLISHED = "data/published.tsv"  # others' figures on the test set: `system`, `source`, and a column a measure
RECOGNITION = {
    "keyword_accuracy": Measure("Keyword accuracy (%), clean-condition training", "Keywords %", 1, True),
    "keyword_accuracy_multi": Measure("Keyword accuracy (%), multi-condition training", "Keywords % multi", 1, True),
    "wer": Measure("Word error rate (%), clean-condition training", "WER %", 1, False),
    "wer_multi": Measure("Word error rate (%), multi-condition training", "WER % multi", 1, False),
}
AUDIO = "_audio"
"""Ends the name of a score from the audio of a system whose own features give its main score."""

Pool = Sequence[Condition]


@dataclass(frozen=True)
class Score:
    """One system's measure on one set. A figure is a sum of `parts` over the same sum of `wholes`."""

    columns: Mapping[str, int]  # condition -> its place in the arrays
    parts: np.ndarray  # (sentences, conditions): NaN also where the utterance is unscored
    wholes: np.ndarray  # (sentences, conditions): NaN where the set has no such utterance
    recogniser: str = ""
    from_features: bool = False
    chance: float | None = None  # the keyword accuracy of guessing, if it is known
    normalisation: str = ""  # how the text was prepared for scoring


class Results:
    def __init__(
        self,
        root: Path,
        recipe: Recipe,
        systems: Sequence[str],
        trainings: Sequence[str],
        baseline: str,
        sets: Sequence[str] = SETS,
        with_measures: bool = True,
    ) -> None:
        self._with_measures = with_measures
        self.root, self.recipe, self.baseline = root.absolute(), recipe, baseline or UNPROCESSED
        self.systems = list(dict.fromkeys([UNPROCESSED, *systems]))
        if self.baseline not in self.systems:
            raise InputError(f"--baseline {baseline} is not one of the systems: {', '.join(self.systems)}")
        self._inputs = {name: read_data(root / "data" / name) for name in sets if is_data_dir(root / "data" / name)}
        if not self._inputs:
            raise InputError(f"{root}: has no data/test; run the recipe's stages 0 and 1 first")
        self.shown_set = next(iter(self._inputs))
        self.protocol = protocol_class(recipe.protocol)
        names = [name for set_name in self._inputs for name in self._conditions_in(set_name).values()]
        self.conditions = conditions_of(root / "data/conditions.tsv", names)
        self.clean = list(filter(self.protocol.is_clean, self.conditions))
        self.groups = {
            c.group: [one for one in self.conditions if one.group == c.group] for c in self.conditions if c.group
        }
        self.extent = "all conditions" if len(self.conditions) > 1 else "all utterances"  # of an average
        self.measures = RECOGNITION | signal_measures([*["pesq_nb"] * self._is_narrow_band(), *ALL_MEASURES])
        self.utterances = {name: self._utterances(name) for name in self._inputs}
        self.audio: dict[tuple[str, str], Path] = {}  # system, set -> its data directory
        self.scores: dict[tuple[str, str, str], Score] = {}  # by system, set and measure
        self.tunings: dict[str, dict[str, Any]] = {}  # by tuned system: what steps/tune.py tried and chose
        self._shifts: dict[tuple[str, str], pd.DataFrame] = {}  # by system and set
        self._stale: dict[int, dict[str, str]] = {}  # stage -> system -> why
        for system in self.systems:
            for set_name in self._inputs:
                self._read(system, set_name, trainings)

    def data(self, system: str, set_name: str) -> DataDir:
        return self._inputs[set_name] if system == UNPROCESSED else read_data(self.audio[system, set_name])

    def aligned(self, system: str, set_name: str, pool: Pool | None = None) -> pd.DataFrame:
        """The DELAY and INVERTED of each utterance that was aligned before its signal measures."""
        shifts = self._shifts.get((system, set_name), pd.DataFrame())
        conditions = self.utterances[set_name]["condition"][shifts.index]
        return shifts[conditions.isin([one.name for one in pool or self.conditions])]

    def systems_with(self, measure: str) -> list[str]:
        return [system for system in self.systems if (system, self.set_for(measure), measure) in self.scores]

    def present(self, *measures: str) -> list[str]:
        """The given measures, or by default all, that any system has."""
        return list(filter(self.systems_with, measures or self.measures))

    def set_for(self, measure: str) -> str:
        """The set that the tables show: test, unless only dev has the measure."""
        return next((name for name in SETS if any((s, name, measure) in self.scores for s in self.systems)), SETS[0])

    @property
    def left_out(self) -> list[str]:
        return [
            f"Results of {', '.join(causes)} are left out, as {next(iter(causes.values()))}. Run stage {stage} again."
            for stage, causes in sorted(self._stale.items())
        ]

    @property
    def corpus_warnings(self) -> list[str]:
        """What stage 0 has to say of the sets, such as which utterances it left out."""
        paths = (self.root / "data" / name / WARNINGS for name in ("", *self._inputs))
        return [line for path in paths if path.exists() for _, line in read_lines(path)]

    def published(self, set_name: str) -> list[dict[str, str]]:
        if set_name != "test" or not (path := self.root / PUBLISHED).exists():
            return []
        rows = csv_rows((line for _, line in read_lines(path)), "\t")
        if not all(row.get("system") for row in rows):
            raise InputError(
                f"{path}: expected a header of system, source and measures between tabs, then a line a system"
            )
        return rows

    def _is_narrow_band(self) -> bool:
        """Whether the audio is narrow-band. Narrow-band PESQ then comes first, and gives the verdict."""
        with suppress(InputError), open_audio(self._inputs[self.shown_set].utterances[0].source) as reader:
            return reader.rate < RATE
        return False

    def _conditions_in(self, set_name: str) -> Mapping[str, str]:
        tables = self._inputs[set_name].tables
        return tables.get("utt2condition") or dict.fromkeys(tables["utt2spk"], ALL)

    def _utterances(self, set_name: str) -> pd.DataFrame:
        """The condition of each key, and its sentence: the key of the clean utterance behind it."""
        conditions = self._conditions_in(set_name)
        if set(conditions.values()) - {condition.name for condition in self.conditions}:
            raise InputError(
                f"{self.root}/data/{set_name}: needs an utt2condition with the names of conditions.tsv; or remove that "
                "table, which is optional"
            )
        rows = {key: (key.removesuffix(f"-{name}"), name) for key, name in sorted(conditions.items())}
        if len(set(rows.values())) < len(rows):  # the keys do not follow that pattern
            rows = {key: (key, name) for key, (_, name) in rows.items()}
        return pd.DataFrame.from_dict(rows, "index", columns=["sentence", "condition"])

    def _is_fresh(self, result: Path, system: str, stage: int) -> bool:
        """The report gives the cause without its details, which name the user's files."""
        if stale := staleness(result):
            self._stale.setdefault(stage, {}).setdefault(system, f"{result.relative_to(self.root)} {stale.cause}")
        return not stale

    def _read(self, system: str, set_name: str, trainings: Sequence[str]) -> None:
        exp = self.root / "exp"
        folder, choice = audio_of(self.root, system, set_name), self.root / TUNING.format(system.removesuffix(TUNED))
        is_tuned = system.endswith(TUNED) and choice.exists()
        if (system, "test") in self.audio and not folder.exists():  # finished output is for the test set alone
            return
        if system != UNPROCESSED and not self._is_fresh(folder, system, 6 if is_tuned else 3):
            return
        if is_tuned:
            if not self._is_fresh(choice, system, 6):
                return
            self.tunings[system] = json.loads(choice.read_bytes())
        self.audio[system, set_name] = folder
        measures = exp / "measures" / system / f"{set_name}.csv"
        if self._with_measures and measures.exists() and self._is_fresh(measures, system, 4):
            table = _table(measures)
            is_shift = table["measure"].isin([DELAY, INVERTED])
            self._shifts[system, set_name] = table[is_shift].pivot(columns="measure", values="value")
            for name, rows in table[~is_shift].groupby("measure", sort=False):
                self.scores[system, set_name, name] = Score(*self._arrange(measures, set_name, rows["value"], 1))
        for training in trainings:
            model = exp / "asr" / ("clean" if training == "clean" else f"multi-{system}")
            paths = [exp / "scores" / system / f"{set_name}.{training}.{kind}.csv" for kind in ("feats", "audio")]
            paths = [path for path in paths[not (folder / "feats.scp").exists() :] if path.exists()]
            if paths and (not model.exists() or self._is_fresh(model, system, 5)):
                for number, path in enumerate(paths):
                    if self._is_fresh(path, system, 6):
                        self._read_scores(path, system, set_name, "_multi" * (training == "multi") + AUDIO * number)

    def _read_scores(self, path: Path, system: str, set_name: str, suffix: str) -> None:
        rows, facts = _table(path), json.loads(path.with_suffix(".json").read_bytes())
        counts = {"wer": (rows["sub"] + rows["del"] + rows["ins"], rows["words"])}
        if rows["keywords"].notna().any():
            counts["keyword_accuracy"] = rows["keywords_right"].fillna(0), rows["keywords"].fillna(0)
        source = (
            facts["recogniser"],
            ".feats." in path.name,
            facts.get("keyword_chance"),
            facts.get("normalisation", ""),
        )
        if facts.get("is_outside"):  # nothing is known of its training
            self.measures |= {name: replace(one, title=one.title.split(",")[0]) for name, one in RECOGNITION.items()}
        for name, (parts, wholes) in counts.items():
            self.scores[system, set_name, name + suffix] = Score(
                *self._arrange(path, set_name, 100 * parts, wholes), *source
            )

    def _arrange(
        self, path: Path, set_name: str, parts: pd.Series, wholes: pd.Series | int
    ) -> tuple[dict[str, int], np.ndarray, np.ndarray]:
        """From values by key to arrays of sentences and conditions."""
        utterances, names = self.utterances[set_name], [condition.name for condition in self.conditions]
        if len(odd := utterances.index.symmetric_difference(parts.index)):
            raise InputError(f"{path} and data/{set_name} differ in the utterance {odd[0]}; make the file again")
        wide = utterances.assign(part=parts, whole=wholes).pivot(index="sentence", columns="condition")
        part, whole = (wide[side].reindex(columns=names).to_numpy(float) for side in ("part", "whole"))
        return {name: place for place, name in enumerate(names)}, part, whole


def _table(path: Path) -> pd.DataFrame:
    """A CSV table indexed by key. Keys stay text even if they read as a number or as NA."""
    with path.open(encoding="utf-8", newline="") as file:
        table = pd.DataFrame(csv_rows(file)).set_index("key")
    return table.assign(**{name: pd.to_numeric(table[name]) for name in table if name != "measure"})
