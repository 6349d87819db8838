"""How much faster steps/enhance.sh is in several jobs than in one, by the clock. It needs an idle machine."""

import argparse
import hashlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.runtime.program import run_main

STEP = Path(__file__).resolve().parents[1] / "steps/enhance.sh"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model directory")
    parser.add_argument("data", help="a data directory with some minutes of noisy speech")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cmd", default="run.py", help="the launcher")
    parser.add_argument("--repeats", type=int, default=3)


def enhance(args: argparse.Namespace, jobs: int) -> tuple[float, str]:
    """The seconds that the whole step takes, and a digest of its audio."""
    with tempfile.TemporaryDirectory(dir=".") as out:  # not in /tmp, which a cluster's nodes do not share
        start = time.perf_counter()
        done = subprocess.run(
            [STEP, f"--nj={jobs}", f"--cmd={args.cmd}", args.model, args.data, out], stderr=subprocess.PIPE, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise InputError(done.stderr)
        digest = hashlib.sha256()
        for path in sorted(Path(out).glob("wav/*")):
            digest.update(path.read_bytes())
        return seconds, digest.hexdigest()


def run(args: argparse.Namespace) -> int:
    _, reference = enhance(args, args.jobs)  # also fills the compile and disk caches
    ratios, identical = [], True
    for _ in range(args.repeats):
        (one, first), (many, second) = enhance(args, 1), enhance(args, args.jobs)
        ratios.append(one / many)
        identical &= first == second == reference
        print(f"1 job {one:.1f} s, {args.jobs} jobs {many:.1f} s: {ratios[-1]:.2f}x", flush=True)
    print(f"median {statistics.median(ratios):.2f}x; the audio is {'identical' if identical else 'DIFFERENT'}")
    return 0 if identical else 1


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
