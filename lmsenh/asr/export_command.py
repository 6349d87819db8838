"""Write a data directory's features as HTK files, with their script list and an MLF of the transcripts."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.asr.features import read_features
from lmsenh.asr.inputs import Speech
from lmsenh.cli.options import add_job_arguments
from lmsenh.dsp.kaldi_mfcc import CEPSTRA
from lmsenh.io.atomic import file_name, write_text
from lmsenh.io.htk import MFCC_0_D_A_Z, write_htk
from lmsenh.io.mlf import format_mlf, quoted
from lmsenh.jobs.runner import Item, Runner
from lmsenh.jobs.stamps import owned
from lmsenh.jobs.task import Output, Task

SCRIPT, LABELS = "features.scp", "words.mlf"


def in_htk_order(features: np.ndarray) -> np.ndarray:
    """Move C0 to the end of the cepstra and of each of their differences, and give it HTK's scale."""
    blocks = np.roll(features.reshape(len(features), 3, CEPSTRA), -1, axis=2)
    blocks[..., -1] *= np.sqrt(2)
    return blocks.reshape(features.shape)


class Export(Task):
    def run(self, item: Any, output: Output) -> str:
        name = f"features/{file_name(item['key'])}.mfc"
        write_htk(output(name), in_htk_order(read_features(item)), MFCC_0_D_A_Z)
        return name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a data directory")
    parser.add_argument("out", type=Path, help="a new directory")
    parser.add_argument(
        "--input", choices=["auto", "audio", "feats"], default="auto", help="auto is feats.scp where there is one"
    )
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    speech = Speech(args.data, args.input, transcribed=False)
    items = [Item(one.key, speech.entries[one.key], depends=speech.identity(one)) for one in speech.data.utterances]
    with owned(args.out, "htk"), Runner(args.jobs, args.cmd) as runner:
        for name in (SCRIPT, LABELS):
            (args.out / name).unlink(missing_ok=True)
        names = runner.map(Export, None, items, args.out, "export", "utt")
        if speech.texts:
            write_text(args.out / LABELS, format_mlf(speech.texts))
        paths = [quoted(str(args.out.absolute() / name)) for name in names.values()]
        write_text(args.out / SCRIPT, "".join(f"{path}\n" for path in paths))
    print(f"{args.out / SCRIPT}: {len(paths)} files of kind MFCC_0_D_A_Z, from the {speech.kind} of {args.data}")
    return 0
