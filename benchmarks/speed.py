"""CPU time and memory of `lmsenh enhance`, against DeepFilterNet3 on the same audio, on one core in one run.

Our time is the whole command's, with its start-up, reading and writing, once the compile cache is warm.
DeepFilterNet3's is that of its network and resampling alone, on the first channel.
Memory leaves out the model's shared mapping.
"""

import argparse
import os
import shlex
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from usage import lmsenh_usage

from lmsenh.io.audio.files import duration, read_audio
from lmsenh.io.kaldi.datadir import DataDir, read_data, write_data
from lmsenh.runtime.program import positive, run_main

LOCAL = Path(__file__).resolve().parents[1] / "local"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory with some minutes of noisy speech")
    parser.add_argument(
        "systems",
        nargs="+",
        metavar="SYSTEM",
        help="a model and any options of `lmsenh enhance`, as one word: 'exp/models/lms --set blends=1'",
    )
    parser.add_argument("--repeats", type=positive, default=3, help="in each, DeepFilterNet3 hears a part of DATA")


def length(data: DataDir) -> float:
    return sum(duration(utterance.source) for utterance in data.utterances)


def enhance(system: str, data: Path) -> tuple[float, float]:
    words = [system] if os.path.isdir(system) else shlex.split(system)
    with tempfile.TemporaryDirectory() as out:
        return lmsenh_usage("enhance", *words, "--jobs=1", "--data-dir", data, out)


def warm_up(systems: list[str], data: DataDir) -> None:
    """One utterance fills the compile cache, and shows a mistyped system before anything is timed."""
    with tempfile.TemporaryDirectory() as first:
        write_data(Path(first), data.subset([data.utterances[0].key]).tables)
        for system in systems:
            enhance(system, Path(first))
        peer_seconds(read_data(Path(first)))


def peer_seconds(data: DataDir) -> float:
    sys.path.append(str(LOCAL))
    load, total = import_module("dfn3").load, 0.0
    for utterance in data.utterances:
        (audio, rate), network = read_audio(utterance.source), load()
        start = time.process_time()
        network(audio[:, 0], rate)
        total += time.process_time() - start
    return total


def run(args: argparse.Namespace) -> int:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # children inherit it, and size their thread pools by it
    data = read_data(args.data)
    seconds, keys = length(data), [utterance.key for utterance in data.utterances]
    warm_up(args.systems, data)
    peer, usage = [], []
    for turn in range(turns := min(args.repeats, len(keys))):  # in turns, since a shared machine's speed drifts
        part = data.subset(keys[turn::turns])
        peer.append(peer_seconds(part) / length(part))
        usage.append([enhance(system, args.data) for system in args.systems])
    print(f"{len(keys)} utterances, {seconds:.0f} s of audio\n")
    print("| System | CPU s per s | Against DeepFilterNet3 | Its range | Own memory, MB |\n|---|---|---|---|---|")
    print(f"| DeepFilterNet3 | {np.median(peer):.4f} | 1.00 | | |")
    for system, (cpu, memory) in zip(args.systems, np.transpose(usage, (1, 2, 0)), strict=True):
        ratios = cpu / seconds / peer
        figures = f"{np.median(cpu) / seconds:.4f} | {np.median(ratios):.2f} | {ratios.min():.2f} to {ratios.max():.2f}"
        print(f"| `{system}` | {figures} | {memory.max():.0f} |")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
