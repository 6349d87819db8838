"""Fingerprints of inputs, by their content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import is_data_dir, read_data
from lmsenh.io.kaldi.tables import read_table
from lmsenh.io.model import MANIFEST, read_manifest
from lmsenh.io.sets.folder import PRIVATE, visible_files

MAX_HASHED_BYTES = 1 << 30  # a larger file is identified by its size and times
# Kaldi's scripts add these to a directory that they only read.
_DERIVED = ("feats.scp", "cmvn.scp", "vad.scp", "utt2dur", "reco2dur", "utt2num_frames")
_FEATURE_TABLES = ("feats.scp", "deltas.scp")


def fingerprint(value: Any) -> str:
    """A hash of any JSON value, which may hold paths."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=os.fspath).encode()).hexdigest()[:32]


def digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


class Contents:
    """Fingerprints of files. One is read only if its size or times differ from those in `earlier`, a run's record."""

    def __init__(self, earlier: Mapping[str, Any] = {}) -> None:
        self._known, self._known_places = earlier.get("seen", {}), earlier.get("places", {})
        self.seen: dict[str, list[Any]] = {}  # path -> size, two times, digest
        self._places: dict[str, str | None] = {}  # word -> the program of that name

    @property
    def memory(self) -> dict[str, Any]:
        """The digests and program paths to record for the next run."""
        return {"seen": self.seen, "places": {word: place for word, place in self._places.items() if place}}

    def has_lost_files(self) -> bool:
        """Whether the earlier run read a file whose content none of the files read since has."""
        return not {state[3] for state in self._known.values()} <= {state[3] for state in self.seen.values()}

    def of_path(self, path: Path) -> str:
        """The fingerprint of a data directory, model, feature table with its archives, or other folder or file."""
        if not path.exists():
            return "missing"
        with suppress(InputError):  # not a manifest, or bad tables that their reader will report
            if is_data_dir(path):
                tables = {name: table for name, table in read_data(path).tables.items() if name not in _DERIVED}
                locations = sorted([*tables["wav.scp"].values(), *tables.get("spk1.scp", {}).values()])
                return fingerprint([tables, [self.of_source(Source(location)) for location in locations]])
        with suppress(InputError):
            if path.is_dir() and read_manifest(path):  # it holds the arrays' checksums
                return self.of_file(path / MANIFEST)
        if path.name in _FEATURE_TABLES:
            archives = sorted({place.rpartition(":")[0] for place in read_table(path).values()})
            return fingerprint([self.of_file(path), *map(self.of_file, archives)])
        return self.of_folder(path) if path.is_dir() else self.of_file(path)

    def of_folder(self, folder: Path) -> str:
        files = visible_files(folder)
        if (folder / PRIVATE).exists():
            files = [file for file in files if file.parent != folder / "log"]
        return fingerprint([(file, self.of_file(file)) for file in files])

    def of_source(self, source: Source) -> list[Any]:
        """A source's fingerprint. For a command, it covers the text and the files and programs that it names."""
        files = [*map(self.of_file, source.files()), *self.of_programs(source.words()).values()]
        return [source.location, source.start, source.end, source.channel, *files]

    def of_programs(self, words: Iterable[str]) -> dict[str, str]:
        """Digests of the words that are absolute paths or programs on PATH. One that left PATH keeps its last path."""
        found = {}
        for word in words:
            if word not in self._places:
                self._places[word] = word if os.path.isabs(word) else shutil.which(word) or self._known_places.get(word)
            if (place := self._places[word]) and os.path.isfile(place):
                found[word] = self.of_file(place)
        return found

    def of_file(self, path: str | Path) -> str:
        name = os.path.abspath(path)
        try:
            status = os.stat(name)
            state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            earlier = self.seen.get(name) or self._known.get(name, [])
            if earlier[:3] == state:
                self.seen[name] = earlier
            elif status.st_size > MAX_HASHED_BYTES or not os.path.isfile(name):
                self.seen[name] = [*state, fingerprint(state)]
            else:
                self.seen[name] = [*state, digest(name)]
        except OSError:
            return "missing"
        return self.seen[name][3]
