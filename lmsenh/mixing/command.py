"""Mix a data directory of clean speech into one that holds its conditions. Behind steps/mix.sh."""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmsenh.cli.options import add_job_arguments
from lmsenh.errors import InputError
from lmsenh.io.datadir import DataDir, read_data, write_data
from lmsenh.jobs.older import map_utterances
from lmsenh.jobs.runner import Runner
from lmsenh.jobs.stamps import path_fingerprint, step
from lmsenh.mixing.conditions import write_conditions
from lmsenh.program import run_main

NOISE_PARTS = {"test": "test", "dev": "dev", "train": "train", "corpus": "train", "noise": "train"}  # by role
SNR_LIMIT = 60  # dB: beyond it, 16 bits lose the weaker signal


def parse_snrs(text: str, protocol: str) -> list[float]:
    try:
        snrs = [float(word) + 0.0 for word in text.replace(",", " ").split()]
    except ValueError:
        snrs = []
    if not snrs or not all(abs(snr) <= SNR_LIMIT for snr in snrs):
        raise InputError(f"--snr takes numbers of dB from -{SNR_LIMIT} to {SNR_LIMIT}, such as \"5 15\"; not '{text}'")
    if protocol == "aurora" and len(snrs) > 2:
        raise InputError(f"--snr: Aurora's protocol takes one SNR, or the least and the greatest; not '{text}'")
    return snrs


def mixed_tables(clean: DataDir, results: Mapping[str, Any], role: str, out: Path) -> dict[str, dict[str, object]]:
    from lmsenh.mixing.tasks import audio_name

    tables: dict[str, dict[str, object]] = defaultdict(dict)
    for source, result in results.items():
        for key, condition in result["conditions"].items():
            tables["wav.scp"][key] = out / audio_name(key)
            tables["utt2dur"][key] = result["seconds"]
            tables["utt2spk"][key] = clean.tables["utt2spk"][source] if role != "noise" else "room"
            if "text" in clean.tables and role != "noise":
                tables["text"][key] = clean.tables["text"][source]
            if condition:
                tables["utt2condition"][key] = condition
                tables["spk1.scp"][key] = out / audio_name(source, "spk1")
    return tables


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("--protocol", choices=("aurora", "chime"), required=True)
    parser.add_argument("--role", choices=NOISE_PARTS, required=True)
    parser.add_argument("--split-noise", choices=("true", "false"), required=True)
    for name in ("--snr", "--channels", "--room", "--conditions"):
        parser.add_argument(name, required=True)
    for name in ("clean", "noise", "out"):
        parser.add_argument(name, type=Path)


def run(args: argparse.Namespace) -> int:
    if args.role in ("corpus", "noise") and not (args.protocol == "chime" and args.room):
        raise InputError(f"--role {args.role} needs --protocol chime and a --room")
    clean, acoustics = read_data(args.clean), args.channels if args.protocol == "aurora" else args.room
    sources = [args.noise, *([Path(acoustics)] if os.path.exists(acoustics) else [])]
    settings = {
        "protocol": args.protocol,
        "role": args.role,
        "part": NOISE_PARTS[args.role] if args.split_noise == "true" else "all",
        "snr": [0] if args.role in ("corpus", "noise") else parse_snrs(args.snr, args.protocol),
        "channels" if args.protocol == "aurora" else "room": acoustics,
        "noise": str(args.noise.absolute()),
        # The corpus holds no noise, so other noise leaves it, and the models trained on it, as they are.
        "sources": [path_fingerprint(path) for path in sources[args.role == "corpus" :]],
    }
    outputs = [args.out, *([Path(args.conditions)] if args.conditions else [])]
    with step(args.out, "data", settings, [args.clean], outputs) as is_needed:
        if not is_needed:
            print(f"{args.out} is up to date", file=sys.stderr)
            return 0
        from lmsenh.mixing.tasks import Mix, make_mixer  # scipy takes a second to import

        conditions = make_mixer(settings).conditions
        if any(Path(u.source.location).is_relative_to(args.out.resolve()) for u in clean.utterances):
            raise InputError(f"{args.out}: holds the clean speech; name a new directory for the output")
        with Runner(args.jobs, args.cmd) as runner:
            results = map_utterances(runner, Mix, settings, clean.utterances, args.out, "mix")
        if args.conditions:
            write_conditions(Path(args.conditions), conditions)
        write_data(args.out, mixed_tables(clean, results, args.role, args.out.resolve()))
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
