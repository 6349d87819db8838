"""What RESULTS.md and the page both say, and results.csv."""

import csv
import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lmsenh.report import aurora, chime, table
from lmsenh.report.estimates import Estimate, lookup, removed
from lmsenh.report.measures import AUDIO, RECOGNITION
from lmsenh.report.results import SETS, UNPROCESSED, Results, sentences
from lmsenh.report.tables import AVERAGE, overview

COLUMNS = ("method", "set", "condition", "measure", "value", "low", "high", "utterances", "unscored", "recogniser")
SYNTHETIC = "The data are synthetic: these figures show that the recipe runs, not how the methods do on real speech."
_READING = (
    "Brackets hold 95% bootstrap intervals over sentences, and bold marks the best figure measured. "
    "Unscored utterances have a reference that is silent or too short, and are left out of the mean."
)


@dataclass(frozen=True)
class Document:
    title: str
    command: str
    warnings: list[str]
    notes: list[str]
    sections: dict[str, list[table.Table]]


def compose(results: Results, recipe: Mapping[str, Any]) -> Document:
    """`recipe` is the content of data/recipe.json."""
    protocol = aurora if results.protocol == "aurora" else chime
    keys = results.data(UNPROCESSED, results.shown_set).tables["utt2condition"]
    summary = overview(results)
    if summary:
        summary[-1] = replace(summary[-1], notes=[*summary[-1].notes, protocol.LEGEND, _READING])
    sections = {
        "Summary": summary,
        "Findings": chime.findings(results) if protocol is chime else [],
        "Recognition": protocol.recognition_tables(results),
        "Signal measures": protocol.signal_tables(results),
    }
    size = (
        f"The {results.shown_set} set has {len(keys)} utterances: "
        f"{len(set(sentences(keys)))} sentence(s) in {len(results.conditions)} conditions."
    )
    return Document(
        f"Results of {recipe['name']}",
        recipe["command"],
        [SYNTHETIC] * recipe["synthetic"] + results.left_out,
        [*recipe["notes"], size],
        {heading: tables for heading, tables in sections.items() if tables},
    )


def markdown(document: Document) -> str:
    """The command comes first, as an indented block, which nothing in it can end."""
    blocks = [
        "\n".join(f"    {line}" for line in document.command.splitlines()),
        f"# {table.escape(document.title)}",
        *(f"**{table.escape(warning)}**" for warning in document.warnings),
        *map(table.escape, document.notes),
    ]
    for heading, tables in document.sections.items():
        blocks += [f"## {heading}", *map(table.markdown, tables)]
    return "\n\n".join(blocks) + "\n"


def _figures(results: Results, system: str, set_name: str, name: str) -> Iterator[tuple[str, str, Estimate | None]]:
    """A score's condition, measure and figure for each line of results.csv."""
    single = {condition.name: [condition] for condition in results.conditions}
    for label, pool in (single | aurora.groups(results) | {AVERAGE: results.conditions}).items():
        yield label, name, lookup(results, system, set_name, name, pool)
        if name.removesuffix(AUDIO) in RECOGNITION and any(condition.group != "A" for condition in pool):
            yield label, f"{name}_errors_removed", removed(results, system, set_name, name, pool)


def _text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def results_csv(results: Results) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(COLUMNS)
    for (system, set_name, name), score in sorted(
        results.scores.items(), key=lambda item: (results.systems.index(item[0][0]), SETS.index(item[0][1]))
    ):
        for condition, measure, estimate in _figures(results, system, set_name, name):
            if estimate:
                values = (f"{n:z.4f}" if math.isfinite(n) else "" for n in (estimate.value, *estimate.interval()))
                counts = estimate.utterances, estimate.unscored
                writer.writerow(
                    [_text(system), set_name, _text(condition), measure, *values, *counts, score.recogniser]
                )
    return stream.getvalue()
