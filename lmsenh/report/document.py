"""The content that RESULTS.md, results.tex and index.html share."""

from dataclasses import dataclass, replace

from lmsenh.report import overview, plots, table, verdict
from lmsenh.report.estimates import explain_average
from lmsenh.report.layouts.plain import Layout
from lmsenh.report.recipe import code_version

PICTURE = "RESULTS.svg"
SYNTHETIC = "The data are synthetic: these figures show that the recipe runs, not how the methods do on real speech."
_READING = "Bold marks the best figure measured, and brackets hold 95% bootstrap intervals over sentences."
_UNSCORED = "Unscored utterances have a reference that is silent or too short, and are left out of the mean."
_ADDED = "Added errors removed is (unprocessed - system) / (unprocessed - unprocessed on clean speech)."
_REMOVED = "Errors removed is the share of the unprocessed input's errors that are gone."
_PAIRED = (
    "Each figure is the system's mean minus the baseline's, on the same utterances. "
    "Here, bold marks a difference whose interval excludes zero, and the arrows point the better way."
)


@dataclass(frozen=True)
class Document:
    title: str
    command: str
    warnings: list[str]
    verdicts: list[str]
    picture: plots.Plot | None  # of the main result
    notes: list[str]
    sections: dict[str, list[table.Table]]


def _with_notes(tables: list[table.Table], *notes: str) -> list[table.Table]:
    """The notes stand once, under the last table."""
    return [*tables[:-1], *(replace(last, notes=[*last.notes, *notes]) for last in tables[-1:])]


def _without_repeated_notes(sections: dict[str, list[table.Table]]) -> dict[str, list[table.Table]]:
    """Keep each note only under the first table that has it, and drop sections without tables."""
    said = {""}

    def with_new_notes(one: table.Table) -> table.Table:
        notes = [note for note in one.notes if note not in said]
        said.update(notes)
        return replace(one, notes=notes)

    return {heading: list(map(with_new_notes, tables)) for heading, tables in sections.items() if tables}


def compose(layout: Layout) -> Document:
    results, recipe = layout.results, layout.results.recipe
    sets, main, utterances = (
        overview.by_set(results),
        overview.main_figures(results),
        results.utterances[results.shown_set],
    )
    share = [_ADDED if results.clean else _REMOVED] if layout.recognition else []
    has_unscored = any(mean.unscored for own in sets for one in own for s in one.systems if (mean := one.mean(s)))
    legend = " ".join(filter(None, [layout.legend, explain_average(results), *share]))
    averages = _with_notes(list(map(overview.averages, sets)), legend, _READING, _UNSCORED * has_unscored)
    sections = {
        "Summary": averages + _with_notes([one for shown in sets for one in overview.differences(shown)], _PAIRED),
        "Findings": layout.findings(),
        "Recognition": layout.recognition_tables() + verdict.tunings(results),
        "Signal measures": layout.signal_tables(),
    }
    size = f"The {results.shown_set} set has {len(utterances)} utterance(s)"
    if len(results.conditions) > 1:
        size += f": {utterances['sentence'].nunique()} sentence(s) in {len(results.conditions)} conditions"
    return Document(
        f"Results of {recipe.name}",
        recipe.command,
        [SYNTHETIC] * recipe.synthetic + overview.warnings(results),
        verdict.verdicts(overview.summarised(results)),
        plots.main_result(main) if main else None,
        [*recipe.notes, f"{size}.", f"Code: lmsenh, {code_version()}."],
        _without_repeated_notes(sections),
    )


def markdown(document: Document) -> str:
    """The command comes first, as an indented block, which nothing in it can end."""
    blocks = [
        "\n".join(f"    {line}" for line in document.command.splitlines()),
        f"# {table.escape(document.title)}",
        *(f"**{table.escape(warning)}**" for warning in document.warnings),
        *map(table.escape, document.verdicts),
        f"![{table.escape(document.picture.caption)}]({PICTURE})" if document.picture else "",
        *map(table.escape, document.notes),
    ]
    for heading, tables in document.sections.items():
        blocks += [f"## {heading}", *map(table.markdown, tables)]
    return "\n\n".join(filter(None, blocks)) + "\n"
