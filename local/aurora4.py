"""Aurora 4's 14 dev and test sets, with WSJ0's SI-TR-S as the clean corpus, and its transcripts and 5k bigram."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import wsj0
from licensed import add_licensed_arguments, check_counts, key_in, readable, set_aside, write_mixed
from omissions import Omission, Omissions
from tqdm import tqdm

from lmsenh.asr import ngrams
from lmsenh.asr.word_filter import format_word_filter
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name, write_text
from lmsenh.io.audio.files import read_audio, write_audio
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.io.mixing.conditions import write_conditions
from lmsenh.protocols.aurora import aurora_conditions
from lmsenh.recipe.corpus import Entry, find_root, write_cmu_lexicon, write_set
from lmsenh.runtime.program import run_main

CONDITIONS = aurora_conditions(["car", "babble", "restaurant", "street", "airport", "train"])  # sets 01 to 14
LISTS = {"dev": "lists/devtest{:02}_0330_16k.list", "test": "lists/test{:02}_0330_16k.list"}
TRAINING_LISTS = {
    "train_asr": "lists/training_clean_sennh_16k.list",
    "train_multi": "lists/training_multicondition_16k.list",
}
LAYOUTS = {"Aurora 4 at 16 kHz": LISTS["test"].format(1)}
SET_SIZE, TEST_WORDS, CORPUS_SIZE, CORPUS_SPEAKERS = 330, 5353, 12776, 101


def read_list(root: Path, name: str) -> dict[str, Path]:
    """Utterance id -> file, which may not exist. Some copies keep a set one folder deeper than its list says.

    Of an utterance that is listed with both microphones, the first's file counts, as in Kaldi.
    """
    bases, files = [root, *sorted(root.glob("*/"))], dict[str, Path]()
    for _, line in read_lines(root / name):
        listed = line.split()[0].lstrip("/")
        path = next((base / listed for base in bases if (base / listed).is_file()), root / listed)
        if (first := files.setdefault(path.stem.lower(), path)) != path:
            files[path.stem.lower()] = kept = min(first, path, key=lambda one: (not one.is_file(), one.suffix.lower()))
            print(f"{name} has two files for {path.stem}; only {kept} is used.")
    if not files:
        raise InputError(f"{root / name}: lists no utterances")
    return files


def headerless(path: Path) -> np.ndarray | None:
    """The file's big-endian samples, or None if it has been converted to a format with a header."""
    try:
        samples = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if samples.startswith((b"RIFF", b"NIST_1A")):
        return None
    if not samples or len(samples) % 2:
        raise InputError(f"{path}: {len(samples)} bytes are not 16-bit audio; the file is cut short")
    return np.frombuffer(samples, ">i2") / 32768


class Gatherer:
    """Joins files to their transcripts, and notes what that leaves out."""

    def __init__(self, corpus: wsj0.Wsj0, ids: set[str], data: Path) -> None:
        self.corpus, self.texts, self.omissions = corpus, corpus.transcripts(ids), Omissions()
        self.copies = data.absolute() / "audio"

    def transcribed(self, set_name: str, files: dict[str, Path], condition: str = "") -> list[Entry]:
        for name in files.keys() - self.texts.keys():
            self.omissions.add(set_name, key_in(name, condition), Omission.TEXT, self.corpus.why_untranscribed(name))
        entries = [Entry(name, name[:3], path, self.texts[name]) for name, path in files.items() if name in self.texts]
        self.omissions.refuse_empty(set_name, f"the {set_name} set", len(entries))
        return entries

    def listed(self, set_name: str, files: dict[str, Path], condition: str = "") -> list[Entry]:
        """The utterances of one of Aurora 4's lists. Headerless files are copied as WAV."""
        entries, transcribed = [], self.transcribed(set_name, files, condition)
        for entry in tqdm(transcribed, f"{set_name} {condition}".strip(), unit="file", leave=False, disable=None):
            try:
                samples = headerless(path := Path(entry.audio))
            except InputError as error:
                self.omissions.add(set_name, key_in(entry.key, condition), Omission.AUDIO, error)
                continue
            if samples is not None:
                write_audio(path := self.copies / set_name / condition / f"{file_name(entry.key)}.wav", samples, RATE)
            entries.append(replace(entry, audio=path))
        return readable(set_name, entries, self.omissions, condition)


def write_language(folder: Path, bigram: ngrams.Ngrams, texts: list[str]) -> None:
    """Write lm.arpa, a lexicon of its words and the training text's, and the filter for scoring."""
    write_text(folder / "lm.arpa", ngrams.format_arpa(bigram))
    words = ngrams.vocabulary_of(bigram).union(*map(str.split, texts)) - {"<UNK>"}
    write_cmu_lexicon(folder / "lexicon.txt", words, wsj0.compounds(words))
    write_text(folder / "word_filter.txt", format_word_filter(wsj0.WORD_FILTER))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_licensed_arguments(parser, "Aurora 4")
    parser.add_argument("--wsj0", type=Path, help="your copy of WSJ0")
    parser.add_argument(
        "--training-list",
        choices=["si_tr_s", "si84"],
        default="si_tr_s",
        help="the recogniser's clean speech: all of WSJ0's SI-TR-S, or Aurora 4's own list",
    )
    parser.add_argument("--trainings", default="clean", help="with multi, also prepare the multi-condition list")


def run(args: argparse.Namespace) -> int:
    if not args.speech or not args.wsj0:
        raise InputError("name your copies of both corpora: --speech AURORA4_DIR --wsj0 WSJ0_DIR")
    root, corpus = find_root(args.speech.absolute(), LAYOUTS), wsj0.Wsj0(args.wsj0)
    sets = {
        name: {condition.name: read_list(root, pattern.format(n)) for n, condition in enumerate(CONDITIONS, 1)}
        for name, pattern in LISTS.items()
    }
    wanted = {"train_asr": args.training_list == "si84", "train_multi": "multi" in args.trainings}
    lists = {name: read_list(root, path) for name, path in TRAINING_LISTS.items() if wanted[name]}
    speakers = {name[:3] for name in corpus.training}
    counts = {
        "utterances in WSJ0's si_tr_s": (len(corpus.training), CORPUS_SIZE),
        "speakers in WSJ0's si_tr_s": (len(speakers), CORPUS_SPEAKERS),
    } | {
        f"utterances in {LISTS[name].format(number)}": (len(files), SET_SIZE)
        for name, conditions in sets.items()
        for number, files in enumerate(conditions.values(), 1)
    }
    check_counts(counts, args.partial == "true")
    held_out = {name for conditions in sets.values() for files in conditions.values() for name in files}
    sources = {f"{args.wsj0}: si_tr_s": corpus.training} | {str(root / TRAINING_LISTS[n]): lists[n] for n in lists}
    for source, files in sources.items():
        if shared := sorted({name[:3] for name in files} & {name[:3] for name in held_out}):
            raise InputError(f"{source} holds {shared[0]}, who is a dev or test speaker of Aurora 4")

    bigram, gather = corpus.bigram(), Gatherer(corpus, held_out.union(*sources.values()), args.data)
    training = {"train": gather.transcribed("train", corpus.training)}
    read_audio(training["train"][0].audio)  # a decoder that does not work fails here, not in stage 2
    training |= {name: gather.listed(name, files) for name, files in lists.items()}
    mixed = {name: {c: gather.listed(name, files, c) for c, files in own.items()} for name, own in sets.items()}
    if args.partial != "true":
        kept = {name: sum(map(len, conditions.values())) for name, conditions in mixed.items()}
        gather.omissions.refuse_many(kept | {name: len(entries) for name, entries in training.items()})
    words = sum(len(entry.text.split()) for entry in mixed["test"]["clean"])
    print(f"The clean test set has {words} words, and {TEST_WORDS} are expected of a whole copy.")

    write_language(args.data / "local", bigram, [entry.text for entries in training.values() for entry in entries])
    write_conditions(args.data / "conditions.tsv", CONDITIONS)
    for name in TRAINING_LISTS.keys() - lists.keys():
        set_aside(args.data / name)
    for name, entries in training.items():
        write_set(args.data / name, entries)
    for name, conditions in mixed.items():
        references = {entry.key: Path(entry.audio) for entry in conditions["clean"]}  # set 01 serves all
        write_mixed(args.data / name, conditions, references, gather.omissions)
    gather.omissions.tell(args.data)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
