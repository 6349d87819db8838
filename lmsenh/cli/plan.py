"""Check a recipe's settings, and print the lists that run.sh's stages loop over, as shell variables."""

import argparse
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence

from lmsenh.cli.options import boolean, strengths
from lmsenh.errors import InputError
from lmsenh.method.settings import parse_changes
from lmsenh.recipe.systems import TUNED, UNPROCESSED, System, Systems


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--system", action="append", default=[], help="the words of a `system` line")
    parser.add_argument("--mix", type=boolean, required=True)
    for name in ("methods", "baseline", "preset", "external", "protocol", "recogniser", "trainings"):
        parser.add_argument(f"--{name}", required=True, help="as in run.sh")
    parser.add_argument("--strengths", type=strengths, default=[], help="as in run.sh")


def run(args: argparse.Namespace) -> int:
    for name, value in (_systems(args) | _sets(args)).items():
        if isinstance(value, Mapping):
            print(f"declare -A {name}=({' '.join(f'[{key}]={shlex.quote(text)}' for key, text in value.items())})")
        else:
            print(f"{name}={shlex.quote(value)}" if isinstance(value, str) else f"{name}=({shlex.join(value)})")
    return 0


def _declared(lines: Sequence[str]) -> Systems:
    parser = argparse.ArgumentParser("system", allow_abbrev=False, argument_default=argparse.SUPPRESS, add_help=False)
    for name in ("name", "base", "--preset", "--after", "--data", "--noise"):
        parser.add_argument(name)
    parser.add_argument("--input", choices=["both", "auto"])
    for name in ("--set", "--train", "--without-channel"):
        parser.add_argument(name, action="append", default=[])
    systems = Systems()
    for line in lines:
        words = vars(parser.parse_args(shlex.split(line)))
        settings, train_settings, overrides = (
            parse_changes(words.pop(key)) for key in ("set", "train", "without_channel")
        )
        systems.add_variant(settings=settings, train_settings=train_settings, without_channel=overrides, **words)
    return systems


def _systems(args: argparse.Namespace) -> dict[str, Collection[str]]:
    if args.preset not in ("default", "paper", "neural"):
        raise InputError(f"--preset takes one of: default, paper, neural; not '{args.preset}'")
    known, names = _declared(args.system), args.methods.replace(",", " ").split()
    for line in filter(None, args.external.splitlines()):
        name, _, command = line.partition("=")
        if not command:
            raise InputError(f"--external takes NAME=command {{in}} {{out}}, not '{line}'")
        known.add(name, System(command=command))
        names.append(name)
    shown = list(dict.fromkeys(known.in_preset(name, args.preset) for name in names if name != UNPROCESSED))
    baseline = UNPROCESSED if args.baseline in ("", UNPROCESSED) else known.in_preset(args.baseline, args.preset)
    if baseline not in (UNPROCESSED, *shown):
        raise InputError(f"--baseline {baseline} is not among the --methods")
    enhancers = known.needed_for(shown)
    if args.strengths and (taken := [name + TUNED for name in shown if name + TUNED in known]):
        raise InputError(f"the name {taken[0]} is taken, and --strengths needs it")
    model_of = {name: known.model_of(name) for name in enhancers}
    models = list(dict.fromkeys(filter(None, model_of.values())))
    plan = {"systems": shown, "baseline": baseline, "enhancers": enhancers, "models": models, "model_of": model_of}
    settings = ("settings", "train_settings", "without_channel")
    for field in ("method", "preset", *settings, "data", "noise", "after", "input", "command"):
        plan[f"{field}_of"] = {name: _text(getattr(known[name], field)) for name in (*enhancers, *models)}
    return plan


def _text(value: str | Mapping[str, str]) -> str:
    return value if isinstance(value, str) else " ".join(map("=".join, value.items()))


def _sets(args: argparse.Namespace) -> dict[str, Collection[str]]:
    from lmsenh.asr import registry
    from lmsenh.protocols.registry import protocol_class
    from lmsenh.steps.mix import sets_to_mix

    if (trainings := args.trainings.replace(",", " ").split()) not in (["clean"], ["clean", "multi"]):
        raise InputError(f"--trainings takes clean or \"clean multi\", not '{args.trainings}'")
    recogniser = "none" if args.recogniser == "none" else registry.resolve(args.recogniser)
    if recogniser != "none":
        registry.check(recogniser)
    elif args.strengths:
        raise InputError("--strengths needs a recogniser")
    # The sets follow the requested trainings, so that they do not depend on which recogniser is installed.
    split_noise = "multi" in trainings or protocol_class(args.protocol).keeps_noise_apart
    multi = "multi" in trainings and recogniser != "none" and registry.is_trainable(recogniser)
    if "multi" in trainings and not multi:
        print(f"Multi-condition training is left out: it needs {registry.those_with('is_trainable')}", file=sys.stderr)
    return {
        "recogniser": recogniser,
        "trainings": "clean multi" if multi else "clean",
        "multi": str(multi).lower(),
        "split_noise": str(split_noise).lower(),
        "sets": ["dev", "test", *["train_multi"] * multi],
        "mixes": [" ".join(words) for words in sets_to_mix(args.protocol, args.mix, multi)],
    }
