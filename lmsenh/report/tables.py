"""The tables that both protocols use."""

from collections.abc import Iterable, Mapping

from lmsenh.report import paper
from lmsenh.report.estimates import Pool, lookup, removed
from lmsenh.report.measures import AUDIO, MEASURES, RECOGNITION
from lmsenh.report.results import Results
from lmsenh.report.table import ABSENT, Cell, Table, figure, mark_best

AVERAGE = "average"
PAPER_NOTE = "Figures marked (paper) are as the paper prints them, from its own recogniser and measures."


def paper_figures(results: Results, measure: str, *needed: str) -> dict[str, dict[str, str]]:
    """The paper's systems that have a figure for each of `needed`, if this recipe runs on the paper's corpus."""
    printed = paper.FIGURES[results.protocol].get(measure, {}) if results.paper else {}
    return {f"{name} (paper)": figures for name, figures in printed.items() if figures.keys() >= set(needed)}


def recogniser_notes(results: Results, set_name: str, measures: Iterable[str], systems: Iterable[str]) -> list[str]:
    """Name the recogniser behind each of the scores."""
    users: dict[str, list[str]] = {}
    wanted, fed = set(measures), {}
    for system in systems:
        for measure in RECOGNITION:
            if measure in wanted and (score := results.scores.get((system, set_name, measure))):
                users.setdefault(score.recogniser, []).append(system)
                if score.from_features:
                    fed[system] = True
    notes = [
        f"Recogniser{' for ' + ', '.join(dict.fromkeys(names)) if len(users) > 1 else ''}: {recogniser}"
        for recogniser, names in users.items()
    ]
    return notes + ([f"Decoded from the system's own features, not its audio: {', '.join(fed)}."] if fed else [])


def removed_heading(results: Results) -> str:
    return "Added errors removed %" if results.protocol == "aurora" else "Errors removed %"


def overview(results: Results) -> list[Table]:
    """Every system's average in every measure: one table, or two if only the dev set has references."""
    sets: dict[str, list[str]] = {}
    for name in filter(results.has, MEASURES):
        if not (name.startswith("wer") and results.has("keyword_accuracy")):
            sets.setdefault(results.set_for(name), []).append(name)
    return [_averages(results, set_name, measures) for set_name, measures in sets.items()]


def _averages(results: Results, set_name: str, measures: list[str]) -> Table:
    systems = [
        system for system in results.main_systems if any((system, set_name, m) in results.scores for m in measures)
    ]
    columns = {"System": [Cell(system) for system in systems]}
    for name in measures:
        measure = MEASURES[name]
        cells = [figure(lookup(results, s, set_name, name, results.conditions), measure.digits) for s in systems]
        columns[measure.heading] = mark_best(cells, measure.higher_is_better)
        if name == measures[0] and name in RECOGNITION:
            shares = [figure(removed(results, system, set_name, name, results.conditions), 0) for system in systems]
            columns[removed_heading(results)] = mark_best(shares, True)
    return Table(
        f"Mean over all conditions, {set_name} set",
        list(columns),
        list(zip(*columns.values(), strict=True)),
        recogniser_notes(results, set_name, measures, systems),
    )


def by_pools(results: Results, name: str, pools: Mapping[str, Pool], headings: Iterable[str], shape: str = "") -> Table:
    """One measure: a row for each system, and a column for each pool of conditions and for their average.

    `pools` has the names that the paper's figures go by, and `shape` names the paper's table of this layout.
    """
    measure, set_name = MEASURES[name], results.set_for(name)
    systems = results.systems_with(set_name, name)
    variants = [
        (system, variant)
        for system in systems
        for variant in (name, name + AUDIO)
        if (system, set_name, variant) in results.scores
    ]
    columns = [[Cell(system if variant == name else f"{system}, from audio") for system, variant in variants]]
    for pool in [*pools.values(), results.conditions]:
        estimates = [lookup(results, system, set_name, variant, pool) for system, variant in variants]
        cells = [figure(estimate, measure.digits, interval=pool is results.conditions) for estimate in estimates]
        columns.append(mark_best(cells, measure.higher_is_better))
    header = ["System", *headings, "Average"]
    printed = paper_figures(results, name, *pools, AVERAGE)
    paper_rows = [[label, *(figures[key] for key in [*pools, AVERAGE])] for label, figures in printed.items()]
    if name in RECOGNITION:
        header.append(removed_heading(results))
        shares = [removed(results, system, set_name, variant, results.conditions) for system, variant in variants]
        columns.append(mark_best([figure(share, 0, interval=True) for share in shares], True))
        for row, share in zip(paper_rows, _paper_shares(list(printed.values())), strict=True):
            row.append(share)
    return Table(
        f"{measure.title}, {set_name} set{shape}",
        header,
        [*zip(*columns, strict=True), *([Cell(text) for text in row] for row in paper_rows)],
        recogniser_notes(results, set_name, [name], systems) + ([PAPER_NOTE] if printed else []),
    )


def _paper_shares(rows: list[dict[str, str]]) -> list[str]:
    """The share of errors removed, from the paper's averages. Its first row is the unprocessed input."""
    if not rows:
        return []
    before, best = float(rows[0][AVERAGE]), float(rows[0].get("A", 100))
    return [ABSENT, *(f"{100 * (before - float(row[AVERAGE])) / (before - best):.0f}" for row in rows[1:])]
