"""What stage 0 could not use of a user's copy of a corpus. It decides that once, so all systems get the same sets."""

from collections import Counter, defaultdict
from enum import Enum
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.csv_tables import csv_text

MAX_LEFT_OUT = 0.05  # of a set, without --partial true
LIST = "omissions.tsv"


class Omission(Enum):
    TEXT = "are left out, for want of a transcript"
    AUDIO = "are left out, as their audio is missing or damaged"
    MEASURES = "have no signal measures, as their reference is missing, damaged or of quite another length"
    MARGIN = "are measured against a reference that was cut or padded a little to their length"


class Omissions:
    def __init__(self) -> None:
        self._causes: dict[tuple[str, Omission], dict[str, str]] = defaultdict(dict)  # by set and kind, then by key

    def add(self, set_name: str, key: str, kind: Omission, cause: object) -> None:
        self._causes[set_name, kind][key] = " ".join(str(cause).split())

    def refuse_empty(self, set_name: str, part: str, kept: int) -> None:
        if not kept:
            raise InputError("\n  ".join([f"nothing of {part} can be used.", *self._lines(set_name)]))

    def refuse_many(self, kept: dict[str, int]) -> None:
        """`kept` has the utterances that remain of each set. Many losses mean a missing disc or a wrong folder."""
        lost: Counter[str] = Counter()
        for (set_name, kind), causes in self._causes.items():
            lost[set_name] += len(causes) * (kind in (Omission.TEXT, Omission.AUDIO))
        for set_name, count in lost.items():
            if count > max(1, MAX_LEFT_OUT * (count + kept[set_name])):
                raise InputError(
                    "\n  ".join([f"over {MAX_LEFT_OUT:.0%} of the {set_name} set is lost.", *self._lines(set_name)])
                    + "\nTo go on with the rest, add --partial true."
                )

    def tell(self, data: Path) -> None:
        """Report the omissions on the terminal, in full in LIST, and for dev and test in the report, without paths."""
        rows = []
        warnings = []
        for (set_name, kind), causes in self._causes.items():
            rows += [(set_name, key, kind.name.lower(), cause) for key, cause in sorted(causes.items())]
            if set_name in ("dev", "test"):
                warnings.append(f"{self._summary(set_name, kind)} This holds for every system; data/{LIST} lists them.")
        write_text(data / LIST, csv_text(("set", "utterance", "omission", "cause"), rows, separator="\t"))
        write_text(data / "warnings.txt", "".join(f"{warning}\n" for warning in warnings))
        if self._causes:
            print(*self._lines(), f"{data / LIST} lists them all.", sep="\n")

    def _summary(self, set_name: str, kind: Omission) -> str:
        causes = self._causes[set_name, kind]
        return f"{len(causes)} utterance(s) of the {set_name} set, such as {min(causes)}, {kind.value}."

    def _lines(self, only: str | None = None) -> list[str]:
        return [
            f"{self._summary(set_name, kind)} ({causes[min(causes)]})"
            for (set_name, kind), causes in self._causes.items()
            if only in (None, set_name)
        ]
