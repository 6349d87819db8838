"""Quality and speed of default LMS against the size of its corpus, on one core in one run.

Each corpus is a random draw of utterances. Training is timed as the whole command. Enhancement is timed without
start-up and files, as is DeepFilterNet3.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from quality import HEADINGS, drawn, quality
from speed import peer_seconds
from usage import lmsenh_usage

import lmsenh
from lmsenh.io.audio.files import duration
from lmsenh.io.kaldi.datadir import read_data, write_data
from lmsenh.runtime.program import positive, run_main


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", type=Path, metavar="TRAIN", help="a data directory of clean speech")
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory of noisy speech, with spk1.scp")
    parser.add_argument("--parts", type=positive, nargs="+", default=[100, 10, 1], help="N takes one Nth of TRAIN")
    parser.add_argument("--utterances", type=positive, default=36, help="drawn from DATA")


def run(args: argparse.Namespace) -> int:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    train, data = read_data(args.train), drawn(args.data, args.utterances)
    utterances = train.utterances
    utterances = [utterances[index] for index in np.random.default_rng(0).permutation(len(utterances))]
    peer = peer_seconds(data)
    print(f"| Corpus, min | {HEADINGS} | CPU against DeepFilterNet3 | Training, CPU s |\n|---|---|---|---|---|---|---|")
    for part in args.parts:
        chosen = utterances[::part]
        with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as model:
            write_data(Path(corpus), train.subset(utterance.key for utterance in chosen).tables)
            training, _ = lmsenh_usage("train", "lms", "--jobs=1", corpus, model)
            method = lmsenh.load(model).method
            quality(method, drawn(args.data, 1))  # loads the compiled code
            found = quality(method, data)
        minutes = sum(duration(utterance.source) for utterance in chosen) / 60
        print(f"| {minutes:.1f} | {found} | {found.cpu / peer:.2f} | {training:.0f} |", flush=True)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
