"""VoiceBank-DEMAND (Valentini-Botinhao, 2017): its test set, which comes mixed, and any clean training speech."""

import argparse
from pathlib import Path

from licensed import set_aside

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.csv_tables import csv_text
from lmsenh.io.kaldi.datadir import DataDir, read_data, write_data
from lmsenh.io.mixing.conditions import ALL, write_conditions
from lmsenh.io.sets.matching import matching_audio
from lmsenh.io.sets.transcripts import read_text
from lmsenh.protocols.conditions import Condition
from lmsenh.recipe.corpus import add_corpus_arguments, find_root
from lmsenh.runtime.program import run_main

LAYOUTS = {"the official folders": "noisy_testset_wav", "a copy, with clean/ beside it": "noisy"}
TRAINING = "clean_trainset_28spk_wav"
TEST_SIZE = 824
PUBLISHED = [
    ("system", "source", "pesq_wb", "csig", "cbak", "covl", "stoi"),
    ("unprocessed", "as papers on this set print it", "1.97", "3.35", "2.44", "2.63", "0.921"),
    ("DeepFilterNet3", "Schröter et al., 2023, on the 48 kHz files", "3.17", "4.34", "3.61", "3.77", "0.944"),
]


def read_set(folder: Path) -> dict[str, dict[str, str]]:
    """An utterance's id is its file's name, such as p232_001, which starts with the speaker."""
    locations = read_data(folder).tables["wav.scp"].values()
    audio = {Path(location).stem: location for location in locations}
    if len(audio) < len(locations):
        raise InputError(f"{folder}: has several files of one name")
    return {"wav.scp": audio, "utt2spk": {key: key.partition("_")[0] for key in audio}}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help="a copy of VoiceBank-DEMAND")


def run(args: argparse.Namespace) -> int:
    if not args.speech:
        raise InputError("name your copy of the corpus: --speech DIR")
    root = find_root(args.speech.absolute(), LAYOUTS)
    noisy = next(name for name in LAYOUTS.values() if (root / name).exists())
    test = read_set(root / noisy)
    keys = list(test["wav.scp"])
    test["spk1.scp"] = matching_audio(DataDir(test), root / noisy.replace("noisy", "clean"))
    test["utt2condition"] = dict.fromkeys(keys, ALL)
    if texts := {path.stem: path for path in root.glob("testset_txt/**/*.txt")}:
        if bare := [key for key in keys if key not in texts]:
            raise InputError(f"{root / 'testset_txt'}: has no transcript of {bare[0]}")
        test["text"] = {key: " ".join(read_text(texts[key]).split()) for key in keys}
    if (root / TRAINING).exists():
        train = read_set(root / TRAINING)
        if shared := {*train["utt2spk"].values()} & {*test["utt2spk"].values()}:
            raise InputError(f"{root / TRAINING}: holds the test speaker {min(shared)}")
        write_data(args.data / "train", train)
    else:
        set_aside(args.data / "train")
    is_whole = len(keys) == TEST_SIZE
    warning = f"The test set has {len(keys)} utterances, not {TEST_SIZE}, so no published figure compares with these.\n"
    write_text(args.data / "warnings.txt", "" if is_whole else warning)
    write_text(args.data / "published.tsv", csv_text(PUBLISHED[0], PUBLISHED[1:] * is_whole, separator="\t"))
    write_conditions(args.data / "conditions.tsv", [Condition(ALL)])
    write_data(args.data / "test", test)
    print(f"test: {len(keys)} utterances" if is_whole else warning.strip())
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
