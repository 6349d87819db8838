"""One short file from the command line, by the clock: the built-in model against local/dfn3.py.

The first run starts with an empty compile cache. Both programs run from bytecode, as they do when pip installs them.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import LOCAL

from lmsenh.io.audio.files import read_audio, write_audio
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.runtime.program import positive, run_main


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory, whose first utterance is taken")
    parser.add_argument("--seconds", type=positive, default=4, help="that are kept of it")
    parser.add_argument("--repeats", type=positive, default=7)


def seconds_of(folder: Path, *program: str | Path) -> float:
    (folder / "out.wav").unlink(missing_ok=True)
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    subprocess.run([sys.executable, *program, "in.wav", "out.wav"], cwd=folder, env=environment, check=True)
    return time.perf_counter() - start


def run(args: argparse.Namespace) -> int:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    audio, rate = read_audio(read_data(args.data).utterances[0].source)
    audio, ours = audio[: args.seconds * rate], ("-m", "lmsenh", "enhance", "lms")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_audio(folder / "in.wav", audio, rate)
        first = seconds_of(folder, *ours)
        pairs = [(seconds_of(folder, *ours), seconds_of(folder, LOCAL / "dfn3.py")) for _ in range(args.repeats)]
    own, peer = map(statistics.median, zip(*pairs, strict=True))
    print(f"{len(audio) / rate:.1f} s of audio: lmsenh {own:.2f} s, dfn3.py {peer:.2f} s, a ratio of {own / peer:.2f}")
    print(f"Compiling on the first run took {first - own:.1f} s more")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
