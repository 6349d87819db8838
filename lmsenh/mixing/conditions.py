"""The conditions of the two protocols, and their table, data/conditions.tsv."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text

COLUMNS = ("condition", "group", "noise", "channel", "snr")
SUMMARIES = ("A", "B", "C", "D", "average")  # the tables list these beside the conditions


@dataclass(frozen=True)
class Condition:
    name: str
    group: str = ""  # Aurora 4's A (clean), B (noise), C (channel) or D (both)
    noise: str = ""
    channel: bool = False
    snr: str = ""  # in dB: a number, or a range such as 5..15


def aurora_conditions(noises: Sequence[str], snr: str = "5..15") -> list[Condition]:
    """Clean speech and each noise, without and with a channel: Aurora 4's 14 conditions for six noises."""
    conditions = [
        Condition("clean", "A"),
        *(Condition(noise, "B", noise, False, snr) for noise in noises),
        Condition("clean_ch", "C", "", True),
        *(Condition(f"{noise}_ch", "D", noise, True, snr) for noise in noises),
    ]
    [(name, count)] = Counter([*(condition.name for condition in conditions), *SUMMARIES]).most_common(1)
    if count > 1:
        raise InputError(f"the name '{name}' would stand for two things in the tables: rename that noise")
    return conditions


def chime_conditions(snrs: Sequence[float] = (-6, -3, 0, 3, 6, 9)) -> list[Condition]:
    """One condition an SNR, named as CHiME-1's folders are: m6dB, 0dB."""
    return [Condition(f"{snr:g}dB".replace("-", "m"), snr=f"{snr:g}") for snr in sorted(set(snrs))]


def write_conditions(path: Path, conditions: Sequence[Condition]) -> None:
    table = io.StringIO()
    csv.writer(table, delimiter="\t", lineterminator="\n").writerows([COLUMNS, *map(astuple, conditions)])
    write_text(path, table.getvalue())
