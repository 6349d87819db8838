"""A recipe's directory with made-up results, recorded as the steps record theirs."""

import csv
import json

import numpy as np

from lmsenh.cli import main
from lmsenh.io.atomic import file_name, write_json
from lmsenh.io.audio.files import write_audio
from lmsenh.io.kaldi.datadir import write_data
from lmsenh.io.mixing.conditions import write_conditions
from lmsenh.jobs.step import Step
from lmsenh.measures.registry import MEASURES
from lmsenh.protocols.aurora import aurora_conditions
from lmsenh.protocols.chime import chime_conditions

AURORA = aurora_conditions(["airport", "babble", "car", "restaurant", "street", "train"])
CHIME = chime_conditions()
COMMAND = './run.sh --egs trial --speech "$SPEECH"'


class Tree:
    """Callbacks take a sentence's number and a condition."""

    def __init__(self, root, conditions, sentences=4, prefix="spk-", text="ONE TWO", **recipe):
        self.root, self.text = root, text
        self.sets = {}
        self.keys = {f"{prefix}{n}-{c.name}": (n, c) for n in range(sentences) for c in conditions}
        write_conditions(root / "data/conditions.tsv", conditions)
        facts = {"name": "trial", "command": COMMAND, "synthetic": False, "paper": False, "notes": []}
        facts["protocol"] = "chime" if conditions is CHIME else "aurora"
        write_json(root / "data/recipe.json", facts | recipe)
        self.clean = 0.2 * np.sin(np.arange(16000) * 0.3)
        write_audio(root / "clean.wav", self.clean, 16000)
        write_audio(root / "noisy.wav", self.clean + np.random.default_rng(0).normal(0, 0.01, 16000), 16000)

    def folder(self, system, name):
        return self.root / ("data" if system == "unprocessed" else f"exp/enhanced/{system}") / name

    def add_set(self, name="test", references=True, keep=lambda number, condition: True):
        self.sets[name] = {key: place for key, place in self.keys.items() if keep(*place)}
        tables = self.tables(name, "noisy.wav")
        if references:
            tables["spk1.scp"] = dict.fromkeys(self.sets[name], self.root / "clean.wav")
        write_data(self.folder("unprocessed", name), tables)
        return self

    def tables(self, name, audio):
        keys = self.sets[name]
        same = {"wav.scp": self.root / audio, "utt2spk": "spk", "text": self.text}
        conditions = {key: condition.name for key, (_, condition) in keys.items()}
        return {table: dict.fromkeys(keys, value) for table, value in same.items()} | {"utt2condition": conditions}

    def enhance(self, system, name="test", corpus_key=None):
        """With `corpus_key`, the system searches like LMS and has features."""
        out = self.folder(system, name)
        if system == "unprocessed" or out.exists():
            return out

        def make(work):
            tables = self.tables(name, "clean.wav")
            if corpus_key:
                tables["feats.scp"] = {key: f"{file_name(key)}.ark:0" for key in self.sets[name]}
            lines = [{"key": key, "start": 0, "details": _details(corpus_key)} for key in self.sets[name]]
            work.output("details.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
            work.write_data(tables)

        Step(out, "data", {}, [self.folder("unprocessed", name)], make).run()
        return out

    def _publish(self, path, system, name, header, rows):
        def make(work):
            with work.output(path.name).open("w") as file:
                csv.writer(file).writerows([header.split(), *rows])

        Step(path, "table", {}, [self.enhance(system, name)], make, is_file=True, always=True).run()

    def measure(self, system, value, name="test"):
        rows = [[key, measure, value(*place)] for key, place in self.sets[name].items() for measure in MEASURES]
        self._publish(self.root / f"exp/measures/{system}/{name}.csv", system, name, "key measure value", rows)

    def score(
        self, system, errors, name="test", variant="clean.audio", keywords=False, recogniser="Kaldi, trial", **facts
    ):
        """Sentences have 10 words; with `keywords`, the errors fall on 10 keywords too."""
        rows = [
            [key, 10, errors(*place), 0, 0, *([10, 10 - errors(*place)] if keywords else ["", ""])]
            for key, place in self.sets[name].items()
        ]
        path = self.root / f"exp/scores/{system}/{name}.{variant}.csv"
        self._publish(path, system, name, "key words sub del ins keywords keywords_right", rows)
        write_json(path.with_suffix(".json"), {"recogniser": recogniser} | facts)

    def report(self, methods, *options):
        """Run stage 7, and return RESULTS.md and the rows of results.csv by their first four columns."""
        assert main(["report", "--methods", methods, *options, str(self.root)]) == 0
        with (self.root / "exp/report/results.csv").open(newline="") as file:
            rows = {tuple(row.values())[:4]: row for row in csv.DictReader(file)}
        return (self.root / "exp/report/RESULTS.md").read_text(), rows


def _details(corpus_key):
    if not corpus_key:
        return {}
    counts = [[0, 60, 40], [0, 10, 40, 30, 20]]
    return {
        "band_hertz": [1500, 1622, 1750],
        "iterations": [{"length_counts": own, "noise_db": [-40.0] * 100} for own in counts],
        "matches": [
            {"start": n / 4, "end": (n + 1) / 4, "corpus_key": corpus_key, "corpus_start": n} for n in range(4)
        ],
    }


def table(markdown, title):
    """The rows of the first table whose title starts so, as lists of cells without bold."""
    block = next(block for block in markdown.split(f"### {title}", 1)[1].split("\n\n") if block.startswith("|"))
    return [line[2:-2].replace("**", "").split(" | ") for line in block.splitlines() if "---" not in line]
