"""Time and memory of `lmsenh enhance` on one long file, against one a tenth as long.

    python benchmarks/long_recording.py MODEL NOISY_DATA [--minutes 60]

The files are the utterances of NOISY_DATA joined end to end, so the noise changes every few seconds. The longer
repeats the shorter ten times. Memory is the process's own, without the model's shared mapping; it needs Linux.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from usage import lmsenh_usage

from lmsenh.dsp import RATE
from lmsenh.io.audio import read_audio, write_blocks
from lmsenh.io.datadir import read_data


def joined(data: Path, seconds: float) -> np.ndarray:
    parts, samples = list[np.ndarray](), round(seconds * RATE)
    utterances = itertools.cycle(read_data(data).utterances)
    while sum(map(len, parts)) < samples:
        parts.append(read_audio(next(utterances).source, RATE)[0])
    return np.concatenate(parts)[:samples]


def measure(model: str, audio: np.ndarray, repeats: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        write_blocks(Path(folder, "in.wav"), [audio] * repeats, RATE, audio.shape[1])
        return lmsenh_usage("enhance", model, f"{folder}/in.wav", f"{folder}/out.wav")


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
