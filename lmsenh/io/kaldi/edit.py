"""Validating, fixing and combining data directories."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.kaldi.datadir import DataDir, read_data, read_tables, speakers_out_of_order, table_names
from lmsenh.io.kaldi.tables import read_table

_FIX = "; utils/fix_data_dir.sh mends that"


def validate(path: Path) -> DataDir:
    """Check a directory against Kaldi's rules, which are stricter than lmsenh's own reader."""
    data = read_data(path)
    for name in ("wav.scp", "utt2spk", "spk2utt"):
        if not (path / name).exists():
            raise InputError(f"{path}: has no {name}{_FIX}")
    for name in table_names(path):
        _check_form(path / name)
    speakers, inverse = data.tables["utt2spk"], read_table(path / "spk2utt")
    if disorder := speakers_out_of_order(speakers):
        raise InputError(f"{path / 'utt2spk'}: {disorder}")
    if [(key, speaker) for speaker, keys in inverse.items() for key in keys.split()] != list(speakers.items()):
        raise InputError(f"{inverse.path}: is not the inverse of utt2spk{_FIX}")
    for name, used in data.subset(speakers).tables.items():
        if unused := data.tables[name].keys() - used.keys():
            raise InputError(f"{path / name}: no utterance belongs to {min(unused)}{_FIX}")
    return data


def _check_form(path: Path) -> None:
    previous = b""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            faults = {
                "starts with a byte order mark": line.startswith(b"\xef\xbb\xbf"),
                "holds a carriage return": b"\r" in line,
                "is blank, or starts with a space": line[:1].isspace(),
                "does not end in a newline": not line.endswith(b"\n"),
                "is out of order": line.split()[:1] < [previous],
            }
            if fault := next(filter(faults.get, faults), None):
                raise InputError(f"{path}, line {number}: {fault}{_FIX}")
            previous = line.split()[0]


def fixed(path: Path) -> tuple[DataDir, list[str]]:
    """The utterances that every table has, and the keys of the others."""
    tables = read_tables(path, allow_repeats=True)
    data, listed = DataDir(tables), tables.get("segments", tables["wav.scp"])
    kept = {key for key in listed if all(data.owner(name, key) in table for name, table in tables.items())}
    if not kept:
        raise InputError(f"{path}: no utterance is in all of {', '.join(tables)}")
    return data.subset(kept), sorted({*listed, *tables["utt2spk"], *tables.get("text", ())} - kept)


def combined(paths: Sequence[Path]) -> tuple[DataDir, list[str]]:
    """All utterances with the tables that every directory has, and the names of the other tables."""
    parts = [read_data(path) for path in paths]
    if any("segments" in part.tables for part in parts):
        parts = [part if "segments" in part.tables else _with_segments(part) for part in parts]
    names = {name for part in parts for name in part.tables}
    tables: dict[str, dict[str, str]] = {name: {} for name in names if all(name in part.tables for part in parts)}
    for path, part in zip(paths, parts, strict=True):
        for name, table in sorted(tables.items(), reverse=True):
            for key, value in part.tables[name].items():
                if table.setdefault(key, value) != value:
                    raise InputError(f"{path / name}: {key} has another value in an earlier directory")
    return DataDir(tables), sorted(names - tables.keys())


def _with_segments(data: DataDir) -> DataDir:
    segments: Mapping[str, str] = {key: f"{key} 0 -1" for key in data.tables["wav.scp"]}
    return DataDir({**data.tables, "segments": segments})
