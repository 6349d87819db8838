"""Mini LibriSpeech's train-clean-5 as data directories. The speakers of the dev and test lists stay out of train."""

import argparse
from pathlib import Path

from lmsenh.asr.english import english_bigram
from lmsenh.asr.ngrams import format_arpa, vocabulary_of
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.kaldi.tables import read_table
from lmsenh.recipe.corpus import Entry, add_corpus_arguments, find_root, write_cmu_lexicon, write_set
from lmsenh.recipe.download import fetch_archive
from lmsenh.runtime.program import positive, run_main

URL = "https://www.openslr.org/resources/31/train-clean-5.tar.gz"
CHECKSUM = "md5:5df7d4e78065366204ca6845bb08f490"
LISTS = Path(__file__).resolve().parents[1] / "egs/mini_librispeech"
LAYOUTS = {"Mini LibriSpeech": "train-clean-5/*/*/*.trans.txt"}


def read_corpus(folder: Path) -> dict[str, Entry]:
    return {
        key: Entry(key, key.split("-")[0], transcript.with_name(f"{key}.flac"), text)
        for transcript in sorted(folder.glob("*/*/[!.]*.trans.txt"))
        for key, text in read_table(transcript).items()
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help="train-clean-5, or a folder that holds it")
    parser.add_argument("--lm-words", type=positive, default=20_000, help="of general English in the language model")
    parser.add_argument("--lm-pairs", type=positive, default=150_000, help="bigrams that it keeps")


def run(args: argparse.Namespace) -> int:
    path = args.speech or fetch_archive(URL, CHECKSUM, args.downloads / "mini_librispeech", "--speech")
    folder = path if path.name == "train-clean-5" else find_root(path, LAYOUTS) / "train-clean-5"
    corpus = read_corpus(folder)
    dev, test = (read_table(LISTS / f"{name}.list", allow_empty=True) for name in ("dev", "test"))
    if missing := [key for key in [*dev, *test] if key not in corpus]:
        raise InputError(f"{folder} lacks {len(missing)} of the dev and test utterances, such as {missing[0]}")
    held_out = {corpus[key].speaker for key in [*dev, *test]}
    training = [entry for entry in corpus.values() if entry.speaker not in held_out]
    bigram = english_bigram([entry.text.split() for entry in training], args.lm_words, args.lm_pairs)
    write_text(args.data / "local/lm.arpa", format_arpa(bigram))
    write_cmu_lexicon(args.data / "local/lexicon.txt", vocabulary_of(bigram))
    write_set(args.data / "train", training)
    write_set(args.data / "dev_clean", (corpus[key] for key in dev))
    write_set(args.data / "test_clean", (corpus[key] for key in test))
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
