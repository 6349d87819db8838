"""data/conditions.tsv, the table of a recipe's conditions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.csv_tables import csv_rows, csv_text
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.protocols.conditions import Condition, check_names

ALL = "all"  # the one condition of a set that has no utt2condition
COLUMNS = ("condition", "group", "noise", "channel", "snr")


def write_conditions(path: Path, conditions: Sequence[Condition]) -> None:
    write_text(path, csv_text(COLUMNS, map(astuple, conditions), separator="\t"))


def conditions_of(path: Path, names: Iterable[str]) -> list[Condition]:
    """The conditions in the table. Without a table they are `names`, in natural order."""
    if path.exists():
        return read_conditions(path)
    ordered = sorted(set(names), key=lambda name: [part.zfill(20) for part in re.split("([0-9]+)", name)])
    check_names(conditions := [Condition(name) for name in ordered])
    return conditions


def read_conditions(path: Path) -> list[Condition]:
    """Read the table of conditions. Only the column `condition` is required."""
    rows = csv_rows((line for _, line in read_lines(path)), "\t")
    fields = [[(row.get(column) or "").strip() for column in COLUMNS] for row in rows]
    if not fields or not all(name for name, *_ in fields):
        raise InputError(
            f"{path}: expected a header of {', '.join(COLUMNS)} between tabs, and a line a condition. Without this "
            "file, the conditions are those of utt2condition"
        )
    conditions = [
        Condition(name, group, noise, channel.lower() == "true", snr) for name, group, noise, channel, snr in fields
    ]
    check_names(conditions)
    return conditions
