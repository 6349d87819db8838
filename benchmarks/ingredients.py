"""What each ingredient of default LMS is worth: the quality with that one taken out."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from quality import HEADINGS, drawn, quality

import lmsenh
from lmsenh.cli import positive, run_main
from lmsenh.errors import InputError
from lmsenh.lms.environment import STATES
from lmsenh.lms.matching import Candidates


def unscored(y: Any, corpus: Any, positions: np.ndarray, *rest: Any) -> Candidates:
    zeros = np.zeros(positions.shape, np.float32)
    return Candidates(positions, zeros, zeros)


WITHOUT: dict[str, dict[str, Any]] = {
    "Nothing": {},
    "Noise states": {"environment._STATE_SCORES": np.where(STATES == 0, 0, -1e4)},
    "Slow movement of the noise": {"environment._FIELDS": ()},
    "The channel": {"channel": False},
    "Heavy tails in the channel's prior": {"environment._cauchy": lambda at, precision, scale: 0 * at + precision},
    "All matches but one a window": {"candidates": 1},
    "Rescoring": {"matching.rescore": unscored},
    "The second pass": {"iterations": 1},
    "Both blends": {"windows._BLENDS": 0},
    "The second blend": {"windows._BLENDS": 1},
    "The blend's regions": {"blending.REGIONS": 1},
    "Harmonics": {"gains.with_harmonics": lambda observed, speech, noise: speech},
    "The noise's detail": {"gains._lasting_detail": lambda *_: 1, "gains._passing_detail": lambda *_: 1},
    "Uncertainty in the gain": {"gains.expected_gain": lambda observed, speech, noise: speech / (speech + noise)},
    "Raising weakened bands": {"posterior._UNDONE": 0},
    "Filling lost bands": {"posterior.fill_gains": lambda *_: 1},
    "The filter's share in the features": {"posterior._FILTERED": 0},
}
"""A name with a dot is replaced below `lmsenh.lms`; one without is a setting."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an LMS model")
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory of noisy speech, with spk1.scp")
    parser.add_argument("--utterances", type=positive, default=36, help="drawn from DATA")


def run(args: argparse.Namespace) -> int:
    if lmsenh.load(args.model).name != "lms":
        raise InputError(f"{args.model}: is not an LMS model")
    data = drawn(args.data, args.utterances)
    print(f"| Taken out | {HEADINGS} |\n|---|---|---|---|---|")
    for name, changes in WITHOUT.items():
        with ExitStack() as patches:
            settings = {}
            for target, value in changes.items():
                if "." in target:
                    patches.enter_context(patch(f"lmsenh.lms.{target}", value))
                else:
                    settings[target] = value
            print(f"| {name} | {quality(lmsenh.load(args.model, 'default', **settings).method, data)} |", flush=True)
    print(f"| Everything: unprocessed | {quality(None, data)} |")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
