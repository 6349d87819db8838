"""The LMS paper's tables, for recipes with Aurora 4's protocol."""

from lmsenh.report.estimates import Pool, lookup
from lmsenh.report.measures import MEASURES, SIGNAL
from lmsenh.report.results import ITERATION, Results
from lmsenh.report.table import Cell, Table, figure, mark_best
from lmsenh.report.tables import PAPER_NOTE, by_pools, paper_figures, recogniser_notes

LEGEND = (
    "Groups: A is clean, B has noise, C a channel, and D both. An average is the mean over the conditions: "
    "(A + 6B + C + 6D) / 14 with six noises. Added errors removed is (unprocessed - system) / (unprocessed - "
    "unprocessed A), on the averages. Where a channel shifts the phase, SI-SDR and segmental SNR say little in C and D."
)


def _shape(table: int) -> str:
    return f" (as in the LMS paper's Table {table})"


def groups(results: Results) -> dict[str, Pool]:
    return {name: results.group(name) for name in "ABCD" if results.group(name)}


def by_noise(results: Results, name: str, table: int) -> Table:
    """Tables 2, 4 and 5: a column for each noise, and for each system a row without and a row with a channel."""
    measure, set_name = MEASURES[name], results.set_for(name)
    noises = sorted({condition.noise for condition in results.group("BD")})
    halves = {
        channel: [results.group(clean), *([c for c in results.group(noisy) if c.noise == noise] for noise in noises)]
        for channel, clean, noisy in (("No", "A", "B"), ("Yes", "C", "D"))
        if results.group(clean + noisy)
    }
    systems = results.systems_with(set_name, name)
    rows = [
        [
            Cell(system),
            Cell(channel),
            *(figure(lookup(results, system, set_name, name, p), measure.digits) for p in pools),
        ]
        for system in systems
        for channel, pools in halves.items()
    ]
    printed = paper_figures(results, name, *(condition.name for condition in results.conditions))
    rows += [
        [Cell(label), Cell(channel), *(Cell(figures[pool[0].name]) for pool in pools)]
        for label, figures in printed.items()
        for channel, pools in halves.items()
    ]
    return Table(
        f"{measure.title}, by noise, {set_name} set{_shape(table)}",
        ["System", "Channel", "clean", *noises],
        rows,
        recogniser_notes(results, set_name, [name], systems) + ([PAPER_NOTE] if printed else []),
        labels=2,
    )


def without_channel(results: Results) -> Table:
    """Table 6: the systems side by side on groups A and B."""
    set_name = results.set_for("wer")
    systems, printed = results.systems_with(set_name, "wer"), paper_figures(results, "wer", "A", "B")
    rows = []
    for label, group in (("Clean", "A"), ("With noise", "B")):
        cells = [figure(lookup(results, system, set_name, "wer", results.group(group)), 1) for system in systems]
        rows.append([Cell(label), *mark_best(cells, False), *(Cell(figures[group]) for figures in printed.values())])
    return Table(
        f"Word error rate (%) without a channel, {set_name} set{_shape(6)}",
        ["Input", *systems, *printed],
        rows,
        recogniser_notes(results, set_name, ["wer"], systems) + ([PAPER_NOTE] if printed else []),
    )


def by_iteration(results: Results) -> Table | None:
    """The figures behind the paper's Figure 3, from the systems named like lms-it2."""
    set_name = results.set_for("wer")
    found = [m for s in results.systems if (m := ITERATION.fullmatch(s)) and (s, set_name, "wer") in results.scores]
    if not found:
        return None
    counts = sorted({int(match["count"]) for match in found})
    rows = []
    for family in dict.fromkeys(match["family"] for match in found):
        for pair in filter(results.group, ("AB", "CD")):
            estimates = [lookup(results, f"{family}-it{n}", set_name, "wer", results.group(pair)) for n in counts]
            rows.append([Cell(family), Cell(" and ".join(pair)), *(figure(estimate, 1) for estimate in estimates)])
    return Table(
        f"Word error rate (%) by the number of iterations, {set_name} set",
        ["System", "Groups", *map(str, counts)],
        rows,
        recogniser_notes(results, set_name, ["wer"], [match[0] for match in found]),
        labels=2,
    )


def recognition_tables(results: Results) -> list[Table]:
    pools, tables = groups(results), []
    if results.has("wer"):
        tables += [by_pools(results, "wer", pools, pools, _shape(3)), by_noise(results, "wer", 2)]
        tables.append(without_channel(results))
    if results.has("wer_multi"):
        tables.append(by_pools(results, "wer_multi", pools, pools))
    return tables + ([table] if (table := by_iteration(results)) else [])


def signal_tables(results: Results) -> list[Table]:
    pools = groups(results)
    tables = [by_pools(results, name, pools, pools) for name in SIGNAL if results.has(name)]
    return tables + [by_noise(results, name, n) for name, n in (("pesq_nb", 4), ("seg_snr", 5)) if results.has(name)]
