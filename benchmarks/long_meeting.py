"""Time and memory of `lmsenh enhance --rttm` on a long session of eight microphones, in a file each.

    python benchmarks/long_meeting.py MODEL CLEAN_DATA [--minutes 120] [--every 1]

One simulated meeting of the speech in CLEAN_DATA is repeated. With --every N, only every Nth repetition has turns,
which shortens the run and leaves the files as long. It needs Linux.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from usage import lmsenh_usage

from lmsenh.dsp import RATE
from lmsenh.io.audio.files import read_audio, write_blocks
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.protocols.meetings import Meetings


class EightMicrophones(Meetings):
    array = "circle8"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=120)
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    data, protocol = (
        read_data(args.data),
        EightMicrophones([13], {"white": np.random.default_rng(0).normal(size=1 << 21)}),
    )
    session = protocol.sessions(data.tables["utt2spk"], "test")[1]
    speakers = [data.tables["utt2spk"][key] for key in session.keys]
    mixed = protocol.session(session, speakers, [read_audio(data.source(key), RATE)[0] for key in session.keys])
    repeats = max(round(60 * args.minutes * RATE / len(mixed.audio)), 1)
    turns = [
        (speaker, (repeat * len(mixed.audio) + start) / RATE, len(reference) / RATE)
        for repeat in range(0, repeats, args.every)
        for speaker, start, reference in zip(speakers, mixed.starts, mixed.references, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"m.CH{number}.wav") for number in range(1, mixed.audio.shape[1] + 1)]
        for file, channel in zip(files, mixed.audio.T, strict=True):
            write_blocks(file, [channel] * repeats, RATE)
        rttm = Path(folder, "rttm")
        rttm.write_text("".join(f"SPEAKER m 1 {start} {length} - - {name}\n" for name, start, length in turns))
        seconds, memory = lmsenh_usage("enhance", "--jobs", "1", "--rttm", rttm, args.model, *files, f"{folder}/out")
    print("| Session, min | Turns, min | CPU seconds | Own memory, MB |\n|---|---|---|---|")
    spoken = sum(length for *_, length in turns) / 60
    print(f"| {repeats * len(mixed.audio) / RATE / 60:.0f} | {spoken:.1f} | {seconds:.0f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
