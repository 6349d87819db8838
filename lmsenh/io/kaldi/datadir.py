"""Kaldi data directories: what their tables mean, and reading and writing them."""

import math
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import TEMPORARY, Output, publish
from lmsenh.io.audio.channel_files import absolute
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.tables import Table, read_table, write_table
from lmsenh.io.sets.folder import UNKNOWN_SPEAKER, folder_tables
from lmsenh.io.sets.manifests import is_manifest, manifest_tables

_TABLE = re.compile(r"text|segments|(wav|spk1|feats|deltas|vad|cmvn)\.scp|(utt|reco|spk)2\w+")
_FIX = "; utils/fix_data_dir.sh keeps the utterances that every table has"


@dataclass(frozen=True)
class Utterance:
    key: str
    source: Source
    speaker: str = UNKNOWN_SPEAKER


@dataclass(frozen=True)
class DataDir:
    """Tables by file name. wav.scp and utt2spk are always there; spk2utt never is, as it follows from utt2spk."""

    tables: Mapping[str, Mapping[str, str]]

    @cached_property
    def utterances(self) -> list[Utterance]:
        """The utterances, in the order of their keys."""
        speakers = self.tables["utt2spk"]
        return [Utterance(key, self.source(key), speakers[key]) for key in sorted(speakers)]

    def source(self, key: str, table: str = "wav.scp") -> Source:
        """An utterance's audio in wav.scp, or its clean reference in spk1.scp."""
        if not self._lists_recordings(table):
            return Source(self.tables[table][key])
        recording, start, end, *channel = self.tables["segments"][key].split()
        return Source(self.tables[table][recording], float(start), float(end), *map(int, channel))

    def owner(self, table: str, key: str) -> str:
        """The key under which a table lists an utterance: its own, its recording's or its speaker's."""
        if table.startswith("spk2") or table == "cmvn.scp":
            return self.tables["utt2spk"].get(key, "")
        return self.tables["segments"][key].split()[0] if self._lists_recordings(table) else key

    def subset(self, keys: Iterable[str]) -> "DataDir":
        keys = list(keys)
        owners = {name: [self.owner(name, key) for key in keys] for name in self.tables}
        return DataDir({name: {key: table[key] for key in owners[name]} for name, table in self.tables.items()})

    def _lists_recordings(self, table: str) -> bool:
        if "segments" not in self.tables:
            return False
        if table == "spk1.scp":  # ESPnet cuts the references with the same segments
            return next(iter(self.tables["segments"]), "") not in self.tables[table]
        return table == "wav.scp" or table.startswith("reco2")


def is_data_dir(path: Path) -> bool:
    return (path / "wav.scp").exists() or is_manifest(path)


def table_names(path: Path) -> list[str]:
    return sorted(entry.name for entry in path.iterdir() if _TABLE.fullmatch(entry.name) and entry.is_file())


def read_data(path: Path) -> DataDir:
    """A checked data directory, or lhotse manifests or a folder of audio as one. Paths come back absolute."""
    if is_manifest(path):
        return DataDir(manifest_tables(path))
    if not path.is_dir():
        raise InputError(f"{path}: {'not a' if path.exists() else 'no such'} directory")
    if not is_data_dir(path):
        return DataDir(folder_tables(path))
    tables = read_tables(path)
    _check_coverage(tables)
    for table in (tables[name] for name in ("wav.scp", "spk1.scp") if name in tables):
        table.update({key: absolute(value) for key, value in table.items() if not value.endswith("|")})
    return DataDir(tables)


def read_tables(path: Path, allow_repeats: bool = False) -> dict[str, Table]:
    """Each table, checked by itself and normalised."""
    tables = {
        name: read_table(path / name, allow_empty=name == "text", allow_repeats=allow_repeats)
        for name in dict.fromkeys(["wav.scp", *table_names(path)])
        if name != "spk2utt"
    }
    for name, table in tables.items():
        for key, value in table.items():
            try:
                table[key] = _normalise(name, value)
            except ValueError as error:
                raise InputError(f"{table.where(key)}: {error}, but found `{value}`") from None
    listed = tables.get("segments", tables["wav.scp"])
    if not listed:
        raise InputError(f"{listed.path}: lists no utterances")
    if "utt2spk" not in tables:
        tables["utt2spk"] = _speakers(path / "spk2utt", listed)
    return tables


def _normalise(table: str, value: str) -> str:
    if table.endswith(".scp"):
        return value
    fields = value.split()
    if table == "utt2spk" and len(fields) != 1:
        raise ValueError("expected one speaker after the key")
    if table in ("utt2dur", "reco2dur") and not decimal(value) > 0:
        raise ValueError("expected a positive number of seconds after the key")
    if table == "segments":
        if len(fields) not in (3, 4) or not re.fullmatch("[0-9]{0,4}", "".join(fields[3:])):
            raise ValueError("expected `recording start end [channel]` after the key")
        start, end = map(decimal, fields[1:3])
        if not (start >= 0 and (end > start or end == -1)):
            raise ValueError("expected seconds such as 1.25, with 0 <= start < end or an end of -1")
    return " ".join(fields)


def decimal(text: str) -> float:
    """NaN for anything but a finite decimal number."""
    is_decimal = re.fullmatch(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    return float(text) if is_decimal and math.isfinite(float(text)) else math.nan


def _speakers(path: Path, listed: Table) -> Table:
    """utt2spk for a directory that has none."""
    if not path.exists():
        speakers = Table(listed.path)
        speakers.update(dict.fromkeys(listed, UNKNOWN_SPEAKER))
        speakers.lines = listed.lines
        return speakers
    speakers, inverse = Table(path), read_table(path)
    for speaker, keys in inverse.items():
        for key in keys.split():
            if key in speakers:
                raise InputError(f"{inverse.where(speaker)}: duplicate utterance {key}")
            speakers[key], speakers.lines[key] = speaker, inverse.lines[speaker]
    return speakers


def _check_coverage(tables: dict[str, Table]) -> None:
    data, listed = DataDir(tables), tables.get("segments", tables["wav.scp"])
    for name in sorted(tables, key=lambda name: name != "utt2spk"):
        table, owners = tables[name], {key: data.owner(name, key) for key in listed}
        for key, owner in owners.items():
            if owner not in table:
                raise InputError(f"{table.path}: has no entry for {owner}, from {listed.where(key)}{_FIX}")
        lists_utterances = all(key == owner for key, owner in owners.items()) and name != "wav.scp"
        if lists_utterances and (extra := next((key for key in table if key not in listed), None)):
            raise InputError(f"{table.where(extra)}: {extra} is not in {listed.path}{_FIX}")


def speakers_out_of_order(speakers: Mapping[str, str]) -> str | None:
    """Where utterances and speakers sort differently, which Kaldi refuses; None if they sort alike."""
    for first, second in pairwise(sorted(speakers)):
        if speakers[first] > speakers[second]:
            return (
                f"{first} sorts before {second}, but its speaker {speakers[first]} sorts after {speakers[second]}: "
                'Kaldi needs ids that start with the speaker and "-"'
            )
    return None


def stage_data(output: Output, tables: Mapping[str, Mapping[str, object]]) -> None:
    """Write sorted tables and spk2utt. wav.scp comes last, so a directory that has one is complete."""
    utterances: dict[str, list[str]] = {}
    for key, speaker in sorted(tables["utt2spk"].items()):
        utterances.setdefault(str(speaker), []).append(key)
    write_table(output("spk2utt"), {speaker: " ".join(keys) for speaker, keys in utterances.items()})
    for name in sorted(tables, key=lambda name: name == "wav.scp"):
        write_table(output(name), tables[name])


def write_data(path: Path, tables: Mapping[str, Mapping[str, object]]) -> Path | None:
    """Replace a directory's tables once all new ones are written. Returns the old ones' backup, if they differ."""
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=TEMPORARY, dir=path) as scratch:
        new: dict[str, Path] = {}
        stage_data(lambda name: new.setdefault(name, Path(scratch, name)), tables)
        old = table_names(path)
        if old == sorted(new) and all(new[name].read_bytes() == (path / name).read_bytes() for name in old):
            return None
        aside = publish(path, new, old, lambda _: False)
    return aside[0].parent if aside else None
