"""Enhance a file into a file, a folder of audio into a folder, or a data directory into a data directory."""

import argparse
import os
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, add_setting_arguments, optional_path, run_steps
from lmsenh.errors import InputError
from lmsenh.io.kaldi.datadir import is_data_dir
from lmsenh.method.registry import MODEL_FREE
from lmsenh.method.settings import parse_changes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models = f"a model directory, lms (the built-in model), or one of {', '.join(MODEL_FREE)}"
    parser.add_argument("model", metavar="MODEL", help=models)
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="IN",
        help="a file, a folder or a data directory; several files are the channels of one recording",
    )
    parser.add_argument("output", metavar="OUT", help="the file or directory to write")
    add_setting_arguments(parser, "the one that the model was trained with")
    parser.add_argument(
        "--location",
        type="location={}".format,
        action="append",
        dest="set",
        metavar="true|false",
        help="whether to beamform and use spatial cues; the same as --set location=...",
    )
    parser.add_argument(
        "--reference-channel",
        type="reference_channel={}".format,
        action="append",
        dest="set",
        metavar="N",
        help="the array's reference channel, counted from 1",
    )
    parser.add_argument(
        "--without-channel",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="more settings, for utterances whose condition has no channel distortion",
    )
    parser.add_argument("--conditions", type=Path, help="the table of conditions (default: IN/../conditions.tsv)")
    parser.add_argument(
        "--rttm",
        type=optional_path,
        metavar="FILE",
        help="a diarisation; OUT is then a data directory with a file for each turn",
    )
    parser.add_argument(
        "--speaker", help="the speaker, for a model with speaker-dependent priors (default: from utt2spk)"
    )
    parser.add_argument(
        "--output-channels", choices=["same", "one"], help="by default, stereo stays stereo, and all else becomes mono"
    )
    for kind in ("mfcc", "fbank"):
        about = f"LMS's feats.scp follows these options of Kaldi's compute-{kind}-feats"
        parser.add_argument(f"--{kind}-config", type=optional_path, metavar="FILE", help=about)
    parser.add_argument("--overwrite", action="store_true", help="replace files that were not made from this input")
    parser.add_argument("--data-dir", action="store_true", help="write a data directory even if IN is a folder")
    parser.add_argument("--method", help="refuse a model of any other method")
    parser.add_argument(
        "--outside",
        action="store_true",
        help="MODEL is an external enhancer: a shell command with {in} and {out} in it",
    )
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from lmsenh.io.kaldi.feature_config import with_feature_config
    from lmsenh.io.model import find_model, read_manifest

    if args.method and (actual := read_manifest(find_model(args.model)).method) != args.method:
        raise InputError(f"{args.model}: is a model of another method: {actual}, not {args.method}")
    for path in [*args.inputs, *filter(None, [args.rttm])]:
        if not path.exists():
            raise InputError(f"{path}: no such file or directory")
    args.input = args.inputs[0]
    needs_folder = args.data_dir and not args.rttm
    if len(args.inputs) > 1 and (needs_folder or is_data_dir(args.input) or any(map(Path.is_dir, args.inputs))):
        raise InputError("several inputs must be the audio files of one recording's channels, and give one file")
    as_data = args.data_dir or args.rttm or is_data_dir(args.input)
    if (args.mfcc_config or args.fbank_config) and (args.outside or not as_data):
        raise InputError(
            "only LMS writes features, and only into a data directory: give one, or a folder and --data-dir"
        )
    overrides = parse_changes(args.without_channel)
    if overrides and (args.outside or not is_data_dir(args.input)):
        raise InputError("--without-channel takes a method of lmsenh, and a data directory")
    if not as_data and not args.input.is_dir():
        if args.outside or args.check:
            raise InputError(f"{args.input}: --outside and --check take a folder or a data directory")
        _enhance_file(args)
        return 0
    from lmsenh.steps.enhance import Enhancement, enhance_data, enhance_rttm
    from lmsenh.steps.enhance_folder import enhance_folder

    options = {"speaker": args.speaker, "output_channels": args.output_channels}
    if args.outside:
        enhancement = Enhancement.by_command(args.model, options, parse_changes(args.set))
    else:
        changes = with_feature_config(parse_changes(args.set), mfcc=args.mfcc_config, fbank=args.fbank_config)
        enhancement = Enhancement.by_method(args.model, args.preset, changes, options)
        if overrides:
            other = Enhancement.by_method(args.model, args.preset, changes | overrides, options)
            enhancement = enhancement.with_overrides(
                other, args.conditions or args.input.resolve().parent / "conditions.tsv"
            )
    if args.rttm:
        return run_steps(args, [enhance_rttm(enhancement, args.inputs, args.rttm, Path(args.output))])
    if as_data:
        return run_steps(args, [enhance_data(enhancement, args.input, Path(args.output))])
    return run_steps(args, [enhance_folder(enhancement, args.input, Path(args.output), args.overwrite)])


def _enhance_file(args: argparse.Namespace) -> None:
    from lmsenh.api import open_enhancer
    from lmsenh.io.audio.channel_files import grouped, is_numbered_like, joined
    from lmsenh.io.audio.files import file_source, output_format
    from lmsenh.io.audio.source import Source
    from lmsenh.io.lock import locked
    from lmsenh.steps.enhance_file import enhance_file

    out, ((name, files), *others) = Path(args.output), grouped(args.inputs)
    if out.is_dir() or args.output.endswith("/"):
        if others:
            raise InputError(f"{out}: several inputs are one recording's channels: name a file, or give a folder as IN")
        out /= f"{name.stem}.wav"
    files = args.inputs if others else files
    if out.exists() and any(map(out.samefile, files)):
        raise InputError(f"{out}: is the input; name a new file for the output")
    if out.exists() and len(files) > 1 and is_numbered_like(out, files):
        raise InputError(f"{out}: seems to be one more channel; name a new file for the output")
    output_format(out)
    method = open_enhancer(args.model, args.preset, parse_changes(args.set)).method
    source = Source(joined(files)) if len(files) > 1 else file_source(args.input)
    with locked(out.parent, out.name):
        if os.path.lexists(out) and not args.overwrite:
            raise InputError(f"{out}: exists; name a new file, or give --overwrite")
        enhance_file(method, source, out, args.speaker, args.output_channels)
