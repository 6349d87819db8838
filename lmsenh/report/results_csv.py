"""results.csv: every figure, in every condition and group."""

from collections.abc import Iterator
from typing import Any

from lmsenh.io.csv_tables import csv_text
from lmsenh.protocols.conditions import AVERAGE
from lmsenh.report.estimates import Estimate, Figures
from lmsenh.report.results import RECOGNITION, Results

COLUMNS = (
    *("method", "set", "condition", "measure", "value", "low", "high", "utterances", "unscored", "recogniser"),
    *("baseline", "difference", "difference_low", "difference_high", "aligned"),
)


def _fields(estimate: Estimate) -> list[Any]:
    return [estimate.value, *estimate.interval(), estimate.utterances, estimate.unscored]


def _rows(results: Results) -> Iterator[list[Any]]:
    pools = {one.name: [one] for one in results.conditions} | results.groups | {AVERAGE: results.conditions}
    for (system, set_name, name), score in results.scores.items():
        figures = Figures(results, name, set_name)
        for label, pool in pools.items():
            if mean := figures.mean(system, pool):
                difference = figures.difference(system, results.baseline, pool)
                paired = [results.baseline, difference.value, *difference.interval()] if difference else [None] * 4
                aligned = len(results.aligned(system, set_name, pool)) if figures.measure.score else None
                yield [system, set_name, label, name, *_fields(mean), score.recogniser, *paired, aligned]
            has_errors = figures.plain.name in RECOGNITION and not set(pool) <= set(results.clean)
            if has_errors and (share := figures.removed(system, pool)):
                yield [
                    system,
                    set_name,
                    label,
                    f"{name}_errors_removed",
                    *_fields(share),
                    score.recogniser,
                    *[None] * 5,
                ]


def results_csv(results: Results) -> str:
    return csv_text(COLUMNS, _rows(results))
