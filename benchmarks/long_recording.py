"""Time and memory of `lmsenh enhance` on one long file, against one a tenth as long.

    python benchmarks/long_recording.py MODEL NOISY_DATA [--minutes 60]

The files are the utterances of NOISY_DATA joined end to end, so the noise changes every few seconds. The longer
repeats the shorter ten times. Memory is the process's own, without the model's shared mapping; it needs Linux.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from lmsenh.io.audio import read_audio, write_blocks
from lmsenh.io.datadir import read_data
from lmsenh.method import RATE


def joined(data: Path, seconds: float) -> np.ndarray:
    parts, samples = list[np.ndarray](), round(seconds * RATE)
    utterances = itertools.cycle(read_data(data).utterances)
    while sum(map(len, parts)) < samples:
        parts.append(read_audio(next(utterances).source, RATE)[0])
    return np.concatenate(parts)[:samples]


def measure(model: str, audio: np.ndarray, repeats: int) -> tuple[float, float]:
    """CPU seconds, and the peak of anonymous memory in MB, sampled every 20 ms."""
    with tempfile.TemporaryDirectory() as folder:
        write_blocks(Path(folder, "in.wav"), [audio] * repeats, RATE, audio.shape[1])
        command = [sys.executable, "-m", "lmsenh", "enhance", model, f"{folder}/in.wav", f"{folder}/out.wav"]
        before, peak = os.times(), 0
        with subprocess.Popen(command) as process:
            while process.poll() is None:
                found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                peak = max(peak, int(found[1]) if found else 0)
                time.sleep(0.02)
        if process.returncode:
            raise SystemExit(process.returncode)
        return sum(os.times()[2:4]) - sum(before[2:4]), peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=60, help="the length of the longer file")
    args = parser.parse_args()
    audio = joined(args.data, args.minutes * 6)
    measure(args.model, audio[: 2 * RATE], 1)  # fills the compile cache
    (short, short_memory), (long, long_memory) = (measure(args.model, audio, repeats) for repeats in (1, 10))
    print("| Minutes | CPU seconds | Own memory, MB |\n|---|---|---|")
    print(f"| {args.minutes / 10:g} | {short:.1f} | {short_memory:.0f} |")
    print(f"| {args.minutes:g} | {long:.1f} | {long_memory:.0f} |")
    print(f"\nTen times the length took {long / short:.2f} times the CPU time.")


if __name__ == "__main__":
    main()
