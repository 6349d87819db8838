"""Measure each utterance of a data directory against its reference in spk1.scp. Behind steps/measure.sh."""

import argparse
import csv
import io
import sys
from dataclasses import astuple
from pathlib import Path
from typing import Any

from lmsenh.cli.options import add_job_arguments
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.audio import read_audio
from lmsenh.io.datadir import Utterance, read_data
from lmsenh.io.folder import PRIVATE
from lmsenh.io.source import Source
from lmsenh.jobs.older import map_utterances
from lmsenh.jobs.runner import Runner
from lmsenh.jobs.stamps import step
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask
from lmsenh.program import run_main

LENGTH_SLACK = RATE // 100  # samples: resampling and cutting round differently


class Measure(UtteranceTask):
    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, float | None]:
        from lmsenh.measures.signal import measure  # scipy takes a second to import

        sources = Source(*extra["source"]), utterance.source
        reference, audio = (read_audio(source, RATE)[0].mean(axis=1) for source in sources)
        if abs(len(reference) - len(audio)) > LENGTH_SLACK:
            raise InputError(
                f"{sources[1].location} lasts {len(audio) / RATE:.2f} s, but its reference "
                f"{sources[0].location} lasts {len(reference) / RATE:.2f} s"
            )
        return measure(reference[: len(audio)], audio[: len(reference)])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", type=Path)


def run(args: argparse.Namespace) -> int:
    data, records = read_data(args.data), args.table.with_suffix("")
    if "spk1.scp" not in data.tables:
        raise InputError(f"{args.data}: has no spk1.scp, the list of clean references")
    if args.table.suffix != ".csv" or (args.table.exists() and not (records / PRIVATE).exists()):
        raise InputError(f"{args.table}: name a new file that ends in .csv")
    with step(records, "measures", {}, [args.data], [args.table]) as is_needed:
        if not is_needed:
            print(f"{args.table} is up to date", file=sys.stderr)
            return 0
        args.table.unlink(missing_ok=True)
        references = {one.key: data.source(one.key, "spk1.scp") for one in data.utterances}
        extras = {key: {"source": astuple(one), "identity": one.identity()} for key, one in references.items()}
        with Runner(args.jobs, args.cmd) as runner:
            results = map_utterances(runner, Measure, None, data.utterances, records, "measure", extras)
        rows = [
            (key, name, "" if value is None else f"{value:.5f}")
            for key, values in results.items()
            for name, value in values.items()
        ]
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows([("key", "measure", "value"), *rows])
        write_text(args.table, table.getvalue())
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
