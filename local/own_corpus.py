"""Your own speech as data directories: from a data directory, lhotse manifests or a folder of audio.

A dev or test set that is not given is drawn from --speech: up to 50 utterances by a tenth of its speakers.
With --noisy nothing is mixed: those recordings are the test set, and any clean speech is for training alone.
"""

import argparse
from pathlib import Path

from lmsenh.asr.text import is_written, plain
from lmsenh.errors import InputError
from lmsenh.io.atomic import publish, write_text
from lmsenh.io.kaldi.datadir import DataDir, is_data_dir, write_data
from lmsenh.protocols.signals import seeded
from lmsenh.recipe.corpus import add_corpus_arguments, write_cmu_lexicon
from lmsenh.recipe.own import read_transcribed
from lmsenh.runtime.program import run_main

DRAWN = 50
SHARE = 0.1


def speakers_of(data: DataDir) -> set[str]:
    return set(data.tables["utt2spk"].values())


def split(corpus: DataDir, given: dict[str, DataDir], source: Path) -> dict[str, DataDir]:
    """Train, dev and test. No speaker of dev or test is in train."""
    free = speakers_of(corpus).difference(*map(speakers_of, given.values()))
    order = sorted(free, key=lambda speaker: seeded(speaker).random())
    count, sets = max(round(SHARE * len(order)), 1), dict(given)
    for name in ("test", "dev"):
        if name not in sets:
            chosen, order = order[:count], order[count:]
            keys = [utterance.key for utterance in corpus.utterances if utterance.speaker in chosen]
            sets[name] = corpus.subset(sorted(keys, key=lambda key: seeded(key).random())[:DRAWN])
    if not order:
        raise InputError(
            f"{source}: of its {len(speakers_of(corpus))} speaker(s), none is left for training once dev and test have "
            "theirs. Speakers come from utt2spk, or in a folder of audio from the first subfolder."
        )
    left = set(order)
    return sets | {"train": corpus.subset(u.key for u in corpus.utterances if u.speaker in left)}


def read_set(path: Path, name: str, warnings: list[str]) -> DataDir:
    """A folder's transcripts may be written text, of which a lexicon needs the plain words."""
    data, found = read_transcribed(path, name)
    warnings += found
    texts = data.tables.get("text", {})
    if is_data_dir(path) or not is_written(texts.values()):
        return data
    return DataDir({**data.tables, "text": {key: plain(text) for key, text in texts.items()}})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help="the clean corpus")
    parser.add_argument("--noisy", type=Path, help="recordings that are noisy already, for the test set")
    parser.add_argument("--dev-noisy", type=Path, help="others, for the dev set")
    parser.add_argument("--dev-speech", type=Path, help="clean speech for the dev set")
    parser.add_argument("--test-speech", type=Path, help="clean speech for the test set")


def run(args: argparse.Namespace) -> int:
    if not (args.speech or args.noisy):
        raise InputError("give --speech, --noisy or both")
    warnings: list[str] = []
    paths = {"train": args.speech, "dev": args.dev_noisy or args.dev_speech, "test": args.noisy or args.test_speech}
    sets = {name: read_set(path, name, warnings) for name, path in paths.items() if path}
    if not args.noisy:
        sets = split(sets.pop("train"), sets, args.speech)
    if "train" in sets:
        write_cmu_lexicon(args.data / "local/lexicon.txt", sets["train"].tables.get("text", {}).values())
    for name in paths:
        folder = args.data / (name if args.noisy or name == "train" else f"{name}_clean")
        if name in sets:
            write_data(folder, sets[name].tables)
            print(
                f"{folder.name}: {len(sets[name].utterances)} utterances of {len(speakers_of(sets[name]))} speaker(s)"
            )
        elif folder.exists():  # an earlier run was given this set
            publish(args.data, {}, [name], lambda _: False)
    write_text(args.data / "warnings.txt", "".join(f"{line}\n" for line in warnings))
    if "text" not in sets["test"].tables:
        warnings.append(
            "The test set has no transcripts, such as NAME.txt beside NAME.wav: nothing will be recognised."
        )
    for line in warnings:
        print(line)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
