"""Stage 4: measure each utterance of a data directory against its reference in spk1.scp, or without a reference."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.audio.files import read_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.csv_tables import csv_text
from lmsenh.io.kaldi.datadir import DataDir, Utterance, read_data
from lmsenh.jobs.records import read_record
from lmsenh.jobs.step import Step, Work
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask, map_utterances
from lmsenh.measures import scores
from lmsenh.measures.alignment import DELAY, INVERTED, REACH, Shift, aligned
from lmsenh.measures.registry import ALL_MEASURES, MEASURES, default_measures, signal_measures
from lmsenh.runtime.extras import lacking

LENGTH_SLACK = RATE // 100  # samples: resampling and cutting round differently


class MeasureTask(UtteranceTask):
    """The settings are the measures' names. An utterance's `extra` names its `reference` if a measure needs one, and
    its `original` if it must be aligned.
    """

    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, float | None]:
        measures, audio = signal_measures(self.settings), _read(utterance.source)
        values = scores({name: one for name, one in measures.items() if one.rate}, audio, audio)
        if not extra:
            return values
        sources = {name: Source(*fields) for name, (fields, _) in extra.items()}
        signals = {source: _read(source) for source in set(sources.values())}
        reference, present, shift = signals[sources["reference"]], slice(None), Shift()
        if abs(len(reference) - len(audio)) > (REACH * RATE if "original" in sources else LENGTH_SLACK):
            raise InputError(
                f"{utterance.source.location} lasts {len(audio) / RATE:.2f} s, but its reference "
                f"{sources['reference'].location} lasts {len(reference) / RATE:.2f} s"
            )
        if "original" in sources:
            audio, present, shift = aligned(reference, audio, signals[sources["original"]])
        paired = {name: one for name, one in measures.items() if one.score}
        values |= scores(paired, reference[: len(audio)], audio[: len(reference)], present)
        undone = {DELAY: 1000 * shift.delay / RATE, INVERTED: float(shift.is_inverted)} if shift else {}
        return {name: values[name] for name in measures} | undone


def _read(source: Source) -> np.ndarray:
    """One channel, by the same downmix that methods get, so that the unprocessed input is measured fairly."""
    return one_channel(read_audio(source, RATE)[0]).astype(np.float64)


def _external_input(data: Path) -> Path | None:
    """The input of the external program that made this data directory or one of its ancestors, if there was one."""
    record = read_record(data, data)
    if "method" in (settings := record["settings"] if "paths" in record else {}):  # format 1 has no paths
        return _external_input(Path(record["paths"][0]))
    return Path(record["paths"][0]) if "command" in settings or "finished" in settings else None


def _extras(work: Work, path: Path, data: DataDir, align: bool) -> dict[str, Any]:
    """Each utterance's reference, and the `original` to align it with.

    lmsenh's methods keep the timing, and need no alignment. Audio of unknown origin is aligned with its reference.
    """
    if "spk1.scp" not in data.tables:
        raise InputError(f"{path}: has no spk1.scp, the list of clean references")
    roles: dict[str, Callable[[str], Source]] = {"reference": partial(data.source, table="spk1.scp")}
    if align and (given := _external_input(path)):
        roles["original"] = read_data(given).source
    elif align and not read_record(path, path):
        roles["original"] = roles["reference"]
    sources = {one.key: {role: source(one.key) for role, source in roles.items()} for one in data.utterances}
    return {
        key: {role: [astuple(one), work.identity(one)] for role, one in own.items()} for key, own in sources.items()
    }


def measure(data: Path, table: Path, names: Sequence[str] = (), align: bool = True) -> Step:
    """Without `names`, use the intrusive measures if there are references, and the non-intrusive ones otherwise."""
    if table.suffix != ".csv":
        raise InputError(f"{table}: name a file that ends in .csv")
    signal_measures(names)

    def make(work: Work) -> None:
        mixed = read_data(data)
        measures, extras = signal_measures(names or default_measures("spk1.scp" in mixed.tables)), {}
        if missing := next(filter(None, (lacking(one.title, *one.needs) for one in measures.values())), None):
            raise InputError(missing)
        if any(one.score for one in measures.values()):
            extras = _extras(work, data, mixed, align)
        entries = {name: ALL_MEASURES[name] for name in measures}
        results = map_utterances(work, MeasureTask, entries, mixed.utterances, "measure", extras)
        rows = [(key, name, value) for key, values in results.items() for name, value in values.items()]
        write_text(work.output(table.name), csv_text(["key", "measure", "value"], rows, digits=5))
        if count := sum(DELAY in values for values in results.values()):
            logging.getLogger("lmsenh").warning(f"{data}: {count} late, early or inverted utterance(s) were aligned")

    modules = [ALL_MEASURES[name].partition(":")[0] for name in names or ALL_MEASURES]
    settings = {"measures": {name: ALL_MEASURES[name] for name in names or MEASURES}, "align": align}
    return Step(table, "measures", settings, [data], make, modules, is_file=True)
