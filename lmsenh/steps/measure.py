"""Stage 4: measure each utterance of a data directory against its reference in spk1.scp, or else by itself."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.extras import lacking
from lmsenh.io.audio import read_audio
from lmsenh.io.datadir import Utterance, read_data
from lmsenh.io.source import Source
from lmsenh.jobs.step import Step, Work
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask, map_utterances
from lmsenh.measures import scores
from lmsenh.measures.registry import ALL_MEASURES, MEASURES, signal_measures, usual_measures

LENGTH_SLACK = RATE // 100  # samples: resampling and cutting round differently


class MeasureTask(UtteranceTask):
    """Its settings are the names of the measures. An utterance's extra is its reference, if one of them needs it."""

    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, float | None]:
        audio = reference = _read(utterance.source)
        if extra:
            reference = _read(source := Source(*extra["source"]))
            if abs(len(reference) - len(audio)) > LENGTH_SLACK:
                raise InputError(
                    f"{utterance.source.location} lasts {len(audio) / RATE:.2f} s, but its reference "
                    f"{source.location} lasts {len(reference) / RATE:.2f} s"
                )
        return scores(signal_measures(self.settings), reference[: len(audio)], audio[: len(reference)])


def _read(source: Source) -> np.ndarray:
    """The channels are combined as they are for a method, so that the unprocessed input loses nothing by it."""
    return one_channel(read_audio(source, RATE)[0]).astype(np.float64)


def measure(data: Path, table: Path, names: Sequence[str] = ()) -> Step:
    """Without `names`, the measures that take a reference, or where there is none those that do without."""
    if table.suffix != ".csv":
        raise InputError(f"{table}: name a file that ends in .csv")
    signal_measures(names)

    def make(work: Work) -> None:
        import pandas as pd  # the jobs and --check do without

        mixed = read_data(data)
        measures, extras = signal_measures(names or usual_measures("spk1.scp" in mixed.tables)), {}
        if missing := next(filter(None, (lacking(one.title, *one.needs) for one in measures.values())), None):
            raise InputError(missing)
        if any(one.score for one in measures.values()):
            if "spk1.scp" not in mixed.tables:
                raise InputError(f"{data}: has no spk1.scp, the list of clean references")
            sources = {one.key: mixed.source(one.key, "spk1.scp") for one in mixed.utterances}
            extras = {key: {"source": astuple(one), "identity": work.identity(one)} for key, one in sources.items()}
        entries = {name: ALL_MEASURES[name] for name in measures}
        results = map_utterances(work, MeasureTask, entries, mixed.utterances, "measure", extras)
        rows = [(key, name, value) for key, values in results.items() for name, value in values.items()]
        frame = pd.DataFrame(rows, columns=["key", "measure", "value"])
        frame.to_csv(work.output(table.name), index=False, float_format="%.5f", lineterminator="\n")

    modules = [ALL_MEASURES[name].partition(":")[0] for name in names or ALL_MEASURES]
    settings = {"measures": {name: ALL_MEASURES[name] for name in names or MEASURES}}
    return Step(table, "measures", settings, [data], make, modules, is_file=True)
