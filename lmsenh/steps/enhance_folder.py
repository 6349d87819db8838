"""Enhance a folder of audio into the same tree of WAV files. Each file is a result of its own."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lmsenh.errors import InputError, failure
from lmsenh.io.audio.channel_files import grouped, members
from lmsenh.io.kaldi.datadir import Utterance, read_data
from lmsenh.jobs.records import is_intact
from lmsenh.jobs.step import Step, Work
from lmsenh.steps.enhance import Enhancement


def enhance_folder(enhancement: Enhancement, folder: Path, out: Path, overwrite: bool = False) -> Step:
    def make(work: Work) -> None:
        utterances = _named(read_data(folder).utterances, folder)
        _guard_other_files(work, utterances, folder, overwrite)
        extras = {one.key: {"name": one.key, "for_kaldi": False} for one in utterances}
        try:
            enhancement.map(work, utterances, extras)
        except InputError:
            work.files.kept.update(name for _, record in work.files.item_records() for name in record["files"])
            work.files.publish(None)
            raise

    return enhancement.step(folder, out, "folder", make, always=True)


def _named(utterances: list[Utterance], folder: Path) -> list[Utterance]:
    """The utterances, keyed by the names of their output files."""
    recordings = [grouped(map(Path, one.source.files()))[0] for one in utterances]
    taken = Counter(name for name, _ in recordings)  # utt.wav may lie beside utt.CH1.wav and utt.CH2.wav
    paths = [(files[0] if taken[name] > 1 else name).relative_to(folder.absolute()) for name, files in recordings]
    counts = Counter(path.with_suffix("") for path in paths)
    names = [f"{path if counts[path.with_suffix('')] > 1 else path.with_suffix('')}.wav" for path in paths]
    return [replace(one, key=name) for one, name in zip(utterances, names, strict=True)]


def _guard_other_files(work: Work, utterances: list[Utterance], folder: Path, overwrite: bool) -> None:
    """Keep the results of other input folders, and refuse to overwrite them or the user's own files."""
    files, origins = work.files, {}  # name -> the identity of the input that it was made from; empty in format 1
    for _, record in files.item_records():
        for name, state in record.get("files", {}).items():
            if name not in origins or is_intact(files.out / name, state):
                origins[name] = record.get("depends", [])
    for name, origin in origins.items():
        if (
            not origin
            or Path([*members(origin[0]), origin[0]][0]).parents[len(Path(name).parents) - 1].resolve()
            != folder.resolve()
        ):
            files.kept.add(name)
    clashes = []
    for one in (one for one in utterances if os.path.lexists(files.out / one.key)):
        origin = origins.get(one.key)
        if origin is None or (origin and one.key in files.kept and origin[1:] != work.identity(one.source)[1:]):
            whose = f"was made from {origin[0]}" if origin else "is yours"
            clashes.append(f"{files.out / one.key} exists, and {whose}")
    if clashes and not overwrite:
        raise failure(clashes, len(utterances), "nothing was changed. Name a new directory, or give --overwrite")
