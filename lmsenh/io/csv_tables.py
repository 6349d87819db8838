"""CSV files that are safe to open in a spreadsheet: no cell is run as a formula."""

import csv
import math
import re
from collections.abc import Iterable, Sequence

# Text that already looks escaped is escaped too, so that every cell reads back unchanged. A number is no formula.
_FORMULA = r"(?![-+]?[0-9]+(?:\.[0-9]*)?\Z)'*(?:\s*[-+=@\uff0d\uff0b\uff1d\uff20]|[\t\r\n])"
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # also the separators of other locales


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 4, separator: str = ",") -> str:
    """Text that starts like a formula gets an apostrophe in front. None and floats that are not finite are empty.

    >>> csv_text(["key", "value"], [["=cmd()", -0.5]], digits=1)
    "key,value\\n'=cmd(),-0.5\\n"
    """

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:z.{digits}f}" if math.isfinite(value) else ""
        text = "" if value is None else str(value)
        text = "'" * bool(re.match(_FORMULA, text)) + text
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    return "".join(separator.join(map(cell, row)) + "\n" for row in (header, *rows))


def csv_rows(lines: Iterable[str], separator: str = ",") -> list[dict[str, str]]:
    """Each row by the names of the header, without the apostrophes that `csv_text` added."""
    guard, rows = re.compile(rf"\A'(?={_FORMULA})"), csv.reader(lines, delimiter=separator)
    header = next(rows, [])
    return [dict(zip(header, (guard.sub("", text) for text in row), strict=False)) for row in rows if row]
