"""CHiME-1's 34 talkers: reverberant training speech, background noise, and dev and test sets at six SNRs."""

import argparse
import re
from pathlib import Path

from licensed import add_licensed_arguments, check_counts, write_mixed

from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name
from lmsenh.io.conditions import write_conditions
from lmsenh.io.datadir import write_data
from lmsenh.program import run_main
from lmsenh.protocols.chime import chime_conditions
from lmsenh.recipe.corpus import Entry, find_root, write_set
from lmsenh.recipe.grid import sentence, write_language

CONDITIONS = chime_conditions()
SETS = {"dev": "devel/isolated", "test": "test/isolated"}
LAYOUTS = {"CHiME-1's PCCdata16kHz": "train/reverberated/id*/*.wav"}
TALKERS, TALKER_SIZE, SET_SIZE = 34, 500, 600
_NAME = re.compile(r"(?:id([0-9]+)/|\w+/s([0-9]+)_)(\w+)\.wav")


def _recordings(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[wW][aA][vV]"))


def read_entries(folder: Path) -> list[Entry]:
    """The utterances in a folder of id<talker>/<code>.wav or of s<talker>_<code>.wav."""
    entries = []
    for path in _recordings(folder):
        match = _NAME.fullmatch(f"{folder.name}/{path.name}".lower())
        if not match or not (text := sentence(match[3])):
            raise InputError(f"{path}: the name does not spell a talker and a GRID sentence")
        speaker = f"s{int(match[1] or match[2]):02}"
        entries.append(Entry(f"{speaker}-{match[3]}", speaker, path, text))
    return entries


def read_references(folder: Path, conditions: dict[str, list[Entry]]) -> dict[str, Path]:
    """The speech without noise, which some copies have."""
    references = {entry.key: Path(entry.audio) for entry in read_entries(folder)}
    mixtures = (entry for entries in conditions.values() for entry in entries)
    if not references:
        print(f"There is no {folder}, so that set gets no signal measures.")
    elif missing := next((entry for entry in mixtures if entry.key not in references), None):
        raise InputError(f"{folder} lacks the reference of {missing.audio}")
    return references


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_licensed_arguments(parser, "CHiME-1")
    parser.add_argument("--trainings", default="clean", help="multi-condition training needs the background noise")


def run(args: argparse.Namespace) -> int:
    if not args.speech:
        raise InputError("name your copy of the corpus: --speech PCCdata16kHz_DIR")
    root = find_root(args.speech.absolute(), LAYOUTS)
    talkers = {folder.name: read_entries(folder) for folder in sorted(root.glob("train/reverberated/id*/"))}
    sets = {name: {c.name: read_entries(root / part / c.name) for c in CONDITIONS} for name, part in SETS.items()}
    folders = {f"{SETS[name]}/{snr}": entries for name, snrs in sets.items() for snr, entries in snrs.items()}
    if empty := next((folder for folder, entries in folders.items() if not entries), None):
        raise InputError(f"{root / empty}: has no files s<talker>_<code>.wav")
    check_counts(
        {"talkers in train/reverberated": (len(talkers), TALKERS)}
        | {f"utterances in train/reverberated/{name}": (len(own), TALKER_SIZE) for name, own in talkers.items()}
        | {f"utterances in {folder}": (len(entries), SET_SIZE) for folder, entries in folders.items()},
        args.partial == "true",
    )
    training = {entry.key: entry for entries in talkers.values() for entry in entries}
    speakers = {entry.speaker for entry in training.values()}
    for entry in (entry for entries in folders.values() for entry in entries):
        if entry.speaker not in speakers:
            raise InputError(f"{entry.audio}: its talker has no speech in {root / 'train/reverberated'}")
        if entry.key in training:
            raise InputError(f"{entry.audio} is also the training utterance {training[entry.key].audio}")
    references = {name: read_references(root / SETS[name] / "clean", sets[name]) for name in sets}
    noises = {file_name(path.stem): path for path in _recordings(root / "train/background")}
    if not noises and "multi" in args.trainings:
        raise InputError(
            f"{root / 'train/background'} has no recordings, which multi-condition training needs. "
            "Add them, or go without by --trainings clean."
        )

    write_language(args.data / "local")
    write_conditions(args.data / "conditions.tsv", CONDITIONS)
    write_set(args.data / "train", training.values())
    if noises:
        write_data(args.data / "train_noise", {"wav.scp": noises, "utt2spk": {key: key for key in noises}})
    for name, conditions in sets.items():
        write_mixed(args.data / name, conditions, references[name])
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
