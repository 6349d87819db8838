"""What separate recorders cost an array.

    python benchmarks/clocks.py MODEL DATA

DATA is a data directory of arrays, with references in spk1.scp. The later half of each recording's channels is moved
to another clock. The figure is the mean SI-SDR in dB.
"""

import argparse
from pathlib import Path

import numpy as np
import soxr

import lmsenh
from lmsenh.dsp import RATE
from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.tables import read_table
from lmsenh.measures.si_sdr import scale_invariant_sdr

CLOCKS = (0, 0), (10, 0), (100, 0), (1000, 0), (100, 0.36), (100, -1.5)  # ppm fast, and seconds started earlier


def on_two_clocks(audio: np.ndarray, ppm: float, offset: float) -> np.ndarray:
    half, shift = audio.shape[1] // 2, round(offset * RATE)
    other = soxr.resample(audio[:, half:], 1, 1 + ppm * 1e-6)
    other = np.pad(other, [(max(shift, 0), len(audio)), (0, 0)])[max(-shift, 0) :]
    return np.hstack([audio[:, :half], other[: len(audio)]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    enhance, scores = lmsenh.load(args.model).enhance, []
    noisy, clean = (read_table(args.data / name) for name in ("wav.scp", "spk1.scp"))
    for key, path in noisy.items():
        audio, reference = read_audio(Path(path), RATE)[0], read_audio(Path(clean[key]), RATE)[0][:, 0]
        inputs = audio[:, 0], *(on_two_clocks(audio, *clock) for clock in CLOCKS)
        scores.append([scale_invariant_sdr(reference, enhance(each)) for each in inputs])
    names = "First microphone", *(f"{ppm} ppm, {offset} s" for ppm, offset in CLOCKS)
    for name, each in zip(names, np.transpose(scores), strict=True):
        print(
            f"| {name} | {each.mean():.1f} | {np.count_nonzero(each < np.array(scores)[:, 0])} of {len(each)} worse |"
        )


if __name__ == "__main__":
    main()
