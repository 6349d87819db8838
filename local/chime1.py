"""CHiME-1's 34 speakers: reverberant training speech, background noise, and dev and test sets at six SNRs."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from licensed import add_licensed_arguments, check_counts, readable, set_aside, write_mixed
from omissions import Omissions

from lmsenh.errors import InputError
from lmsenh.io.audio.files import file_source, open_audio
from lmsenh.io.kaldi.datadir import DataDir, read_data, write_data
from lmsenh.io.mixing.conditions import write_conditions
from lmsenh.io.sets.folder import as_word, visible_files
from lmsenh.protocols.chime import chime_conditions
from lmsenh.recipe.corpus import Entry, find_root, write_set
from lmsenh.recipe.grid import sentence, write_language
from lmsenh.runtime.program import run_main

CONDITIONS = chime_conditions()
SETS = {"dev": "devel/isolated", "test": "test/isolated"}
LAYOUTS = {"CHiME-1's PCCdata16kHz": "train/reverberated/id*/*.wav"}
SPEAKERS, SPEAKER_SIZE, SET_SIZE = 34, 500, 600
_NAME = re.compile(r"(?:id([0-9]+)/|\w+/s([0-9]+)_)(\w+)\.wav")
SHORTEST_BACKGROUND = 3  # seconds: a room's impulse responses are shorter
_HOLDS_SPEECH = re.compile(r"(?<![a-z])(dev|test|eval|embedded|isolated|reverberated)")  # in a folder's name
_SAYS_NOISE = re.compile(r"background|noise")


def _recordings(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[wW][aA][vV]"))


def read_entries(folder: Path) -> list[Entry]:
    """The utterances in a folder of id<speaker>/<code>.wav or of s<speaker>_<code>.wav."""
    entries = []
    for path in _recordings(folder):
        match = _NAME.fullmatch(f"{folder.name}/{path.name}".lower())
        if not match or not (text := sentence(match[3])):
            raise InputError(f"{path}: the name does not spell a speaker and a GRID sentence")
        speaker = f"s{int(match[1] or match[2]):02}"
        entries.append(Entry(f"{speaker}-{match[3]}", speaker, path, text))
    return entries


def read_references(folder: Path) -> dict[str, Path]:
    """The speech without noise, which some copies have."""
    if not (references := {entry.key: Path(entry.audio) for entry in read_entries(folder)}):
        print(f"There is no {folder}, so that set gets no signal measures.")
    return references


def _is_background(path: Path) -> bool:
    """Whether it is a long binaural recording that is not named after a sentence."""
    if path.suffix.lower() not in (".wav", ".flac") or sentence(path.stem.lower().rpartition("_")[2]):
        return False
    try:
        with open_audio(path) as reader:
            return reader.channels == 2 and reader.samples >= SHORTEST_BACKGROUND * reader.rate
    except InputError as error:
        print(f"Not used as background noise: {error}")
        return False


def find_background(root: Path) -> list[Path]:
    """The recordings of the one folder that holds the training noise. Dev and test audio is never looked at."""
    found = defaultdict(list)
    for path in visible_files(root):
        folders = path.relative_to(root).parts[:-1]
        if not _HOLDS_SPEECH.search("/".join(folders).lower()) and _is_background(path):
            found["/".join(folders[: 2 if folders[:1] == ("train",) else 1])].append(path)
    names = [name for name in found if _SAYS_NOISE.search(name.lower())] or list(found)
    if len(names) > 1:
        raise InputError(
            f"{root}: the background noise could be in {' or '.join(name or '.' for name in names)}. "
            "Name its folder by --background DIR, or go without by --background none."
        )
    if names:
        print(f"Taking the background noise from {root / names[0]}; --background DIR names another folder.")
    return found[names[0]] if names else []


def read_background(root: Path, given: str | None) -> DataDir | None:
    if given == "none":
        return None
    if not given:
        files = {as_word("-".join(p.relative_to(root).with_suffix("").parts)): p for p in find_background(root)}
        locations = {key: file_source(path).location for key, path in files.items()}
        return DataDir({"wav.scp": locations, "utt2spk": {key: key for key in files}}) if files else None
    noise = read_data(Path(given))
    speech = [(root / name).resolve() for name in ("devel", "test", "train/reverberated")]
    for source in (one.source for one in noise.utterances):
        if any(map(Path(source.location).resolve().is_relative_to, speech)):
            raise InputError(f"--background {given} holds {source.location}, which is not training noise")
        with open_audio(source) as reader:
            if reader.channels != 2:
                raise InputError(f"{source.location}: has {reader.channels} channel(s); the noise must be binaural")
    return noise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_licensed_arguments(parser, "CHiME-1")
    parser.add_argument(
        "--background", help="a folder or data directory of training noise, or none; by default it is searched for"
    )
    parser.add_argument("--trainings", default="clean", help="multi-condition training needs the background noise")


def run(args: argparse.Namespace) -> int:
    if not args.speech:
        raise InputError("name your copy of the corpus: --speech PCCdata16kHz_DIR")
    root = find_root(args.speech.absolute(), LAYOUTS)
    by_speaker = {folder.name: read_entries(folder) for folder in sorted(root.glob("train/reverberated/id*/"))}
    sets = {name: {c.name: read_entries(root / part / c.name) for c in CONDITIONS} for name, part in SETS.items()}
    folders = {f"{SETS[name]}/{snr}": entries for name, snrs in sets.items() for snr, entries in snrs.items()}
    if empty := next((folder for folder, entries in folders.items() if not entries), None):
        raise InputError(f"{root / empty}: has no files s<speaker>_<code>.wav")
    check_counts(
        {"speakers in train/reverberated": (len(by_speaker), SPEAKERS)}
        | {f"utterances in train/reverberated/{name}": (len(own), SPEAKER_SIZE) for name, own in by_speaker.items()}
        | {f"utterances in {folder}": (len(entries), SET_SIZE) for folder, entries in folders.items()},
        args.partial == "true",
    )
    training = {entry.key: entry for entries in by_speaker.values() for entry in entries}
    speakers = {entry.speaker for entry in training.values()}
    for entry in (entry for entries in folders.values() for entry in entries):
        if entry.speaker not in speakers:
            raise InputError(f"{entry.audio}: its speaker has no speech in {root / 'train/reverberated'}")
        if entry.key in training:
            raise InputError(f"{entry.audio} is also the training utterance {training[entry.key].audio}")
    references = {name: read_references(root / SETS[name] / "clean") for name in sets}
    noise = read_background(root, args.background)
    if not noise and "multi" in args.trainings:
        raise InputError(
            f"no background noise is taken from {root}, and multi-condition training needs it. "
            "Name its folder by --background DIR, or go without by --trainings clean."
        )
    if not noise:
        print("Going on without background noise: DOLPHIN's and VTS's models are trained on the speech alone.")
    omissions = Omissions()
    train = readable("train", list(training.values()), omissions)
    sets = {name: {snr: readable(name, own, omissions, snr) for snr, own in sets[name].items()} for name in sets}
    if args.partial != "true":
        omissions.refuse_many({"train": len(train)} | {name: sum(map(len, sets[name].values())) for name in sets})

    write_language(args.data / "local")
    write_conditions(args.data / "conditions.tsv", CONDITIONS)
    write_set(args.data / "train", train)
    if noise:
        write_data(args.data / "train_noise", noise.tables)
    else:
        set_aside(args.data / "train_noise")
    for name, conditions in sets.items():
        write_mixed(args.data / name, conditions, references[name], omissions)
    omissions.tell(args.data)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
