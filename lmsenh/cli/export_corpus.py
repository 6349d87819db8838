"""Write an LMS model's corpus as Kaldi tables: feats.{ark,scp} (log-mel) and gaussians.{ark,scp} (sequences)."""

import argparse
from pathlib import Path

import numpy as np

from lmsenh.errors import InputError
from lmsenh.io.kaldi.ark import write_ark
from lmsenh.io.kaldi.tables import write_table
from lmsenh.io.model import find_model, read_arrays, read_manifest
from lmsenh.jobs.step import Step, Work


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model directory, or lms (the built-in model)")
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory to write")


def run(args: argparse.Namespace) -> int:
    model = find_model(args.model)
    manifest = read_manifest(model)
    if manifest.method != "lms":
        raise InputError(f"{args.model}: is a model of another method: {manifest.method}, not lms")
    arrays = read_arrays(model, manifest)
    spans = sorted(zip(manifest.info["keys"], arrays["starts"][:-1], arrays["starts"][1:], strict=True))

    def make(work: Work) -> None:
        for name, array, dtype in (("feats", "features", np.float32), ("gaussians", "labels", np.int32)):
            entries = ((key, arrays[array][start:end].astype(dtype)) for key, start, end in spans)
            table = write_ark(work.output(f"{name}.ark"), entries, args.out / f"{name}.ark")
            write_table(work.output(f"{name}.scp"), table)

    Step(args.out, "corpus", {}, [model], make, always=True).run()
    return 0
