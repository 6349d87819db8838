"""Stage 6: tune the LM weight and insertion penalty on one system's dev set, then decode and score its test set."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from lmsenh.asr.text import NORMALISERS
from lmsenh.cli.options import add_job_arguments, optional_path, optional_positive, run_steps
from lmsenh.cli.wer import places
from lmsenh.steps.score import Scoring, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a recogniser's directory, from stage 5")
    add("dev", type=optional_path, help="a data directory, or '' to tune nothing")
    add("test", type=Path, help="a data directory")
    add("out", type=Path, help="the directory for {dev,test}.<training>.<input>.{csv,json,txt}")
    add(
        "--training",
        choices=["clean", "multi"],
        default="clean",
        help="whether the recogniser had clean or multi-condition training; this only names the output files",
    )
    add(
        "--input",
        choices=["both", "auto", "audio", "feats"],
        default="both",
        help="what to decode: both (the default) is the audio and any feats.scp, and auto prefers feats.scp",
    )
    add_scoring_arguments(parser)
    add_job_arguments(parser)


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--normaliser",
        choices=NORMALISERS,
        default="auto",
        help="the text normaliser for references and hypotheses; see `lmsenh wer`",
    )
    add(
        "--language",
        default="",
        help="such as en or de, for Whisper and the normaliser (default: detected from the references)",
    )
    add("--keywords", type=places, default=[], help="the keywords' positions in each sentence; CHiME's are 4,5")
    add("--beam", type=optional_positive, help="Kaldi's decoding beam (default: 12, or 25 with a fixed grammar)")
    add(
        "--max-active",
        type=optional_positive,
        help="Kaldi's limit on active states (default: 400, or 1000 with a fixed grammar)",
    )
    add("--word-filter", default="", help="a file of `OLD [NEW]` lines, to respell references and hypotheses")


def scoring_of(args: argparse.Namespace) -> Scoring:
    search = args.keywords, args.beam, args.max_active
    return Scoring("clean", "audio", *search, optional_path(args.word_filter), args.normaliser, args.language)


def run(args: argparse.Namespace) -> int:
    options = replace(scoring_of(args), training=args.training, input=args.input)
    steps = score(args.model, args.dev, args.test, args.out, options)
    status = run_steps(args, steps)
    for step in [] if args.check else steps:
        print(f"{step.result}: {json.loads(step.result.with_suffix('.json').read_bytes())['result']}")
    return status
