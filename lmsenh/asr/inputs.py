"""A data directory as a recogniser's input, cut into batches that depend on the data alone."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.io.datadir import Utterance, read_data
from lmsenh.io.source import file_identity
from lmsenh.jobs.runner import Item, balance
from lmsenh.jobs.utterances import estimated_seconds

BATCH_SECONDS = 300
_FEWEST_BATCHES = 4  # so that a small set still runs in parallel
_FEATURE_TABLES = ("feats.scp", "deltas.scp")


class Speech:
    """`kind` is audio, feats, or auto for feats where the directory has them."""

    def __init__(self, path: Path, kind: str, transcribed: bool = True) -> None:
        self.path, self.data = path, read_data(path)
        tables = self.data.tables
        self.kind = ("feats" if "feats.scp" in tables else "audio") if kind == "auto" else kind
        for name, is_needed in [("text", transcribed), ("feats.scp", self.kind == "feats")]:
            if is_needed and name not in tables:
                raise InputError(f"{path}: has no `{name}` table")
        self.texts = {key: text.split() for key, text in sorted(tables.get("text", {}).items())}
        self.entries = {one.key: self._entry(one) for one in self.data.utterances}

    def watched(self) -> list[Path]:
        """The inputs of a step that reads this speech."""
        if self.kind == "audio":
            return [self.path]
        archives = {archive for entry in self.entries.values() for archive in _archives(entry)}
        return [self.path, *(self.path / name for name in _FEATURE_TABLES), *map(Path, sorted(archives))]

    def batches(self, group_of: Callable[[Utterance], str] = lambda _: "") -> list[Item]:
        """Items numbered from 1, whose values are {"number", "group", "entries"}. No batch mixes groups."""
        groups: dict[str, list[Utterance]] = {}
        for utterance in self.data.utterances:
            groups.setdefault(group_of(utterance), []).append(utterance)
        items: list[Item] = []
        for group, members in groups.items():
            seconds = [estimated_seconds(member.source) for member in members]
            count = max(math.ceil(sum(seconds) / BATCH_SECONDS), math.ceil(_FEWEST_BATCHES / len(groups)))
            for indices in balance(seconds, count):
                batch, number = [members[index] for index in indices], len(items) + 1
                value = {"number": number, "group": group, "entries": [self.entries[one.key] for one in batch]}
                weight = sum(seconds[index] for index in indices)
                items.append(Item(f"batch {number}", value, weight, [self.identity(one) for one in batch]))
        return items

    def _entry(self, utterance: Utterance) -> dict[str, Any]:
        """JSON from which `features.py` reads the utterance."""
        entry: dict[str, Any] = {"key": utterance.key}
        if self.kind == "audio":
            return entry | {"audio": astuple(utterance.source)}
        for name in filter(self.data.tables.__contains__, _FEATURE_TABLES):
            location = self.data.tables[name][utterance.key]
            if not (parts := re.fullmatch(r"(.+):([0-9]{1,18})", location)):
                raise InputError(f"{self.path / name}: expected ARCHIVE:OFFSET for {utterance.key}, found `{location}`")
            entry[name] = os.path.abspath(parts[1]), int(parts[2])
        return entry

    def identity(self, utterance: Utterance) -> object:
        """JSON that changes whenever what is read for the utterance may have."""
        if self.kind == "audio":
            return utterance.source.identity()
        return [file_identity(archive) for archive in _archives(self.entries[utterance.key])]


def _archives(entry: dict[str, Any]) -> list[str]:
    return [entry[name][0] for name in _FEATURE_TABLES if name in entry]
