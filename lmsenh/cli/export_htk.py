"""Write a data directory's features as HTK files, with their script list, an MLF and HCopy's config."""

import argparse
from pathlib import Path

from lmsenh.asr.inputs import Speech
from lmsenh.cli.options import add_job_arguments, run_steps
from lmsenh.steps.export_htk import SCRIPT, export_htk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a data directory")
    parser.add_argument("out", type=Path, help="a new directory")
    parser.add_argument(
        "--input",
        choices=["auto", "audio", "feats"],
        default="auto",
        help="auto takes feats.scp if there is one, or else the audio",
    )
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    speech = Speech.of(args.data, args.input)
    status = run_steps(args, [export_htk(speech, args.out)])
    if not args.check:
        print(f"{args.out / SCRIPT}: files of kind MFCC_0_D_A_Z, from the {speech.kind} of {args.data}")
    return status
