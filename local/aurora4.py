"""Aurora 4's 14 dev and test sets, with WSJ0's SI-TR-S as the clean corpus, and its transcripts and 5k bigram."""

import argparse
from pathlib import Path

import numpy as np
import wsj0
from licensed import add_licensed_arguments, check_counts, write_mixed
from tqdm import tqdm

from lmsenh.asr import ngrams
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic, file_name
from lmsenh.io.audio import read_audio, write_audio
from lmsenh.io.conditions import write_conditions
from lmsenh.io.tables import read_lines
from lmsenh.program import run_main
from lmsenh.protocols.aurora import aurora_conditions
from lmsenh.recipe.corpus import Entry, find_root, write_cmu_lexicon, write_set

CONDITIONS = aurora_conditions(["car", "babble", "restaurant", "street", "airport", "train"])  # sets 01 to 14
LISTS = {"dev": "lists/devtest{:02}_0330_16k.list", "test": "lists/test{:02}_0330_16k.list"}
LAYOUTS = {"Aurora 4 at 16 kHz": LISTS["test"].format(1)}
SET_SIZE, TEST_WORDS, CORPUS_SIZE, CORPUS_SPEAKERS = 330, 5353, 12776, 101


def read_list(root: Path, name: str) -> dict[str, Path]:
    """Utterance id -> file. Some copies keep a set one folder deeper than its list says."""
    bases, files = [root, *sorted(root.glob("*/"))], {}
    for number, line in read_lines(root / name):
        listed = line.split()[0].lstrip("/")
        path = next((base / listed for base in bases if (base / listed).is_file()), None)
        if not path:
            raise InputError(f"{root / name}, line {number}: {listed} is not in {root}, nor one folder deeper")
        files[path.stem.lower()] = path
    if not files:
        raise InputError(f"{root / name}: lists no utterances")
    return files


def read_sets(root: Path, pattern: str) -> dict[str, dict[str, Path]]:
    """Condition -> utterance id -> file. Set 01 is the clean reference of all."""
    sets = {condition.name: read_list(root, pattern.format(n)) for n, condition in enumerate(CONDITIONS, 1)}
    for number, files in enumerate(sets.values(), 1):
        if extra := sorted(files.keys() - sets["clean"].keys()):
            raise InputError(f"{root / pattern.format(number)} lists {extra[0]}, which set 01 lacks")
    return sets


def with_header(path: Path, copy: Path) -> Path:
    """The file itself if it has been converted, or else a WAV copy of its headerless big-endian samples."""
    samples = path.read_bytes()
    if samples.startswith((b"RIFF", b"NIST_1A")):
        return path
    if not samples or len(samples) % 2:
        raise InputError(f"{path}: {len(samples)} bytes are not 16-bit audio; the file is cut short")
    write_audio(copy, np.frombuffer(samples, ">i2") / 32768, RATE)
    return copy


def write_language(folder: Path, bigram: bytes, texts: list[str]) -> None:
    """Write lm.arpa, and a lexicon of its words and the training text's."""
    with atomic(folder / "lm.arpa") as temporary:
        temporary.write_bytes(bigram)
    vocabulary = ngrams.vocabulary_of(ngrams.read_arpa(folder / "lm.arpa"))
    words = vocabulary.union(*map(str.split, texts)) - {"<UNK>"}
    write_cmu_lexicon(folder / "lexicon.txt", words, wsj0.compounds(words))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_licensed_arguments(parser, "Aurora 4")
    parser.add_argument("--wsj0", type=Path, help="your copy of WSJ0")


def run(args: argparse.Namespace) -> int:
    if not args.speech or not args.wsj0:
        raise InputError("name your copies of both corpora: --speech AURORA4_DIR --wsj0 WSJ0_DIR")
    root, corpus = find_root(args.speech.absolute(), LAYOUTS), wsj0.Wsj0(args.wsj0)
    sets = {name: read_sets(root, pattern) for name, pattern in LISTS.items()}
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
    held_out = [*sets["dev"]["clean"], *sets["test"]["clean"]]
    if shared := sorted(speakers & {name[:3] for name in held_out}):
        raise InputError(f"{args.wsj0}: si_tr_s holds {shared[0]}, who is a dev or test speaker of Aurora 4")

    texts, bigram = corpus.transcripts([*corpus.training, *held_out]), corpus.bigram()
    training = [Entry(name, name[:3], path, texts[name]) for name, path in corpus.training.items()]
    read_audio(training[0].audio)  # a decoder that does not work fails here, not in stage 2
    words = sum(len(texts[name].split()) for name in sets["test"]["clean"])
    print(f"Each test set has {words} words, and {TEST_WORDS} are expected of a whole copy.")

    write_language(args.data / "local", bigram, [entry.text for entry in training])
    write_conditions(args.data / "conditions.tsv", CONDITIONS)
    write_set(args.data / "train", training)
    for set_name, conditions in sets.items():
        entries = {}
        for condition, files in tqdm(conditions.items(), set_name, unit="set", disable=None):
            folder = args.data.absolute() / "audio" / set_name / condition
            entries[condition] = [
                Entry(name, name[:3], with_header(path, folder / f"{file_name(name)}.wav"), texts[name])
                for name, path in files.items()
            ]
        write_mixed(args.data / set_name, entries, {entry.key: Path(entry.audio) for entry in entries["clean"]})
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
