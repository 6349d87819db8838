"""Mix clean speech with noise, into a data directory that holds all the conditions of a set."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, boolean, optional_path, run_steps
from lmsenh.errors import InputError
from lmsenh.protocols.registry import DEFAULT, PROTOCOLS
from lmsenh.steps.mix import NOISE_PARTS, mix

SNR_LIMIT = 60  # dB: beyond it, 16 bits lose the weaker signal


def parse_snrs(text: str) -> list[float]:
    try:
        snrs = [float(word) + 0.0 for word in text.replace(",", " ").split()]
    except ValueError:
        snrs = []
    if not snrs or not all(abs(snr) <= SNR_LIMIT for snr in snrs):
        raise InputError(f"--snr takes numbers of dB from -{SNR_LIMIT} to {SNR_LIMIT}, such as \"5 15\"; not '{text}'")
    return snrs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, help="a data directory of clean speech")
    parser.add_argument(
        "noise",
        type=Path,
        help="a directory that local/noise.py wrote; for chime without a --room, any data directory of noise "
        "that was recorded with the speech's microphones",
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--protocol", choices=PROTOCOLS, default=DEFAULT, help="(default: %(default)s)")
    parser.add_argument(
        "--role",
        choices=NOISE_PARTS,
        default="test",
        help="train is multi-condition; with a room, corpus is the talker alone and noise the room (default: test)",
    )
    parser.add_argument(
        "--snr",
        default="5 15",
        help='in dB. aurora: the least and the greatest; chime: one for each condition (default: "%(default)s")',
    )
    parser.add_argument(
        "--channels",
        default="300-3400:3 500-7000:1 120-2200:2",
        help='aurora: band-passes as LOW-HIGH:ORDER, or a file or folder of responses (default: "%(default)s")',
    )
    parser.add_argument("--room", default="", help="chime: a SOFA file of measured responses")
    parser.add_argument(
        "--split-noise", type=boolean, default=False, help="true: training, dev and test each get their own part"
    )
    parser.add_argument("--conditions", type=optional_path, help="where to write the table of conditions")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    acoustics = {"channels": args.channels, "room": args.room}
    options = args.protocol, args.role, parse_snrs(args.snr), acoustics, args.split_noise, args.conditions
    return run_steps(args, [mix(args.speech, args.noise, args.out, *options)])
