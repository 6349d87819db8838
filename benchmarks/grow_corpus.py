"""Write an LMS model of any length for speed tests alone, from perturbed copies of another model's corpus.

It holds no new speech, so it says nothing about quality. Arrays that run along the corpus's frames are repeated,
and all others are kept as they are. 25 hours take about 4 GB of disk with the audio, and 1.3 GB of memory to make.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.model import read_arrays, read_manifest, write_model
from lmsenh.lms.corpus.features import HOP
from lmsenh.method import Trained
from lmsenh.runtime.program import run_main

SWAPPED = 0.3  # of the labels in each copy
NEIGHBOURS = 8  # the nearest Gaussians, among which a swapped label is drawn
JITTER = 0.3  # standard deviation of what is added to the log powers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("hours", type=float, metavar="HOURS")
    parser.add_argument("out", type=Path, metavar="OUT", help="a directory that does not exist yet")


def swapped_labels(labels: np.ndarray, means: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """The first `size` labels for each size, so changed that the copies do not tie in the scan."""
    rng = np.random.default_rng(0)
    nearest = np.argsort(cdist(means, means), axis=1)[:, : NEIGHBOURS + 1].astype(labels.dtype)  # itself comes first
    ranks = (rng.integers(1, NEIGHBOURS + 1, size) * (rng.random(size) < SWAPPED) for size in sizes)
    return [nearest[labels[: len(rank)], rank % nearest.shape[1]] for rank in ranks]


def jittered_features(features: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Each copy takes the same random numbers from another row on, which is quicker than drawing new ones."""
    noise = JITTER * np.random.default_rng(1).standard_normal((sizes[0] + len(sizes), features.shape[1]), np.float32)
    exact = features[: sizes[0]].astype(np.float32)
    return [(exact[:size] + noise[copy : copy + size]).astype(features.dtype) for copy, size in enumerate(sizes)]


def run(args: argparse.Namespace) -> int:
    manifest = read_manifest(args.model)
    if manifest.method != "lms":
        raise InputError(f"{args.model}: is a model of {manifest.method}, not of lms")
    if not 0 < args.hours <= 1000:
        raise InputError(f"HOURS must be above 0 and at most 1000, not {args.hours}")
    args.out.mkdir(parents=True)
    arrays = read_arrays(args.model, manifest)
    starts, frames = arrays["starts"], len(arrays["labels"])
    whole, rest = divmod(int(np.ceil(args.hours * 3600 * RATE / HOP)), frames)
    counts = [len(starts) - 1] * whole + [int(np.searchsorted(starts, rest))]  # utterances in each copy
    sizes = starts[counts].tolist()
    repeated = {
        name: [array[: size * len(array) // frames] for size in sizes]
        for name, array in arrays.items()
        if array.ndim and len(array) % frames == 0
    }
    repeated["labels"] = swapped_labels(arrays["labels"], arrays["means"], sizes)
    repeated["features"] = jittered_features(arrays["features"], sizes)
    starts = np.cumsum(np.concatenate([[0], *(np.diff(starts)[:count] for count in counts)]))
    keys = [f"{key}-copy{copy}" for copy, count in enumerate(counts) for key in manifest.info["keys"][:count]]
    info = {**manifest.info, "seconds": sum(sizes) * HOP / RATE, "keys": keys}
    grown = Trained({**arrays, **repeated, "starts": starts}, info)
    write_model(args.out.joinpath, manifest.method, manifest.preset, manifest.settings, grown)
    print(f"{args.out} holds {info['seconds'] / 3600:.2f} hours in {len(keys)} utterances")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
