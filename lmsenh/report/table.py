"""A table that knows nothing of its medium, and its forms as Markdown and as plain text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lmsenh.report.estimates import Estimate

ABSENT = "-"


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # an interval, or a count of unscored utterances
    value: float | None = None  # None unless it is a measured figure
    best: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    labels: int = 1  # the columns on the left that hold words
    answers: Sequence[str] = ()  # to a title that is a question


def number(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}" if math.isfinite(value) else ABSENT


def figure(estimate: Estimate | None, digits: int, interval: bool = False) -> Cell:
    if estimate is None:
        return Cell(ABSENT)
    known = math.isfinite(estimate.value)
    asides = []
    if interval and known:
        low, high = estimate.interval()
        asides.append(f"[{number(low, digits)}, {number(high, digits)}]")
    if estimate.unscored:
        asides.append(f"({estimate.unscored} unscored)")
    return Cell(number(estimate.value, digits), " ".join(asides), round(estimate.value, digits) if known else None)


def mark_best(cells: Sequence[Cell], higher_is_better: bool) -> list[Cell]:
    """Mark the best of the cells that compete, unless all are equal."""
    values = {cell.value for cell in cells if cell.value is not None}
    if len(values) < 2:
        return list(cells)
    best = max(values) if higher_is_better else min(values)
    return [replace(cell, best=cell.value == best) for cell in cells]


def escape(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    escaped = re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)])(?= )", r"\1\\\2", escaped)


def markdown(table: Table) -> str:
    def show(cell: Cell) -> str:
        return f"{f'**{cell.text}**' if cell.best else escape(cell.text)} {cell.aside}".rstrip()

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
