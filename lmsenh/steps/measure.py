"""Stage 4: measure each utterance of a data directory against its reference in spk1.scp."""

from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio import read_audio
from lmsenh.io.datadir import Utterance, read_data
from lmsenh.io.source import Source
from lmsenh.jobs.step import Step, Work
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask, map_utterances
from lmsenh.measures import scores
from lmsenh.measures.registry import MEASURES, signal_measures

LENGTH_SLACK = RATE // 100  # samples: resampling and cutting round differently


class MeasureTask(UtteranceTask):
    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, float | None]:
        sources = Source(*extra["source"]), utterance.source
        reference, audio = (read_audio(source, RATE)[0].mean(axis=1).astype(np.float64) for source in sources)
        if abs(len(reference) - len(audio)) > LENGTH_SLACK:
            raise InputError(
                f"{sources[1].location} lasts {len(audio) / RATE:.2f} s, but its reference "
                f"{sources[0].location} lasts {len(reference) / RATE:.2f} s"
            )
        return scores(signal_measures(), reference[: len(audio)], audio[: len(reference)])


def measure(data: Path, table: Path) -> Step:
    if table.suffix != ".csv":
        raise InputError(f"{table}: name a file that ends in .csv")

    def make(work: Work) -> None:
        import pandas as pd  # the jobs and --check do without

        mixed = read_data(data)
        if "spk1.scp" not in mixed.tables:
            raise InputError(f"{data}: has no spk1.scp, the list of clean references")
        references = {one.key: mixed.source(one.key, "spk1.scp") for one in mixed.utterances}
        extras = {key: {"source": astuple(one), "identity": work.identity(one)} for key, one in references.items()}
        results = map_utterances(work, MeasureTask, MEASURES, mixed.utterances, "measure", extras)
        rows = [(key, name, value) for key, values in results.items() for name, value in values.items()]
        frame = pd.DataFrame(rows, columns=["key", "measure", "value"])
        frame.to_csv(work.output(table.name), index=False, float_format="%.5f", lineterminator="\n")

    modules = [entry.partition(":")[0] for entry in MEASURES.values()]
    return Step(table, "measures", {"measures": MEASURES}, [data], make, modules, is_file=True)
