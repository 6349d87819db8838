"""The LMS paper's tables and figures, for Aurora 4's groups of conditions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from lmsenh.measures import Measure
from lmsenh.protocols.conditions import Condition
from lmsenh.report import plots
from lmsenh.report.estimates import Figures
from lmsenh.report.layouts import printed
from lmsenh.report.layouts.plain import PAPER_NOTE, Layout
from lmsenh.report.results import RECOGNITION, Pool, Score
from lmsenh.report.table import Cell, Table, figure, frame, mark_best, number

ITERATION = re.compile(r"(?P<family>.+)-it(?P<count>[0-9]+)")  # a system that stops after so many iterations
QUALITY = {"pesq_nb": 4, "seg_snr": 5}  # the paper's signal measures, and the numbers of their tables
_GROUPS = {"A": "is clean", "B": "has noise", "C": "has a channel", "D": "has both"}
_PESQ_SCALES = (
    "The paper does not say whether its PESQ is the raw score of P.862 or MOS-LQO (P.862.1), so its figures stand "
    "apart. Ours are MOS-LQO, except in the table of raw scores, for which each utterance's score is mapped back. "
    "A raw 2.3 is 1.9 as MOS-LQO."
)


class RawPesq(Figures):
    """Narrow-band PESQ on P.862's own scale, by the inverse of P.862.1's mapping."""

    @property
    def measure(self) -> Measure:
        return replace(super().measure, title="Raw P.862 score")

    def score(self, system: str) -> Score | None:
        if not (mapped := super().score(system)):
            return None
        raw = (4.6607 - np.log(4 / (mapped.parts - 0.999) - 1)) / 1.4945
        return replace(mapped, parts=np.maximum(raw, -0.5))  # the bottom of the scale


def _shape(table: int) -> str:
    return f" (as in the LMS paper's Table {table})"


def _printed_pesq() -> Table:
    noises = [name for name in printed.LMS_PESQ["LMS"] if not name.endswith("_ch")]
    rows = {
        (f"{system} (paper)", channel): [Cell(row[noise + suffix]) for noise in noises]
        for system, row in printed.LMS_PESQ.items()
        for channel, suffix in (("No", ""), ("Yes", "_ch"))
    }
    title = "PESQ as the LMS paper's Table 4 prints it, on a scale that it does not name"
    return Table(title, frame(["System", "Channel"], noises, rows), [_PESQ_SCALES])


class LmsPaper(Layout):
    printed = printed.LMS
    tracks_noise = True

    @staticmethod
    def can_show(condition: Condition) -> bool:
        return condition.group in _GROUPS

    @property
    def legend(self) -> str:
        groups = ", ".join(f"{name} {_GROUPS[name]}" for name in self.pools())
        phase = " Where a channel shifts the phase, SI-SDR and segmental SNR say little."
        return f"Groups: {groups}.{phase * bool(self.group('CD') and self.signal)}"

    def group(self, letters: str) -> list[Condition]:
        return [condition for condition in self.results.conditions if condition.group in letters]

    def pools(self) -> Mapping[str, Pool]:
        return dict(sorted(self.results.groups.items()))

    def recognition_tables(self) -> list[Table]:
        tables = []
        for figures in (Figures.shown(self.results, name) for name in self.results.present(*RECOGNITION)):
            if figures.name == "wer":
                tables += [self.by_pools(figures, _shape(3)), self.by_noise(figures, 2), self.without_channel(figures)]
            else:
                tables.append(self.by_pools(figures))
        if not (rates := self.by_iteration()).empty:
            wer = Figures.shown(self.results, "wer")
            cells = rates.rename(columns=str).map(lambda value: Cell(number(value, wer.measure.digits)))
            title = f"Word error rate (%) by the number of iterations, {wer.set_name} set"
            tables.append(Table(title, cells))
        return tables

    def signal_tables(self) -> list[Table]:
        tables = super().signal_tables()
        for figures in (one for one in self.signal if one.name in QUALITY):
            tables.append(self.by_noise(figures, QUALITY[figures.name]))
            if figures.name == "pesq_nb" and self.results.recipe.paper:
                tables += [self.by_noise(RawPesq(self.results, figures.name, figures.set_name), 4), _printed_pesq()]
        return tables

    def plots(self) -> Iterator[plots.Plot]:
        if quality := [figures for figures in self.signal if figures.name in QUALITY]:
            caption = "Quality by method, as in the LMS paper's Figures 4 and 5. Higher is better."
            yield plots.bars(quality, self.pools(), "Group", caption)
        if not (rates := self.by_iteration()).empty:
            yield plots.iterations(rates, "Word error rate against iteration, as in the LMS paper's Figure 3.")

    def examples(self, present: Pool) -> Pool:
        """The first has noise alone: the restaurant if there is one, as in the paper's Figure 2."""
        noise, channel, both = ([condition for condition in present if condition.group == group] for group in "BCD")
        noise.sort(key=lambda condition: condition.noise != "restaurant")
        return [*noise[:1], *channel[:1], *both[-1:]] or present[:1]

    def hardest(self) -> tuple[Pool, str]:
        return (self.group("D"), "group D") if self.group("D") else super().hardest()

    def by_noise(self, figures: Figures, table: int) -> Table:
        """Tables 2, 4 and 5: a column for each noise, and for each system a row without and a row with a channel."""
        noises = sorted({condition.noise for condition in self.group("BD")})
        halves = {
            channel: [self.group(clean), *([c for c in self.group(noisy) if c.noise == noise] for noise in noises)]
            for channel, clean, noisy in (("No", "A", "B"), ("Yes", "C", "D"))
            if self.group(clean + noisy)
        }
        rows = {
            (system, channel): [figure(figures.mean(system, pool), figures.measure) for pool in pools]
            for system in figures.systems
            for channel, pools in halves.items()
        }
        theirs = self.paper_figures(figures, *(condition.name for condition in self.results.conditions))
        for label, row in theirs.items():
            rows |= {(label, channel): [Cell(row[p[0].name]) for p in pools] for channel, pools in halves.items()}
        title = f"{figures.measure.title}, by noise, {figures.set_name} set{_shape(table)}"
        cells = frame(["System", "Channel"], ["clean", *noises], rows)
        marked = pd.concat(mark_best(half) for _, half in cells.groupby(level="Channel")).loc[cells.index]
        return Table(title, marked, [PAPER_NOTE] * bool(theirs))

    def without_channel(self, wer: Figures) -> Table:
        """Table 6: the systems side by side on groups A and B."""
        theirs = self.paper_figures(wer, "A", "B")
        columns = {
            system: [figure(wer.mean(system, self.group(g)), wer.measure) for g in "AB"] for system in wer.systems
        }
        columns |= {label: [Cell(row["A"]), Cell(row["B"])] for label, row in theirs.items()}
        cells = pd.DataFrame(columns, pd.Index(["Clean", "With noise"], name="Input"))
        title = f"Word error rate (%) without a channel, {wer.set_name} set{_shape(6)}"
        return Table(title, mark_best(cells.T).T, [PAPER_NOTE] * bool(theirs))

    def by_iteration(self) -> pd.DataFrame:
        """The word error rates of the paper's Figure 3, from the systems named like lms-it2."""
        wer = Figures.shown(self.results, "wer")
        rows = [
            (match["family"], " and ".join(pair), int(match["count"]), wer.value(match[0], self.group(pair)))
            for match in filter(None, map(ITERATION.fullmatch, wer.systems))
            for pair in filter(self.group, ("AB", "CD"))
        ]
        rates = pd.DataFrame(rows, columns=["System", "Groups", "count", "wer"])
        return rates.pivot_table("wer", ["System", "Groups"], "count")
