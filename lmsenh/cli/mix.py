"""Mix clean speech with noise, into a data directory that holds all the conditions of a set."""

import argparse
from pathlib import Path

from lmsenh.cli.options import add_job_arguments, boolean, optional_path, run_steps
from lmsenh.errors import InputError
from lmsenh.protocols.registry import DEFAULT, PROTOCOLS
from lmsenh.steps.mix import NOISE_PARTS, mix

CHANNELS = "300-3400:3 500-7000:1 120-2200:2"
SNR_LIMIT = 60  # dB: beyond it, the weaker signal is lost in 16-bit rounding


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
    parser.add_argument("noise", type=Path, help="a data directory of noise, as local/noise.py writes it")
    parser.add_argument("out", type=Path, help="the data directory to write")
    parser.add_argument(
        "--protocol", choices=PROTOCOLS, default=DEFAULT, help="see docs/mixing.md (default: %(default)s)"
    )
    parser.add_argument(
        "--role",
        choices=NOISE_PARTS,
        default="test",
        help="the set to make; corpus is speech alone, and noise is noise alone (default: %(default)s)",
    )
    parser.add_argument(
        "--snr",
        default="5 15",
        help="SNRs in dB: a range, or a list for chime, and for additive if there are 3 or more (default: %(default)s)",
    )
    parser.add_argument(
        "--channels",
        default=CHANNELS,
        help="for aurora: band-passes as LOW-HIGH:ORDER, or impulse responses' file or folder (default: %(default)s)",
    )
    parser.add_argument("--room", default="", help="for chime and rooms: a SOFA file of room impulse responses")
    parser.add_argument(
        "--split-noise",
        type=boolean,
        default="false",
        help="true uses disjoint parts of each noise for train, dev and test (default: %(default)s)",
    )
    parser.add_argument("--conditions", type=optional_path, help="where to write the table of conditions")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    acoustics = {"channels": args.channels, "room": args.room}
    options = args.protocol, args.role, parse_snrs(args.snr), acoustics, args.split_noise, args.conditions
    return run_steps(args, [mix(args.speech, args.noise, args.out, *options)])
