"""CPU time of the paper's LMS with a free channel and six iterations, without start-up and files."""

import argparse
import os
from pathlib import Path

from quality import drawn, quality
from speed import peer_seconds

import lmsenh
from lmsenh.io.audio import duration
from lmsenh.program import positive, run_main


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an LMS model, trained with --preset paper")
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory of noisy speech, with spk1.scp")
    parser.add_argument("--utterances", type=positive, default=10, help="drawn from DATA")


def run(args: argparse.Namespace) -> int:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    method, data = lmsenh.load(args.model, "paper").method, drawn(args.data, args.utterances)
    quality(method, drawn(args.data, 1))  # loads the compiled code
    cpu = quality(method, data).cpu
    seconds = sum(duration(utterance.source) for utterance in data.utterances)
    print(f"{cpu / seconds:.2f} s of CPU for a second of audio, {cpu / peer_seconds(data):.1f} times DeepFilterNet3's")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
