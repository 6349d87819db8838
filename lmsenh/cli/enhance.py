"""Enhance a file into a file, a folder of audio into a folder, or a data directory into a data directory."""

import argparse
import os
from pathlib import Path

from lmsenh.cli import add_job_arguments, add_setting_arguments
from lmsenh.errors import InputError
from lmsenh.io.datadir import is_data_dir
from lmsenh.method import registry
from lmsenh.method.settings import parse_changes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=f"a model directory, or one of {', '.join(registry.MODEL_FREE)}")
    parser.add_argument("input", type=Path, metavar="IN")
    parser.add_argument("output", metavar="OUT")
    add_setting_arguments(parser, "the one that the model was trained with")
    parser.add_argument("--speaker", help="who speaks, for a model with priors for each speaker (default: utt2spk's)")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it is a file, and not the input")
    parser.add_argument("--data-dir", action="store_true", help="write a data directory even if IN is a folder")
    parser.add_argument("--method", help="refuse a model of any other method")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from lmsenh.io.model import read_manifest

    if args.method and (actual := read_manifest(Path(args.model)).method) != args.method:
        raise InputError(f"{args.model}: is a model of another method: {actual}, not {args.method}")
    if not args.input.exists():
        raise InputError(f"{args.input}: no such file or directory")
    as_data = args.data_dir or is_data_dir(args.input)
    if not as_data and not args.input.is_dir():
        _enhance_file(args)
        return 0
    from lmsenh.jobs.runner import Runner
    from lmsenh.steps.enhance import enhance_data, enhance_folder
    from lmsenh.steps.enhance_tasks import EnhanceByMethod, method_settings

    settings = method_settings(args.model, args.preset, parse_changes(args.set))
    enhance = enhance_data if as_data else enhance_folder
    with Runner(args.jobs, args.cmd) as runner:
        enhance(runner, EnhanceByMethod, settings, args.input, Path(args.output), args.speaker)
    return 0


def _enhance_file(args: argparse.Namespace) -> None:
    from lmsenh.api import open_enhancer
    from lmsenh.io.audio import open_audio, output_format
    from lmsenh.jobs.runner import progress_bar
    from lmsenh.pieces import LONGEST, enhance_seconds
    from lmsenh.steps.enhance_tasks import warn_of_clipping, write_output

    out = Path(args.output)
    if out.is_dir() or args.output.endswith("/"):
        out /= f"{args.input.stem}.wav"
    if out.exists() and out.samefile(args.input):
        raise InputError(f"{out}: is the input; name a new file for the output")
    output_format(out)
    if os.path.lexists(out) and not args.overwrite:
        raise InputError(f"{out}: exists; name a new file, or give --overwrite")
    with open_audio(args.input) as reader:
        method = open_enhancer(args.model, args.preset, parse_changes(args.set)).method
        seconds = -(-reader.samples // reader.rate)
        bar = progress_bar("enhance", seconds, "s", shown=seconds > LONGEST, iterable=reader.seconds())
        blocks = enhance_seconds(method, bar, reader.rate, args.speaker)
        warn_of_clipping({str(out): write_output(out, blocks, reader, for_kaldi=False)})
