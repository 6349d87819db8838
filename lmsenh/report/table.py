"""A table that is independent of its output format, and its rendering as Markdown and as plain text."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lmsenh.measures import Measure
from lmsenh.report.estimates import Estimate

ABSENT = "-"


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # an interval, or a count of unscored utterances
    merit: float | None = None  # higher is better; None unless it is a measured figure
    bold: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    cells: pd.DataFrame  # its index holds the words on the left
    notes: Sequence[str] = ()
    answers: Sequence[str] = ()  # to a title that is a question

    @property
    def labels(self) -> int:
        return self.cells.index.nlevels

    @property
    def header(self) -> list[str]:
        return [*self.cells.index.names, *self.cells.columns]

    @property
    def rows(self) -> list[list[Cell]]:
        labels = self.cells.index.to_frame().to_numpy()
        return [[*map(Cell, words), *cells] for words, cells in zip(labels, self.cells.to_numpy(), strict=True)]


def frame(labels: Sequence[str], headings: Sequence[str], rows: Mapping[Any, list[Cell]]) -> pd.DataFrame:
    """`rows` has each row's cells under a tuple of words, one for each of `labels`."""
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows), names=labels), list(headings))


def number(value: float, digits: int, sign: str = "") -> str:
    return f"{value:{sign}z.{digits}f}" if math.isfinite(value) else ABSENT


def figure(estimate: Estimate | None, measure: Measure, interval: bool = False, sign: str = "") -> Cell:
    if estimate is None:
        return Cell(ABSENT)
    known, digits, asides = math.isfinite(estimate.value), measure.digits, []
    if interval and known:
        low, high = estimate.interval()
        asides.append(f"[{number(low, digits)}, {number(high, digits)}]")
    if estimate.unscored:
        asides.append(f"({estimate.unscored} unscored)")
    merit = round(estimate.value if measure.higher_is_better else -estimate.value, digits) if known else None
    return Cell(number(estimate.value, digits, sign), " ".join(asides), merit)


def mark_best(cells: pd.DataFrame) -> pd.DataFrame:
    """The best of each column in bold, unless all are equal."""

    def marked(column: pd.Series) -> pd.Series:
        merits = {cell.merit for cell in column} - {None}
        return column.map(lambda cell: replace(cell, bold=len(merits) > 1 and cell.merit == max(merits)))

    return cells.apply(marked)


def escape(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    escaped = re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)])(?= )", r"\1\\\2", escaped)


def markdown(table: Table) -> str:
    def show(cell: Cell) -> str:
        return f"{f'**{cell.text}**' if cell.bold else escape(cell.text)} {cell.aside}".rstrip()

    rule = ["---" if column < table.labels else "---:" for column in range(len(table.header))]
    lines = [list(map(escape, table.header)), rule, *(list(map(show, row)) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"### {escape(table.title)}", *map(escape, table.answers), grid, *map(escape, table.notes)])


def plain(table: Table) -> str:
    lines = [table.header, *([f"{cell.text} {cell.aside}".rstrip() for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = (
        "  ".join(text.ljust(widths[n]) if n < table.labels else text.rjust(widths[n]) for n, text in enumerate(line))
        for line in lines
    )
    return "\n".join([table.title, *aligned, *table.notes])
