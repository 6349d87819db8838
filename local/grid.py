"""GRID's talker 1 as dry data directories, and the room that stage 1 puts him in."""

import argparse
import shutil
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.acoustics import read_room
from lmsenh.io.atomic import atomic
from lmsenh.io.folder import audio_files
from lmsenh.io.tables import read_table
from lmsenh.program import run_main
from lmsenh.recipe.corpus import Entry, add_corpus_arguments, find_root, write_set
from lmsenh.recipe.download import fetch, fetch_archive, github_file
from lmsenh.recipe.grid import sentence, write_language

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
    corpus = {
        file.stem: Entry(f"{SPEAKER}-{file.stem}", SPEAKER, file, text)
        for file in audio_files(folder)
        if (text := sentence(file.stem))
    }
    dev, test = (read_table(LISTS / f"{name}.list", allow_empty=True) for name in ("dev", "test"))
    if missing := [code for code in [*dev, *test] if code not in corpus]:
        raise InputError(f"{folder} lacks {len(missing)} of the dev and test sentences, such as {missing[0]}")

    room = args.rir or fetch(ROOM_URL, ROOM_CHECKSUM, args.downloads / "room_a.sofa", "--rir")
    read_room(room)
    with atomic(args.data / "local/room.sofa") as copy:
        shutil.copyfile(room, copy)
    write_language(args.data / "local")
    write_set(args.data / "train_clean", (corpus[code] for code in corpus.keys() - dev.keys() - test.keys()))
    write_set(args.data / "dev_clean", (corpus[code] for code in dev))
    write_set(args.data / "test_clean", (corpus[code] for code in test))
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
