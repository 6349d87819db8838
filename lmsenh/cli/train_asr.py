"""Stage 5: train a recogniser, or set up a pretrained one with the recipe's lexicon and language model. A stopped run
resumes.
"""

import argparse
from pathlib import Path

from lmsenh.asr.recogniser import Summary, Training
from lmsenh.asr.registry import AUTO, NAMES
from lmsenh.cli.options import add_job_arguments, boolean, optional_positive, run_steps
from lmsenh.runtime.program import positive
from lmsenh.steps.train_asr import train_asr


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a data directory with transcripts")
    add("language", type=Path, help="a folder with lexicon.txt, and perhaps lm.arpa[.gz] or grammar.txt")
    add("out", type=Path, help="the recogniser's directory")
    add("--recogniser", default=AUTO, help=f"{NAMES}; by default the first that is installed")
    add("--input", choices=["audio", "feats", "auto"], default="audio", help="auto is feats.scp where there is one")
    add("--leaves", type=optional_positive, help="tied states; by default from the amount of speech")
    add("--gaussians", type=optional_positive, help="Gaussians in the model; by default nine for each leaf")
    add("--passes", type=positive, default=20, help="re-estimations, for monophones and triphones each (default: 20)")
    add("--speaker-dependent", type=boolean, default=False, help="true also adapts a model to each training speaker")
    add("--c0", type=boolean, default=True, help="false drops C0 and its differences, as the LMS paper does")
    add("--lda", type=boolean, default=False, help="true replaces the differences by LDA+MLLT on nine spliced frames")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    size = args.leaves or 0, args.gaussians or 0, args.passes
    training = Training(args.data, args.language, args.input, *size, args.speaker_dependent, c0=args.c0, lda=args.lda)
    status = run_steps(args, [train_asr(args.recogniser, training, args.out)])
    if not args.check:
        print(f"{args.out}: {Summary.read(args.out).description}")
    return status
