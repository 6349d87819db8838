"""Enhance a file into a file, a folder of audio into a folder, or a data directory into a data directory."""

import argparse
import os
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, add_setting_arguments, run_steps
from lmsenh.errors import InputError
from lmsenh.io.datadir import is_data_dir
from lmsenh.method.registry import MODEL_FREE
from lmsenh.method.settings import parse_changes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=f"a model directory, or one of {', '.join(MODEL_FREE)}")
    parser.add_argument("input", type=Path, metavar="IN")
    parser.add_argument("output", metavar="OUT")
    add_setting_arguments(parser, "the one that the model was trained with")
    parser.add_argument("--location", type="location={}".format, action="append", dest="set", help="as --set location=")
    parser.add_argument("--speaker", help="who speaks, for a model with priors for each speaker (default: utt2spk's)")
    parser.add_argument("--output-channels", choices=["same", "one"], help="by default, only stereo files stay stereo")
    parser.add_argument("--overwrite", action="store_true", help="replace files that were not made from this input")
    parser.add_argument("--data-dir", action="store_true", help="write a data directory even if IN is a folder")
    parser.add_argument("--method", help="refuse a model of any other method")
    parser.add_argument("--outside", action="store_true", help="MODEL is a shell command with {in} and {out} in it")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from lmsenh.io.model import read_manifest
    from lmsenh.steps.enhance import Enhancement, enhance_data
    from lmsenh.steps.enhance_folder import enhance_folder

    if args.method and (actual := read_manifest(Path(args.model)).method) != args.method:
        raise InputError(f"{args.model}: is a model of another method: {actual}, not {args.method}")
    if not args.input.exists():
        raise InputError(f"{args.input}: no such file or directory")
    as_data = args.data_dir or is_data_dir(args.input)
    if not as_data and not args.input.is_dir():
        if args.outside or args.check:
            raise InputError(f"{args.input}: --outside and --check take a folder or a data directory")
        _enhance_file(args)
        return 0
    options = {"speaker": args.speaker, "output_channels": args.output_channels}
    if args.outside:
        enhancement = Enhancement.by_command(args.model, options)
    else:
        enhancement = Enhancement.by_method(args.model, args.preset, parse_changes(args.set), options)
    if as_data:
        return run_steps(args, [enhance_data(enhancement, args.input, Path(args.output))])
    return run_steps(args, [enhance_folder(enhancement, args.input, Path(args.output), args.overwrite)])


def _enhance_file(args: argparse.Namespace) -> None:
    from lmsenh.api import open_enhancer
    from lmsenh.io.audio import output_format
    from lmsenh.steps.enhance_tasks import enhance_file

    out = Path(args.output)
    if out.is_dir() or args.output.endswith("/"):
        out /= f"{args.input.stem}.wav"
    if out.exists() and out.samefile(args.input):
        raise InputError(f"{out}: is the input; name a new file for the output")
    output_format(out)
    if os.path.lexists(out) and not args.overwrite:
        raise InputError(f"{out}: exists; name a new file, or give --overwrite")
    method = open_enhancer(args.model, args.preset, parse_changes(args.set)).method
    enhance_file(method, args.input, out, args.speaker, args.output_channels)
