"""data/conditions.tsv, the table of a recipe's conditions."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.tables import read_lines
from lmsenh.protocols.conditions import Condition, check_names

COLUMNS = ("condition", "group", "noise", "channel", "snr")


def write_conditions(path: Path, conditions: Sequence[Condition]) -> None:
    table = io.StringIO()
    csv.writer(table, delimiter="\t", lineterminator="\n").writerows([COLUMNS, *map(astuple, conditions)])
    write_text(path, table.getvalue())


def read_conditions(path: Path) -> list[Condition]:
    """Only the column `condition` is required."""
    rows = csv.DictReader((line for _, line in read_lines(path)), delimiter="\t")
    fields = [[(row.get(column) or "").strip() for column in COLUMNS] for row in rows]
    if not fields or not all(name for name, *_ in fields):
        raise InputError(f"{path}: expected the columns {', '.join(COLUMNS)} between tabs, and a line a condition")
    conditions = [
        Condition(name, group, noise, channel.lower() == "true", snr) for name, group, noise, channel, snr in fields
    ]
    check_names(conditions)
    return conditions
