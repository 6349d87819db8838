"""A data directory as a recogniser's input: its audio, or the features that an enhancer left in feats.scp."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lmsenh.asr.features import DIMENSION, levelled, read_matrix, with_dynamics
from lmsenh.dsp import RATE, kaldi_mfcc, kaldi_options
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.io.audio.files import read_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import DataDir, read_data
from lmsenh.io.kaldi.feature_config import SETTING
from lmsenh.jobs.records import read_record
from lmsenh.jobs.task import Item, Task
from lmsenh.jobs.utterances import estimated_seconds
from lmsenh.jobs.work import Work

MAX_MINUTES = 10
_COLUMNS = {"feats.scp": kaldi_mfcc.CEPSTRA, "deltas.scp": DIMENSION - kaldi_mfcc.CEPSTRA}


@dataclass(frozen=True)
class Spoken:
    """One utterance."""

    key: str
    speaker: str
    source: Source
    locations: dict[str, tuple[str, int]]  # the archive and offset in each table of features; empty for audio

    def audio(self, rate: int = RATE) -> np.ndarray:
        """(samples,) at the recording's own level, and of any length."""
        return one_channel(read_audio(self.source, rate)[0], rate)

    def samples(self) -> np.ndarray:
        """(samples,) at 16 kHz, with a peak of 0.5."""
        audio, _ = read_audio(self.source, RATE)
        if len(audio) > MAX_MINUTES * 60 * RATE:
            raise InputError(f"{self.key} is over the limit of {MAX_MINUTES} min an utterance; cut it with `segments`")
        return levelled(audio)

    def features(self) -> np.ndarray:
        """(frames, DIMENSION)"""
        if not self.locations:
            return with_dynamics(kaldi_mfcc.mfcc(self.samples()))
        cepstra, *deltas = (self.matrix(table, _COLUMNS[table]) for table in self.locations)
        if deltas and len(deltas[0]) != len(cepstra):
            raise InputError(f"{self.key} has {len(cepstra)} frames in feats.scp, but {len(deltas[0])} in deltas.scp")
        return with_dynamics(cepstra, *deltas)

    def identity(self, work: Work) -> object:
        """A JSON fingerprint of the content. A matrix's does not depend on its offset in the archive."""
        if not self.locations:
            return work.identity(self.source)
        try:
            return [hashlib.sha256(self.matrix(table).tobytes()).hexdigest()[:32] for table in self.locations]
        except InputError:  # its job reports it
            return None

    def matrix(self, table: str = "feats.scp", columns: int | None = None) -> np.ndarray:
        """(frames, columns), as stored."""
        return read_matrix(*self.locations[table], columns)


@dataclass(frozen=True)
class Speech:
    """A data directory's audio or features, read on demand."""

    path: Path
    kind: str  # audio or feats

    @classmethod
    def of(cls, path: Path, kind: str) -> "Speech":
        """`kind` may also be auto, for feats where the directory has them."""
        return cls(path, ("feats" if (path / "feats.scp").exists() else "audio") if kind == "auto" else kind)

    @property
    def settings(self) -> dict[str, list[str]]:
        """The settings from which a SpeechTask opens this speech."""
        return {"speech": [str(self.path.absolute()), self.kind]}

    def inputs(self) -> list[Path]:
        """The input paths of a step that reads this speech."""
        return [self.path, *(self.path / name for name in _COLUMNS if self.kind == "feats")]

    @cached_property
    def data(self) -> DataDir:
        return read_data(self.path)

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        return {key: text.split() for key, text in sorted(self._table("text").items())}

    @cached_property
    def spoken(self) -> dict[str, Spoken]:
        """The utterances, in the order of their keys."""
        tables = {}
        if self.kind == "feats":
            tables = {name: self._table(name) for name in _COLUMNS if name == "feats.scp" or name in self.data.tables}
        spoken = {}
        for one in self.data.utterances:
            locations = {name: _location(self.path / name, one.key, table[one.key]) for name, table in tables.items()}
            spoken[one.key] = Spoken(one.key, one.speaker, one.source, locations)
        return spoken

    @cached_property
    def front_end(self) -> str:
        """The options of the features, in the form of `kaldi_options`. Empty unless an enhancer made them."""
        return read_record(self.path, self.path).get("settings", {}).get("settings", {}).get(SETTING, "")

    def mismatch(self, front_end: str) -> str | None:
        """Why the features do not match a recogniser's `front_end`, if that is known. Dither is ignored."""
        if not self.front_end:
            return None
        if not front_end:
            return f"{self.path}: its features are not of the model's kind, which no enhancer here can make"
        if len({replace(kaldi_options.parse(text), dither=0) for text in (self.front_end, front_end)}) == 1:
            return None
        return f"{self.path}: its features have other options; enhance with --set {SETTING}={front_end}"

    def items(self, work: Work) -> list[Item]:
        """A job item for each utterance, whose value is its key. The segments of a recording follow each other."""
        items = []
        for one in sorted(self.spoken.values(), key=lambda one: astuple(one.source)):
            seconds = estimated_seconds(one.source) if work.jobs > 1 else 1
            items.append(Item(one.key, one.key, seconds, [one.speaker, one.identity(work)]))
        return items

    def _table(self, name: str) -> Mapping[str, str]:
        if name not in self.data.tables:
            raise InputError(f"{self.path}: has no `{name}` table")
        return self.data.tables[name]


class SpeechTask(Task):
    """A task whose settings include `Speech.settings`. It looks its utterances up, so that an item names no archive."""

    @cached_property
    def speech(self) -> Speech:
        path, kind = self.settings["speech"]
        return Speech(Path(path), kind)


def _location(table: Path, key: str, entry: str) -> tuple[str, int]:
    if not (parts := re.fullmatch(r"(.+):([0-9]{1,18})", entry)):
        raise InputError(f"{table}: expected ARCHIVE:OFFSET for {key}, found `{entry}`")
    return os.path.abspath(parts[1]), int(parts[2])
