"""The layout for any protocol: every measure by condition. The papers' layouts build on it."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from lmsenh.protocols.conditions import AVERAGE, Condition
from lmsenh.report import plots
from lmsenh.report.estimates import Figures
from lmsenh.report.overview import main_figures, summarised
from lmsenh.report.recognition import removed_share
from lmsenh.report.results import AUDIO, RECOGNITION, Pool, Results
from lmsenh.report.table import ABSENT, Cell, Table, figure, frame, mark_best

PAPER_NOTE = "Figures marked (paper) are as the paper prints them, from its own recogniser and measures."
Printed = Mapping[str, Mapping[str, str]]  # the paper's name of a system -> condition, group or "average" -> figure


class Layout:
    printed: ClassVar[Mapping[str, Printed]] = {}  # by measure
    tracks_noise = False  # whether the first example is its reference plus noise

    def __init__(self, results: Results) -> None:
        self.results = results
        self.recognition = [figures for figures in summarised(results) if figures.name in RECOGNITION]
        self.signal = [figures for figures in summarised(results) if figures.name not in RECOGNITION]

    @staticmethod
    def can_show(condition: Condition) -> bool:
        return True

    @property
    def legend(self) -> str:
        """Explains the names in its tables."""
        return ""

    def pools(self) -> Mapping[str, Pool]:
        """The columns of a measure's table, by heading. One condition has none, as it is the average."""
        conditions = self.results.conditions
        return {condition.name: [condition] for condition in conditions if len(conditions) > 1}

    def findings(self) -> list[Table]:
        return []

    def recognition_tables(self) -> list[Table]:
        return list(map(self.by_pools, self.recognition))

    def signal_tables(self) -> list[Table]:
        return list(map(self.by_pools, self.signal)) if self.pools() else []

    def plots(self) -> Iterator[plots.Plot]:
        if self.pools() and (figures := main_figures(self.results)):
            yield plots.bars([figures], self.pools(), "Condition", "The main result in each condition.")

    def examples(self, present: Pool) -> Pool:
        """Up to three conditions to listen to."""
        return [present[0], present[len(present) // 2], present[-1]]

    def hardest(self) -> tuple[Pool, str]:
        """The conditions in which LMS's matches are counted, and their name."""
        return self.results.conditions, self.results.extent

    def paper_figures(self, figures: Figures, *needed: str) -> Printed:
        """The paper's systems that have a figure for each of `needed`, if this recipe runs on the paper's corpus."""
        printed = self.printed.get(figures.name, {}) if self.results.recipe.paper else {}
        return {f"{name} (paper)": row for name, row in printed.items() if row.keys() >= set(needed)}

    def by_pools(self, figures: Figures, shape: str = "") -> Table:
        """A row for each system, and a column for each pool and the average. `shape` names the paper's like table."""
        pools, measure, share = self.pools(), figures.measure, removed_share(self.results)
        is_recognition, rows = figures.name in RECOGNITION, {}
        variants = {"": figures, ", from audio": Figures(self.results, figures.name + AUDIO, figures.set_name)}
        for system in figures.systems:
            for suffix, own in variants.items():
                if own.score(system) and own.plain == figures:
                    rows[system + suffix,] = [
                        *(figure(own.mean(system, pool), measure) for pool in pools.values()),
                        figure(own.mean(system), measure, interval=True),
                        *([figure(own.removed(system), share, interval=True)] if is_recognition else []),
                    ]
        printed = self.paper_figures(figures, *pools, AVERAGE)
        for label, row in printed.items():
            removed = [_printed_share(row, next(iter(printed.values())))] if is_recognition else []
            rows[label,] = list(map(Cell, [*(row[heading] for heading in [*pools, AVERAGE]), *removed]))
        cells = frame(["System"], [*pools, "Average", *([share.heading] if is_recognition else [])], rows)
        return Table(figures.title + shape, mark_best(cells), [PAPER_NOTE] * bool(printed))


def _printed_share(row: Mapping[str, str], unprocessed: Mapping[str, str]) -> str:
    """The share of errors removed, from the paper's averages: of a word error rate above clean, or of an accuracy."""
    before, best = float(unprocessed[AVERAGE]), float(unprocessed.get("clean", 100))
    return ABSENT if row is unprocessed else f"{100 * (before - float(row[AVERAGE])) / (before - best):.0f}"
