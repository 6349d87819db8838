"""What a protocol does to clean speech, under the name that it has in keys and tables."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lmsenh.errors import InputError

CLEAN = "clean"
AVERAGE = "average"


@dataclass(frozen=True)
class Condition:
    name: str
    group: str = ""  # the report pools the conditions of a group
    noise: str = ""
    channel: bool = False
    snr: str = ""  # in dB: a number, or a range such as 5..15

    @property
    def has_one_snr(self) -> bool:
        return bool(re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?", self.snr))


def snr_range(snrs: Sequence[float]) -> str:
    return f"{min(snrs):g}..{max(snrs):g}"


def snr_name(snr: float) -> str:
    """An SNR's name, as CHiME-1 names its folders: m6dB, 0dB."""
    return f"{snr:g}dB".replace("-", "m")


def check_names(conditions: Sequence[Condition]) -> None:
    """The tables list conditions, groups and their average side by side, and keys end in a condition's name."""
    names = [*(one.name for one in conditions), *{one.group for one in conditions if one.group}, AVERAGE]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"the name '{name}' would stand for two things in the tables: rename that noise")
        if name.split() != [name]:
            raise InputError(f"the name of a condition or group must be one word, not '{name}'")
