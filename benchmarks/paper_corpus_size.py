"""Word error rate of the paper's LMS against the size of its corpus, as a table and a plot.

It reads a recipe that has been run through stage 2 with lms-paper, and has a Kaldi recogniser. Each corpus is every Nth
utterance of that model's, so all have the same speakers and the same GMM. The copied features are decoded at the
search's own language model weight. As in the recipes, the method is told where there is no channel.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lmsenh.api import open_enhancer
from lmsenh.asr.features import with_dynamics
from lmsenh.asr.inputs import Speech, Spoken
from lmsenh.asr.kaldi.recogniser import Kaldi
from lmsenh.asr.scoring import align
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.mixing.conditions import read_conditions
from lmsenh.lms.corpus.features import HOP
from lmsenh.lms.method import Lms
from lmsenh.method import Method
from lmsenh.method.settings import parse_changes
from lmsenh.runtime.program import positive, run_main

PAPER_MINUTES = 25 * 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="RECIPE", help="the directory with data/ and exp/")
    parser.add_argument("plot", type=Path, metavar="PLOT", help="the picture to write, such as a .png")
    parser.add_argument("--parts", type=positive, nargs="+", default=[64, 16, 4, 1], help="N takes one Nth")
    parser.add_argument("--groups", nargs="+", default=["A", "B"], help="groups of conditions")
    parser.add_argument("--data", default="dev", help="the set below data/ (default: dev)")
    parser.add_argument("--max-active", type=positive, default=2000, help="states a frame in Kaldi's search")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change settings")


def thinned(method: Method, part: int) -> Method:
    """The model with every `part`th utterance of its corpus."""
    if part == 1:
        return method
    starts = method.arrays["starts"]
    spans = np.transpose([starts[:-1], starts[1:]])[::part]
    arrays = {**method.arrays, "starts": np.cumsum([0, *np.diff(spans).ravel()])}
    for name, scale in {"labels": 1, "features": 1, "audio": HOP}.items():
        arrays[name] = np.concatenate([method.arrays[name][first:end] for first, end in spans * scale])
    return Lms(arrays, {**method.info, "keys": method.info["keys"][::part]}, method.trained_with, method.settings)


def error_rate(recogniser: Kaldi, speech: Speech, utterances: Iterable[Spoken], method: Method | None) -> float:
    """The WER of an enhancer's output, or of the input if the enhancer is None."""
    errors = words = 0
    for spoken in utterances:
        heard: Any = spoken
        if method:
            found = method.enhance(spoken.samples()[:, None])
            assert found.features is not None
            heard = SimpleNamespace(speaker="", features=with_dynamics(found.features, found.deltas).copy)
        sentence = next(iter(recogniser.recognise(heard)), "")
        errors += sum(align(speech.texts[spoken.key], sentence.split()))
        words += len(speech.texts[spoken.key])
    return 100 * errors / words


def plot(path: Path, minutes: list[float], rates: dict[str, list[float]]) -> None:
    """Each list of `rates` starts with the unprocessed input's."""
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for group, (unprocessed, *enhanced) in rates.items():
        (line,) = axes.plot(minutes, enhanced, marker="o", label=f"{group}, lms-paper")
        axes.axhline(unprocessed, color=line.get_color(), linestyle="--", label=f"{group}, unprocessed")
    axes.axvline(PAPER_MINUTES, color="0.6", linestyle=":", label="the paper's 25 h")
    axes.set(xscale="log", xlabel="Corpus (min)", ylabel="Word error rate (%)", ylim=(0, None))
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=100)


def run(args: argparse.Namespace) -> int:
    speech = Speech(args.recipe / "data" / args.data, "audio")
    search = {"folder": args.recipe / "exp/asr/clean", "beam": None, "max_active": args.max_active}
    recogniser, conditions = Kaldi(search), read_conditions(args.recipe / "data/conditions.tsv")
    rates, minutes = {}, {}
    for group in args.groups:
        members = {one.name: one for one in conditions if one.group == group}
        chosen = [one for key, one in speech.spoken.items() if speech.data.tables["utt2condition"][key] in members]
        if not chosen:
            raise InputError(f"{speech.path}: has no utterance of group {group}")
        told = {} if any(one.channel for one in members.values()) else {"channel": False, "iterations": 4}
        whole = open_enhancer(args.recipe / "exp/models/lms-paper", "paper", told | parse_changes(args.set)).method
        rates[group] = [error_rate(recogniser, speech, chosen, None)]
        print(f"{group}, {len(chosen)} utterances: unprocessed {rates[group][0]:.1f}", flush=True)
        for part in args.parts:
            method = thinned(whole, part)
            minutes[part] = len(method.arrays["labels"]) * HOP / RATE / 60
            rates[group].append(error_rate(recogniser, speech, chosen, method))
            print(f"{group}, {minutes[part]:.1f} min of corpus: {rates[group][-1]:.1f}", flush=True)
    plot(args.plot, list(minutes.values()), rates)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
