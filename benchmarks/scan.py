"""Cells a second of the LMS scan, against a C program that only sums, on random scores and labels. It needs gcc.

A cell is one input frame against one corpus frame. Our time includes laying out the table and keeping the shortlists,
and the lanes that overlap from one pass to the next count once.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from lmsenh.lms.scan import shortlist
from lmsenh.runtime.program import positive, run_main

CEILING = Path(__file__).with_name("scan_ceiling.c")
GAUSSIANS = 4096
UTTERANCE = 700  # frames: the mean of the paper's corpus
LENGTH, CANDIDATES, SPACING = 16, 64, 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus-frames", type=positive, default=9_000_000, help="default: 25 hours")
    parser.add_argument("--input-frames", type=positive, default=1000, help="default: 10 seconds")
    parser.add_argument("--repeats", type=positive, default=5)


def scan_rate(table: np.ndarray, labels: np.ndarray) -> float:
    starts = np.append(np.arange(0, len(labels), UTTERANCE), len(labels))
    start = time.process_time()
    shortlist(table, labels, starts, LENGTH, CANDIDATES, SPACING)
    return len(table) * len(labels) / (time.process_time() - start) / 1e9


def run(args: argparse.Namespace) -> int:
    rng = np.random.default_rng(0)
    table = rng.integers(-400, 0, (args.input_frames, GAUSSIANS), np.int16)
    labels = rng.integers(0, GAUSSIANS, args.corpus_frames, np.uint16)
    scan_rate(table, labels[:UTTERANCE])  # compiles
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "ceiling")
        subprocess.run(["gcc", "-O3", "-march=native", CEILING, "-o", program], check=True)
        sizes = map(str, (GAUSSIANS, args.corpus_frames, -(-args.input_frames // 128)))
        command = [str(program), *sizes]
        for _ in range(args.repeats):
            ours, ceiling = scan_rate(table, labels), float(subprocess.check_output(command))
            ratios.append(ours / ceiling)
            print(f"10^9 cells a second: scan {ours:.1f}, ceiling {ceiling:.1f}: {ratios[-1]:.0%}", flush=True)
    print(f"median {statistics.median(ratios):.0%} of the ceiling")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
