"""Your own clean speech as data directories: from a data directory, lhotse manifests or a folder of audio.

A dev or test set that is not given is drawn from --speech: up to 50 utterances by a tenth of its speakers.
"""

import argparse
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.datadir import DataDir, read_data, write_data
from lmsenh.program import run_main
from lmsenh.protocols.signals import seeded
from lmsenh.recipe.corpus import add_corpus_arguments, write_cmu_lexicon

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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, required=True, help="the clean corpus")
    parser.add_argument("--dev-speech", type=Path, help="clean speech for the dev set")
    parser.add_argument("--test-speech", type=Path, help="clean speech for the test set")


def run(args: argparse.Namespace) -> int:
    given = {name: read_data(path) for name, path in (("dev", args.dev_speech), ("test", args.test_speech)) if path}
    sets = split(read_data(args.speech), given, args.speech)
    write_cmu_lexicon(args.data / "local/lexicon.txt", sets["train"].tables.get("text", {}).values())
    for name, folder in (("train", "train"), ("dev", "dev_clean"), ("test", "test_clean")):
        write_data(args.data / folder, sets[name].tables)
        print(f"{folder}: {len(sets[name].utterances)} utterances of {len(speakers_of(sets[name]))} speaker(s)")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
