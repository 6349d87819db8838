"""CPU time and memory of everything that users call, on one core, each as a whole command with a warm compile cache.

The inputs are one file of 3 s, many files of 1 s, and a long file of eight channels. The last two are also run at a
tenth of their size, which shows how time and memory grow. Half of SPEECH trains the models, and the rest is mixed into
the inputs. The recogniser is a command that prints a word, so recognition counts with lmsenh's own work alone.

Each measurement is added to WORK/results.tsv, and is not made again. So a run can be resumed, and runs with different
--only can share WORK, each under `taskset` on a core of its own. The tables show all that the file holds.
"""

import argparse
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speed import peer_seconds
from timed_inputs import Size, write_input
from usage import lmsenh_usage, usage

from lmsenh.io.kaldi.datadir import read_data, write_data
from lmsenh.io.lock import locked
from lmsenh.method.registry import MODEL_FREE, TRAINED
from lmsenh.protocols.registry import PROTOCOLS
from lmsenh.runtime.program import positive, run_main

_PEER = "DeepFilterNet3"
_ONE, _FEW, _ONE_ARRAY = Size(1, 3), Size(30, 1), Size(1, 3, 8)
_API = """
import sys, lmsenh, soundfile
enhancer = lmsenh.load(sys.argv[1])
for line in open(sys.argv[2]):
    enhancer.enhance(*soundfile.read(line.split(None, 1)[1].strip(), dtype="float32"))
"""


@dataclass(frozen=True)
class Call:
    name: str
    line: str  # arguments of `lmsenh`, or of Python if they start with -c
    model: str = ""  # the arguments of `lmsenh train` for {model}
    takes_one: bool = True
    takes_long: bool = False


def all_chains() -> list[list[Call]]:
    """The calls of a chain run in turn in a new folder, and each reads what the one before it wrote."""
    recogniser, trainings = "--recogniser 'command:echo one #{{in}}'", [*TRAINED, "lms --preset paper"]
    compare = f"compare --jobs=1 --methods logmmse --measures stoi {recogniser} {{noisy}} out"

    def enhance(name: str, model: str, training: str = "") -> Call:
        return Call(f"enhance {name}", f"enhance {model} --jobs=1 {{in}} {{out}}", training, takes_long=True)

    def train(name: str) -> Call:
        return Call(f"train {name}", f"train {name} --jobs=1 {{clean}} model", takes_one=False)

    def mix(name: str) -> Call:
        line = f"mix --jobs=1 --role dev --protocol {name} {{clean}} {{noise}} out"
        return Call(f"mix {name}", line, takes_one=name != "meetings")

    again = Call("enhance, when up to date", enhance("", "wiener").line, takes_one=False)
    alone = [
        enhance("lms", "lms"),
        *(enhance(name, "{model}", name) for name in [*trainings, "dolphin --preset paper"] if name != "lms"),
        *(enhance(name, name) for name in MODEL_FREE if name != "wiener"),
        *(
            Call(f"Python: {name}", f"-c {shlex.quote(_API)} {name} {{noisy}}/wav.scp", takes_long=True)
            for name in ("lms", "logmmse")
        ),
        *(train(name) for name in trainings if name != "lms"),
        *map(mix, PROTOCOLS),
        Call("measure", "measure --jobs=1 {noisy} out.csv"),
        Call("transcribe", f"transcribe --jobs=1 {recogniser} {{noisy}} out"),
        Call("compare --dev", f"{compare} --dev {{clean}} --strengths '0.5 1'"),
        Call("wer", "wer --interval {clean}/text {noisy}/text"),
        Call("data validate", "data validate {noisy}", takes_long=True),
        Call("export-htk", "export-htk --jobs=1 {noisy} out"),
    ]
    return [
        *([call] for call in alone),
        [enhance("wiener", "wiener"), again],
        [train("lms"), Call("export-corpus", "export-corpus model out", takes_one=False)],
        [
            Call("train-asr", f"train-asr {recogniser} {{clean}} none asr"),
            Call("score", "score --jobs=1 asr '' {noisy} out"),
        ],
        [Call("compare", compare), Call("report", "report --methods logmmse --note again out")],
        [
            Call("data combine", "data combine copy {noisy}"),
            Call("data fix", "data fix copy"),
            Call("data split", "data split copy 1"),
        ],
        [
            Call("export-lhotse", "export-lhotse {noisy} manifests", takes_long=True),
            Call("import-lhotse", "import-lhotse manifests out", takes_long=True),
        ],
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, metavar="SPEECH", help="a data directory of clean speech")
    parser.add_argument("noise", type=Path, metavar="NOISE", help="a data directory, as local/noise.py writes it")
    parser.add_argument("work", type=Path, metavar="WORK", help="keeps the models, inputs and results")
    parser.add_argument("--files", type=positive, default=5000, help="short ones")
    parser.add_argument("--minutes", type=float, default=60, help="of the long file; 0 leaves it out")
    parser.add_argument("--only", default="", metavar="REGEX", help="the calls to run; ^$ prints the tables alone")


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.work, self.noise, self.speech = args.work.resolve(), args.noise.resolve(), read_data(args.speech)
        self.work.mkdir(parents=True, exist_ok=True)
        (self.work / "results.tsv").touch()

    def results(self) -> dict[tuple[str, str], tuple[float, float]]:
        """CPU seconds and MB, by call and size."""
        rows = (line.split("\t") for line in (self.work / "results.tsv").read_text().splitlines())
        return {(name, size): (float(cpu), float(memory)) for name, size, cpu, memory in rows}

    def record(self, name: str, size: Size, cpu: float, memory: float) -> None:
        with (self.work / "results.tsv").open("a") as file:
            file.write(f"{name}\t{size}\t{cpu:.3f}\t{memory:.0f}\n")

    def input(self, size: Size) -> Path:
        folder = self.work / str(size).replace(" ", "")
        with locked(self.work, folder.name):
            if not (folder / "noisy").exists():
                write_input(folder, size, self.speech.utterances[1::2], read_data(self.noise).utterances)
        return folder

    def model(self, training: str) -> Path:
        corpus, model = self.work / "corpus", self.work / "models" / training.replace(" --preset ", "-")
        with locked(self.work, corpus.name):
            if not (model / "manifest.json").exists():
                write_data(corpus, self.speech.subset(one.key for one in self.speech.utterances[::2]).tables)
                lmsenh_usage("train", *training.split(), "--jobs=1", corpus, model)
        return model

    def run(self, calls: Sequence[Call], size: Size, is_timed: bool = True) -> None:
        folder, is_file = self.input(size), size.files == 1
        places = {
            "in": next((folder / "noisy_wav").iterdir()) if is_file else folder / "noisy",
            "out": "out.wav" if is_file else "out",
            "noisy": folder / "noisy",
            "clean": folder / "clean",
            "noise": self.noise,
        }
        with tempfile.TemporaryDirectory(dir=self.work) as empty:
            for call in calls:
                places["model"] = call.model and self.model(call.model)
                words = [word.format_map(places) for word in shlex.split(call.line)]
                found = usage(*(words if words[0] == "-c" else ["-m", "lmsenh", *words]), cwd=Path(empty))
                if is_timed:
                    self.record(call.name, size, *found)

    def measure(self, calls: Sequence[Call], sizes: Sequence[Size], warm_up: Size) -> None:
        """The sizes that are not in the results yet, after a small run that fills the caches."""
        if missing := [size for size in sizes if any((call.name, str(size)) not in self.results() for call in calls)]:
            self.run(calls, warm_up, is_timed=False)
            for size in missing:
                self.run(calls, size)


def print_table(results: dict[tuple[str, str], tuple[float, float]], small: Size, large: Size, one: Size) -> None:
    peer = results[_PEER, str(_FEW)][0] / (_FEW.files * _FEW.seconds)
    print(f"\n{_PEER} takes {peer:.3f} CPU s for a second of one channel.\n")
    print(f"| Call | {one}: CPU s | {large}: CPU s | Against {_PEER} | Against a tenth | MB for a tenth, and for all |")
    print("|---" * 6 + "|")
    for name in sorted(name for name, size in results if size == str(large) and (name, str(small)) in results):
        (before, less), (cpu, memory) = results[name, str(small)], results[name, str(large)]
        single = f"{results[name, str(one)][0]:.2f}" if (name, str(one)) in results else ""
        against = cpu / (peer * large.files * large.seconds)
        print(f"| {name} | {single} | {cpu:.1f} | {against:.2f} | {cpu / before:.1f} | {less:.0f}, {memory:.0f} |")


def run(args: argparse.Namespace) -> int:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    bench, short = Bench(args), (Size(-(-args.files // 10), 1), Size(args.files, 1))
    long = Size(1, args.minutes * 6, 8), Size(1, args.minutes * 60, 8)
    if (_PEER, str(_FEW)) not in bench.results():
        bench.record(_PEER, _FEW, peer_seconds(read_data(bench.input(_FEW) / "noisy")), 0)
    for chain in all_chains():
        if any(re.search(args.only, call.name) for call in chain):
            bench.measure([call for call in chain if call.takes_one], [_ONE], _ONE)
            bench.measure(chain, short, _ONE if all(call.takes_one for call in chain) else _FEW)
            bench.measure([call for call in chain if call.takes_long and args.minutes], [_ONE_ARRAY, *long], _ONE_ARRAY)
    print_table(bench.results(), *short, _ONE)
    if args.minutes:
        print_table(bench.results(), *long, _ONE_ARRAY)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
