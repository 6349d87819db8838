"""CMU's AN4 as data directories: every ninth training speaker is held out for dev."""

import argparse
import re
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.recipe.corpus import Entry, add_corpus_arguments, find_root, write_set
from lmsenh.recipe.download import fetch_archive
from lmsenh.runtime.program import run_main

URL = "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz"
CHECKSUM = "tree:6e6a02ccea77e6d0e0506adce7d1d5da05c06d7e4e4b2929645efe2a0eeba4e0"
LAYOUTS = {"AN4, with WAV, FLAC or SPHERE files under wav/": "etc/an4_train.transcription"}


def read_part(root: Path, part: str) -> list[Entry]:
    """Lines of a transcription look like `<s> YES </s> (an251-fash-b)`: prompt, speaker, microphone."""
    audio = {path.stem: path for suffix in ("sph", "flac", "wav") for path in root.glob(f"wav/*/*/*.{suffix}")}
    transcription, entries = root / f"etc/an4_{part}.transcription", []
    for number, line in read_lines(transcription):
        if not (match := re.fullmatch(r"(.*)\(((\w+)-(\w+)-\w+)\)", line)):
            raise InputError(f"{transcription}, line {number}: expected words and then an id such as (an251-fash-b)")
        words, name, prompt, speaker = match.groups()
        if name not in audio:
            raise InputError(f"{root / 'wav'} has no .wav, .flac or .sph file for {name}")
        text = " ".join(word for word in words.split() if word not in ("<s>", "</s>"))
        entries.append(Entry(f"{speaker}-{prompt}", speaker, audio[name], text))
    return entries


def split_dev(dev: list[Entry], count: int) -> tuple[list[Entry], list[Entry]]:
    """Two even draws with no sentence in common: a small dev set, and `count` sentences to score."""
    small = -(-count // 4)
    if count < 1 or count + small > len(dev):
        raise InputError(f"--dev-sentences takes 1 to {len(dev) * 4 // 5}, not {count}")
    drawn = _evenly(dev, count + small)
    tuning = _evenly(drawn, small)
    return tuning, [entry for entry in drawn if entry not in tuning]


def _evenly(entries: list[Entry], count: int) -> list[Entry]:
    return [entries[index * len(entries) // count] for index in range(count)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help="a copy of AN4")
    parser.add_argument("--dev-sentences", type=int, metavar="N", help="test on N dev sentences, not on the test set")


def run(args: argparse.Namespace) -> int:
    root = find_root(args.speech or fetch_archive(URL, CHECKSUM, args.downloads / "an4", "--speech"), LAYOUTS)
    training, test = read_part(root, "train"), read_part(root, "test")
    held_out = sorted({entry.speaker for entry in training})[4::9]
    dev = [entry for entry in training if entry.speaker in held_out]
    if args.dev_sentences is not None:
        dev, test = split_dev(dev, args.dev_sentences)
    write_text(args.data / "local/lexicon.txt", "".join(f"{line}\n" for _, line in read_lines(root / "etc/an4.dic")))
    write_set(args.data / "train", (entry for entry in training if entry.speaker not in held_out))
    write_set(args.data / "dev_clean", dev)
    write_set(args.data / "test_clean", test)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
