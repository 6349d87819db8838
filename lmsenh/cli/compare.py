"""Enhance your recordings with several methods, recognise and measure each output, and rank the methods. A stopped run
resumes.
"""

import argparse
import itertools
import os
import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lmsenh.asr import registry as recognisers
from lmsenh.asr.recogniser import Training
from lmsenh.cli.options import add_job_arguments, add_setting_arguments, add_strength_argument, run_steps, words
from lmsenh.cli.score import add_scoring_arguments, scoring_of
from lmsenh.errors import InputError
from lmsenh.io.model import read_manifest
from lmsenh.jobs.files import Keep
from lmsenh.jobs.work import Work
from lmsenh.measures.registry import ALL_MEASURES
from lmsenh.method import registry as methods
from lmsenh.method.settings import parse_changes, with_strength
from lmsenh.recipe.systems import TUNED, UNPROCESSED, System, Systems
from lmsenh.steps.enhance import Enhancement

if TYPE_CHECKING:
    from lmsenh.report.results import Results

DEFAULT_RECOGNISER = "pocketsphinx"  # the one that needs neither a download nor training
_OPTIONS = {"speaker": None, "output_channels": None}
# Options that the report prints verbatim. Any other is replaced by a placeholder, or left out.
_PUBLIC = ("preset", "strengths", "measures", "baseline", "normaliser", "language", "keywords", "beam", "max_active")
_PLACEHOLDERS = {"clean": ["CLEAN"], "dev": ["DEV"], "train_asr": ["TRAIN", "LANGUAGE"], "word_filter": ["FILTER"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder with NAME.txt beside NAME.wav, a data directory or manifests")
    add("out", type=Path, metavar="OUT", help="a new directory, or that of an earlier comparison")
    add("--methods", help="methods or model directories, each perhaps with :PRESET and :NAME=VALUE (default: lms)")
    add("--external", action="append", default=[], metavar="NAME=COMMAND", help="an enhancer with {in} and {out}")
    add("--enhanced", action="append", default=[], metavar="NAME=DIR", help="a system's output, named as in DATA")
    add("--clean", type=Path, metavar="DIR", help="clean references, named as in DATA")
    add_setting_arguments(parser, "each model's own. Both options go to every method that knows them")
    add("--recogniser", metavar="SPEC", help=f"{recognisers.NAMES}, or none (default: {DEFAULT_RECOGNISER})")
    add("--train-asr", nargs=2, type=Path, metavar=("DATA", "LANGUAGE"), help="for the recogniser, as in `train-asr`")
    add("--dev", type=Path, help="other recordings like DATA, on which to tune the strength and any LM weight")
    add_strength_argument(parser)
    add("--measures", type=words, default=[], help=f"of {', '.join(ALL_MEASURES)}; by default, as DATA allows")
    add("--baseline", default=UNPROCESSED, help="the system to compare with (default: %(default)s)")
    add_scoring_arguments(parser)
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from lmsenh.report.overview import for_terminal
    from lmsenh.steps.compare import Comparison

    if args.check:
        raise InputError("--check is for single steps; the same command again does only what is not current")
    sets = {"test": args.data} | ({"dev": args.dev} if args.dev else {})
    systems = _systems(args)
    finished = _finished(args.enhanced, systems)
    for path in (*sets.values(), *finished.values(), *filter(None, [args.clean])):
        if not path.exists():
            raise InputError(f"{path}: no such file or directory")
    if args.dev and args.dev.samefile(args.data):
        raise InputError("--dev is DATA itself; a strength that is tuned on the test recordings would flatter them")
    training = Training(*args.train_asr) if args.train_asr else None
    recogniser = _recogniser(args.recogniser, training)
    choices = scoring_of(args), args.strengths, args.measures, args.baseline, _public_command(args)
    comparison = Comparison(
        sets, args.out, systems, finished, args.clean, recogniser, bool(args.recogniser), training, *choices
    )

    def show(results: "Results") -> None:
        report = results.root / "exp/report"
        print("", *results.recipe.notes, for_terminal(results), sep="\n")
        print(f"Report:         {report / 'index.html'}\nFigures:        {report / 'results.csv'}")

    def make(work: Work) -> None:
        is_last_copy = work.contents.has_lost_files() or work.files.keep == Keep.ALL
        run_steps(args, comparison.steps(show), keeps_all=is_last_copy)

    comparison.step(make).run()
    return 0


def _recogniser(spec: str | None, training: Training | None) -> str:
    if spec == "none":
        return ""
    spec = recognisers.resolve(spec if spec and (training or spec != recognisers.AUTO) else DEFAULT_RECOGNISER)
    recognisers.check(spec)
    if recognisers.is_trainable(spec) and not training:
        raise InputError(f"--recogniser {spec} is trained anew, and needs --train-asr. For your own model: {spec}:DIR")
    return spec


class _MethodSpec(NamedTuple):
    """One entry of --methods."""

    model: str
    method: str
    variant: list[str]  # a preset, and NAME=VALUE words

    @classmethod
    def parse(cls, word: str) -> "_MethodSpec":
        model, *variant = [word] if Path(word).is_dir() else word.split(":")
        if model in methods.METHODS and not Path(model, "manifest.json").exists():
            return cls(model, model, variant)
        if not (path := Path(model).expanduser()).is_dir():
            raise InputError(f"--methods: {model} is neither a model directory nor one of {', '.join(methods.METHODS)}")
        return cls(str(path.absolute()), read_manifest(path).method, variant)

    def knows(self, setting: str) -> bool:
        return setting in {
            one.name for one in fields(with_strength(methods.method_class(self.method).enhance_settings))
        }

    def enhancement(self, preset: str | None, changes: Mapping[str, str]) -> Enhancement:
        presets = [preset] * (preset in methods.presets(self.method)) + [one for one in self.variant if "=" not in one]
        shared = {name: value for name, value in changes.items() if self.knows(name)}
        own = parse_changes(one for one in self.variant if "=" in one)
        return Enhancement.by_method(self.model, presets[-1] if presets else None, shared | own, _OPTIONS)

    def name(self, taken: set[str]) -> str:
        """The system's name: for a model, that of its directory, with a number if it is taken."""
        parts = "-".join([Path(os.path.normpath(self.model)).name, *self.variant])
        name = re.sub(r"[^\w.+-]+", "", parts, flags=re.ASCII).lstrip("_.+-") or self.method
        numbered = (f"{name}-{number}" for number in itertools.count(2))
        return next(
            one
            for one in itertools.chain([name], numbered)
            if one not in (UNPROCESSED, *taken) and not one.endswith(TUNED)
        )


def _method_specs(args: argparse.Namespace) -> list[_MethodSpec]:
    listed = args.methods if args.methods is not None else "" if args.external or args.enhanced else "lms"
    try:
        parts = [listed] if listed and Path(listed).is_dir() else shlex.split(listed.replace(",", " "))
    except (ValueError, OSError) as error:
        raise InputError(f"--methods {listed}: {error}") from None
    return [_MethodSpec.parse(word) for word in dict.fromkeys(parts) if word != UNPROCESSED]


def _systems(args: argparse.Namespace) -> dict[str, Enhancement]:
    asked, changes = _method_specs(args), parse_changes(args.set)
    if odd := [name for name in changes if name != "strength" and not any(one.knows(name) for one in asked)]:
        raise InputError(f"none of the methods has a setting {odd[0]}; `lmsenh info METHOD` lists them")
    if args.preset and not any(args.preset in methods.presets(one.method) for one in asked):
        raise InputError(f"none of the methods has a preset {args.preset}")
    systems: dict[str, Enhancement] = {}
    for one in asked:
        reserved = {other.model for other in asked if other != one and not other.variant}
        systems[one.name({*systems, *reserved})] = one.enhancement(args.preset, changes)
    names = Systems()  # refuses a name that cannot be a directory's
    for line in (line for text in args.external for line in text.splitlines() if line):
        name, _, command = line.partition("=")
        if not command or name in systems or name.endswith(TUNED):
            raise InputError(f"--external takes NAME=command {{in}} {{out}}, with a name of its own, not '{line}'")
        names.add(name, System(command=command))
        systems[name] = Enhancement.by_command(command, _OPTIONS, {"strength": changes.get("strength", "1")})
    if not systems and not args.enhanced:
        raise InputError("--methods names nothing to compare")
    return systems


def _finished(options: list[str], taken: Collection[str]) -> dict[str, Path]:
    names, folders = Systems(), {}
    for option in options:
        name, _, folder = option.partition("=")
        if not folder or name in taken or name.endswith(TUNED):
            raise InputError(f"--enhanced takes NAME=DIR, with a name of its own, not '{option}'")
        names.add(name, System())
        folders[name] = Path(folder).expanduser()
    return folders


def _public_command(args: argparse.Namespace) -> list[str]:
    """The command line for the report, with placeholders for the user's paths and commands, and no launcher."""
    add_arguments(parser := argparse.ArgumentParser())
    defaults, command = parser.parse_args(["DATA", "OUT"]), ["lmsenh", "compare"]
    if asked := _method_specs(args):
        models = (":".join([one.method if one.model == one.method else "MODEL", *one.variant]) for one in asked)
        command += ["--methods", " ".join(models)]
    for option, placeholder in (("external", "COMMAND"), ("enhanced", "DIR")):
        lines = (line for text in getattr(args, option) for line in text.splitlines() if line)
        command += [word for line in lines for word in (f"--{option}", f"{line.partition('=')[0]}={placeholder}")]
    command += [word for text in args.set for word in ("--set", text)]
    if args.recogniser:
        kind, argument = recognisers.split(args.recogniser)
        is_public = not argument or not (argument.count("{in}") or Path(argument).expanduser().exists())
        command += ["--recogniser", kind + (argument if is_public else "...")]
    for name in (*_PUBLIC, *_PLACEHOLDERS):
        if (value := getattr(args, name)) != getattr(defaults, name):
            text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
            command += [f"--{name.replace('_', '-')}", *_PLACEHOLDERS.get(name, [text])]
    return [*command, "DATA", "OUT"]
