"""The `lmsenh` command. A command's module has `add_arguments(parser)` and `run(args)`, and is imported when called."""

import argparse
import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from lmsenh.cli.options import options_in
from lmsenh.runtime.extras import advice
from lmsenh.runtime.program import run_main

COMMANDS = {
    "train": ("lmsenh.cli.train", "train a model on clean speech"),
    "enhance": ("lmsenh.cli.enhance", "enhance a file, a folder of audio or a data directory"),
    "compare": ("lmsenh.cli.compare", "find out whether enhancement helps your recogniser on your recordings"),
    "transcribe": ("lmsenh.cli.transcribe", "transcribe audio with a pretrained recogniser"),
    "info": ("lmsenh.cli.info", "describe a model, or list a method's settings"),
    "export-corpus": ("lmsenh.cli.export_corpus", "write an LMS model's features and Gaussian sequences as ark/scp"),
    "train-asr": ("lmsenh.cli.train_asr", "train a recogniser"),
    "score": ("lmsenh.cli.score", "tune a recogniser on a dev set, then decode and score a test set"),
    "tune": ("lmsenh.cli.tune", "find the strength of an enhancement that suits a recogniser, and apply it"),
    "mix": ("lmsenh.cli.mix", "mix clean speech with noise into a set of conditions"),
    "measure": ("lmsenh.cli.measure", "measure a data directory against its clean references, or without any"),
    "report": ("lmsenh.cli.report", "write a recipe's tables, figures and listening page"),
    "wer": ("lmsenh.cli.wer", "score hypotheses as compute-wer or HResults does"),
    "export-htk": ("lmsenh.cli.export_htk", "write a data directory as HTK features, script list and MLF"),
    "data": ("lmsenh.cli.data", "validate, fix, subset, split or combine data directories"),
    "export-lhotse": ("lmsenh.cli.export_lhotse", "describe a data directory in lhotse manifests"),
    "import-lhotse": ("lmsenh.cli.import_lhotse", "make a data directory of manifests whose audio only lhotse reads"),
    "launch": ("lmsenh.cli.launch", "run an array of jobs here or on Slurm, as utils/run.py and utils/slurm.py do"),
    "prepare": ("lmsenh.cli.prepare", "for run.sh: run a corpus's script, unless its result is current"),
    "plan": ("lmsenh.cli.plan", "for run.sh: list a recipe's systems and sets"),
    "lock": ("lmsenh.cli.lock", "for run.sh: run a command under a lock"),
    "job": ("lmsenh.cli.job", "for the steps: do one job"),
}
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"],
    "1",
)
_OBJECTS_A_COLLECTION = 100_000
_REUSED_BYTES = 31 << 20  # just under the most that glibc's malloc adapts to


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="lmsenh",
        description="Speech enhancement from a clean corpus: LMS and DOLPHIN.",
        epilog="`lmsenh COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="store_true", help="show the release and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    args = parser.parse_args(argv[:1] or ["--help"])
    if args.version:
        print("lmsenh", import_module("importlib.metadata").version("lmsenh"))
        return 0
    if args.command != "launch":  # a launcher's jobs may be any program, so their threads are not limited
        os.environ.update(ONE_THREAD)  # before numpy is loaded
    # The libraries' objects live as long as the command, so collecting garbage would only slow a short run.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    # Once it has freed so large a block, glibc keeps freed arrays for reuse. Mapping them anew is a tenth of the time.
    bytes(_REUSED_BYTES)
    try:
        return _run(import_module(COMMANDS[args.command][0]), f"lmsenh {args.command}", argv[1:])
    except ModuleNotFoundError as error:
        print(f"lmsenh {args.command}: error: {error}. {advice(error.name or '')}", file=sys.stderr)
        return 1


def _run(module: ModuleType, prog: str, words: Sequence[str]) -> int:
    if words and words[0].startswith("--site-cmd"):  # Kaldi's scripts take --max_active for --max-active
        words = [re.sub(r"^--[\w-]+", lambda name: name[0].replace("_", "-"), word) for word in words]

    def run(args: argparse.Namespace) -> int:
        if path := getattr(args, "option_file", None):  # its options come first, so that the command line wins
            return run_main(module.add_arguments, module.run, [*options_in(path), *words], prog)
        return module.run(args)

    return run_main(module.add_arguments, run, words, prog)
