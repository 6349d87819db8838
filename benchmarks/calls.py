"""CPU time and memory of everything that users call, on one core, each as a whole command with a warm compile cache.

The inputs are one file of 3 s, many files of 2 s, and a long file of eight channels. The last two are also run at a
tenth of their size, which shows how time and memory grow. Half of SPEECH trains the models, and the rest is mixed into
the inputs. The recogniser is a command that prints a word, so recognition counts with lmsenh's own work alone.
"""

import argparse
import os
import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from speed import length, peer_seconds
from timed_inputs import Size, write_input
from usage import lmsenh_usage, usage

from lmsenh.io.kaldi.datadir import read_data, write_data
from lmsenh.method.registry import MODEL_FREE, TRAINED
from lmsenh.protocols.registry import PROTOCOLS
from lmsenh.runtime.program import positive, run_main

_PEER_FILES = 30
_API = """
import sys, lmsenh, soundfile
enhancer = lmsenh.load(sys.argv[1])
for line in open(sys.argv[2]):
    enhancer.enhance(*soundfile.read(line.split(None, 1)[1].strip(), dtype="float32"))
"""


@dataclass(frozen=True)
class Call:
    """Its lines are arguments of `lmsenh`, or of Python if they start with -c. They run in an empty folder."""

    name: str
    line: str
    before: str = ""  # is not timed
    model: str = ""  # the arguments of `lmsenh train` for {model}
    takes_long: bool = False


def all_calls() -> list[Call]:
    enhance, recogniser = "enhance {} --jobs=1 {{in}} {{out}}".format, "--recogniser 'command:echo one #{{in}}'"
    trainings = [*TRAINED, "lms --preset paper", "dolphin --preset paper"]
    compare = f"compare --jobs=1 --methods logmmse --measures stoi {recogniser} {{noisy}} out"
    export, again = "export-lhotse {noisy} manifests", "enhance logmmse --jobs=1 {noisy} out"
    return [
        Call("enhance, built-in model", enhance("lms"), takes_long=True),
        *(Call(f"enhance {name}", enhance("{model}"), model=name, takes_long=True) for name in trainings),
        *(Call(f"enhance {name}", enhance(name), takes_long=True) for name in MODEL_FREE),
        *(
            Call(f"Python: {name}", f"-c {shlex.quote(_API)} {name} {{noisy}}/wav.scp", takes_long=True)
            for name in ("lms", "logmmse")
        ),
        *(Call(f"train {name}", f"train {name} --jobs=1 {{clean}} out") for name in trainings[:-1]),
        *(
            Call(f"mix {name}", f"mix --jobs=1 --role dev --protocol {name} {{clean}} {{noise}} out")
            for name in PROTOCOLS
        ),
        Call("measure", "measure --jobs=1 {noisy} out.csv"),
        Call("score", "score --jobs=1 asr '' {noisy} out", f"train-asr {recogniser} {{clean}} none asr"),
        Call("transcribe", f"transcribe --jobs=1 {recogniser} {{noisy}} out"),
        Call("compare", compare),
        Call("compare --dev", f"{compare} --dev {{clean}} --strengths '0.5 1'"),
        Call("report", "report --methods logmmse --note again out", compare),
        Call("enhance, when up to date", again, again, takes_long=True),
        Call("wer", "wer --interval {clean}/text {noisy}/text"),
        Call("data validate", "data validate {noisy}", takes_long=True),
        Call("data fix", "data fix copy", "data combine copy {noisy}"),
        Call("data split", "data split copy 1", "data combine copy {noisy}"),
        Call("export-htk", "export-htk --jobs=1 {noisy} out", takes_long=True),
        Call("export-lhotse", export, takes_long=True),
        Call("import-lhotse", "import-lhotse manifests out", export, takes_long=True),
        Call("export-corpus", "export-corpus model out", "train lms --jobs=1 {clean} model"),
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, metavar="SPEECH", help="a data directory of clean speech")
    parser.add_argument("noise", type=Path, metavar="NOISE", help="a data directory, as local/noise.py writes it")
    parser.add_argument("work", type=Path, metavar="WORK", help="keeps the models and inputs for the next run")
    parser.add_argument("--files", type=positive, default=5000, help="short ones")
    parser.add_argument("--minutes", type=float, default=60, help="of the long file; 0 leaves it out")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to run")


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.work, self.noise, self.speech = args.work.resolve(), args.noise.resolve(), read_data(args.speech)

    def input(self, size: Size) -> Path:
        folder = self.work / str(size).replace(" ", "")
        if not (folder / "noisy").exists():
            write_input(folder, size, self.speech.utterances[1::2], read_data(self.noise).utterances)
        return folder

    def model(self, training: str) -> Path:
        corpus, model = self.work / "corpus", self.work / "models" / training.replace(" --preset ", "-")
        if not model.exists():
            write_data(corpus, self.speech.subset(one.key for one in self.speech.utterances[::2]).tables)
            lmsenh_usage("train", *training.split(), "--jobs=1", corpus, model)
        return model

    def cost(self, call: Call, size: Size) -> tuple[float, float]:
        folder, is_file = self.input(size), size.files == 1
        places = {
            "in": next((folder / "noisy_wav").iterdir()) if is_file else folder / "noisy",
            "out": "out.wav" if is_file else "out",
            "noisy": folder / "noisy",
            "clean": folder / "clean",
            "noise": self.noise,
            "model": call.model and self.model(call.model),
        }
        with tempfile.TemporaryDirectory(dir=self.work) as empty:
            for line in filter(None, [call.before, call.line]):
                words = [word.format_map(places) for word in shlex.split(line)]
                found = usage(*(words if words[0] == "-c" else ["-m", "lmsenh", *words]), cwd=Path(empty))
        return found

    def growth(self, call: Call, small: Size, large: Size, peer: float) -> str:
        (before, less), (cpu, memory) = self.cost(call, small), self.cost(call, large)
        against = cpu / (peer * large.files * large.seconds)
        return f"{cpu:.1f} | {against:.2f} | {cpu / before:.1f} | {less:.0f}, {memory:.0f}"


def run(args: argparse.Namespace) -> int:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    bench, one, heard = Bench(args), Size(1, 3), Size(_PEER_FILES, 2)
    short = Size(-(-args.files // 10), 2), Size(args.files, 2)
    long = Size(1, args.minutes * 6, 8), Size(1, args.minutes * 60, 8)
    sample = read_data(bench.input(heard) / "noisy")
    peer = peer_seconds(sample) / length(sample)
    growth = "CPU s | Against DeepFilterNet3 | Against a tenth | MB for a tenth, and for all"
    print(f"DeepFilterNet3 takes {peer:.3f} CPU s for a second of audio.\n")
    headings = f"| Call | {one}: CPU s | {short[1]}: {growth} |" + f" {long[1]}: {growth} |" * bool(args.minutes)
    print(f"{headings}\n{'|---' * (headings.count('|') - 1)}|")
    for call in all_calls():
        if re.search(args.only, call.name):
            takes_one = not call.name.startswith(("train", "mix meetings", "export-corpus"))
            bench.cost(call, one if takes_one else heard)  # fills the compile cache
            cells = [f"{bench.cost(call, one)[0]:.2f}" if takes_one else "", bench.growth(call, *short, peer)]
            if call.takes_long and args.minutes:
                bench.cost(call, Size(1, 3, 8))
                cells.append(bench.growth(call, *long, peer))
            print(f"| {call.name} | {' | '.join(cells)} |", flush=True)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
