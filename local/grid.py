"""GRID's speaker 1 as dry data directories, and the room that stage 1 puts him in."""

import argparse
import shutil
from pathlib import Path

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic
from lmsenh.io.audio.files import file_source, read_audio, write_audio
from lmsenh.io.kaldi.tables import read_table
from lmsenh.io.mixing.acoustics import read_room
from lmsenh.io.sets.folder import audio_files
from lmsenh.protocols.signals import headroom, in_16_bits
from lmsenh.recipe.corpus import Entry, add_corpus_arguments, find_root, write_set
from lmsenh.recipe.download import fetch, fetch_archive, github_file
from lmsenh.recipe.grid import as_isolated, sentence, write_language
from lmsenh.runtime.program import run_main

URL = "https://zenodo.org/records/3625687/files/audio_25k.zip"
CHECKSUM = "md5:4b3ac37b1a258f55d1eebe657de491a9"
ROOM_URL = github_file(
    "IoSR-Surrey/RealRoomBRIRs", "b41d237c03d1fe535810954ac4a8496f4e88f8fc", "UniS_Room_A_BRIR_16k.sofa"
)
ROOM_CHECKSUM = "sha256:8a4e710e53ff751c32c674695ed1543f3f3f1a9d9fa93090c728ea08e71aee54"
LISTS = Path(__file__).resolve().parents[1] / "egs/grid"
LAYOUTS = {"GRID's audio_25k": "s1/??????.wav", "the same as FLAC": "s1/??????.flac"}
SPEAKER = "s01"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help="GRID's folder s1, or one that holds it")
    parser.add_argument("--rir", type=Path, help="measured room responses, as a SOFA file")


def run(args: argparse.Namespace) -> int:
    path = args.speech or fetch_archive(URL, CHECKSUM, args.downloads / "grid", "--speech", prefix="s1/")
    folder = path if path.name == "s1" else find_root(path, LAYOUTS) / "s1"
    corpus = {file.stem: file for file in audio_files(folder) if sentence(file.stem)}
    dev, test = (read_table(LISTS / f"{name}.list", allow_empty=True) for name in ("dev", "test"))
    if missing := [code for code in [*dev, *test] if code not in corpus]:
        raise InputError(f"{folder} lacks {len(missing)} of the dev and test sentences, such as {missing[0]}")

    room = args.rir or fetch(ROOM_URL, ROOM_CHECKSUM, args.downloads / "room_a.sofa", "--rir")
    read_room(room)
    with atomic(args.data / "local/room.sofa") as copy:
        shutil.copyfile(room, copy)
    write_language(args.data / "local")
    for name, codes in {"train": corpus.keys() - dev.keys() - test.keys(), "dev": dev, "test": test}.items():
        out = args.data / f"{name}_clean"
        write_set(out, (isolated(corpus[code], out / "wav") for code in codes))
    return 0


def isolated(recording: Path, folder: Path) -> Entry:
    """Write a sentence into the folder as CHiME-1 would hold it."""
    key = f"{SPEAKER}-{recording.stem}"
    speech = as_isolated(one_channel(read_audio(file_source(recording), RATE)[0]))
    with atomic(folder / f"{key}.wav") as path:
        write_audio(path, in_16_bits(speech * headroom(speech)), RATE)
    return Entry(key, SPEAKER, folder / f"{key}.wav", sentence(recording.stem) or "")


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
