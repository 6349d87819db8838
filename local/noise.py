"""Gather the noise: the user's, a downloaded collection, or the demo's synthetic one."""

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from lmsenh.dsp import RATE
from lmsenh.io.audio.files import write_audio
from lmsenh.protocols.signals import at_level, in_16_bits, seeded
from lmsenh.recipe.corpus import add_corpus_arguments
from lmsenh.recipe.download import fetch, github_file
from lmsenh.recipe.noise import noise_types, write_noise
from lmsenh.runtime.program import run_main

SOURCES = Path(__file__).with_name("noise_sources.tsv")
SECONDS = 30


def download(collection: str, folder: Path) -> None:
    for row in csv.DictReader(SOURCES.read_text().splitlines(), delimiter="\t"):
        if row["collection"] == collection:
            url = github_file(row["repository"], row["commit"], row["path"])
            fetch(url, f"sha256:{row['sha256']}", folder / row["file"], "--noise")


def synthesise(folder: Path) -> None:
    """A steady fan with a motor's hum, and traffic that swells as each car passes."""
    rng, time = seeded("noise"), np.arange(SECONDS * RATE) / RATE

    def rush(cutoff: float) -> np.ndarray:
        return at_level(sosfilt(butter(1, cutoff, fs=RATE, output="sos"), rng.normal(size=len(time))))

    hum = at_level(np.sin(2 * np.pi * 110 * np.outer(time, np.arange(1, 9))) @ (1 / np.arange(1, 9)), -6)
    cars = (1 / (1 + ((time[:, None] - rng.uniform(0, SECONDS, 10)) / 0.6) ** 2)).sum(axis=1)
    write_audio(folder / "fan.wav", in_16_bits(rush(600) + hum), RATE)
    write_audio(folder / "traffic.wav", in_16_bits(rush(150) + cars * rush(1200)), RATE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--noise", type=Path, help="a folder of recordings, a data directory or a manifest")
    parser.add_argument("--default", choices=("public", "home", "events", "synthetic"), default="public")


def run(args: argparse.Namespace) -> int:
    folder = args.noise or args.downloads / "noise" / args.default
    if not args.noise and args.default == "synthetic":
        synthesise(folder)
    elif not args.noise:
        download(args.default, folder)
    types = noise_types(folder)
    write_noise(args.data, types)
    print(f"noise: {' '.join(sorted(types))}")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
