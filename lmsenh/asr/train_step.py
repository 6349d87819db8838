"""Stage 5: train a Kaldi recogniser, or give PocketSphinx the recipe's language."""

import argparse
import shutil
from dataclasses import asdict
from pathlib import Path

from lmsenh.asr.inputs import Speech
from lmsenh.asr.kaldi_model import WORK, KaldiSettings, train
from lmsenh.asr.language import ARPA, GRAMMAR, LEXICON, given_model, load_language
from lmsenh.asr.recogniser import SUMMARY, Recogniser, has_kaldi, require_kaldi
from lmsenh.cli.options import add_job_arguments, positive
from lmsenh.io.atomic import write_text
from lmsenh.jobs.runner import Runner
from lmsenh.jobs.stamps import step
from lmsenh.program import run_main

_PRODUCTS = ("words.txt", "tree", "final.mdl", "speaker[0-9]*.mdl", "HCLG.fst", "sphinx.*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path)
    parser.add_argument("language", type=Path, help=f"a folder with {LEXICON}, and perhaps {ARPA}[.gz] or {GRAMMAR}")
    parser.add_argument("out", type=Path)
    parser.add_argument("--recogniser", choices=["auto", "kaldi", "pocketsphinx"], required=True)
    parser.add_argument("--input", choices=["audio", "feats", "auto"], required=True)
    parser.add_argument("--leaves", type=positive, default=0)
    parser.add_argument("--gaussians", type=positive, default=0)
    parser.add_argument("--passes", type=positive, required=True)
    parser.add_argument("--speaker-dependent", choices=["true", "false"], required=True)
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    name = ("kaldi" if has_kaldi() else "pocketsphinx") if args.recogniser == "auto" else args.recogniser
    speech = Speech(args.data, args.input)
    sentences = list(speech.texts.values())
    kaldi = KaldiSettings(args.leaves, args.gaussians, args.passes, args.speaker_dependent == "true")
    settings = {"recogniser": name} | ({"input": speech.kind, **asdict(kaldi)} if name == "kaldi" else {})
    inputs = [*speech.watched(), *(args.language / file for file in (LEXICON, ARPA, GRAMMAR))]
    if (given := given_model(args.language)) and given not in inputs:
        inputs.append(given)
    outputs: list[Path] = []
    with step(args.out, "recogniser", settings, inputs, outputs) as is_needed:
        if is_needed:
            for old in _products(args.out):
                old.unlink()
            if name == "kaldi":
                require_kaldi()
                language = load_language(args.language, sentences)
                with Runner(args.jobs, args.cmd) as runner:
                    recogniser = train(runner, speech, language, kaldi, args.out)
            else:
                shutil.rmtree(args.out / WORK, ignore_errors=True)
                recogniser = _prepare_pocketsphinx(args.language, sentences, args.out)
            recogniser.save(args.out)
            outputs += _products(args.out)
    print(f"{args.out}: {Recogniser.load(args.out).description}")
    return 0


def _products(out: Path) -> list[Path]:
    return [path for pattern in (SUMMARY, *_PRODUCTS) for path in sorted(out.glob(pattern))]


def _prepare_pocketsphinx(folder: Path, sentences: list[list[str]], out: Path) -> Recogniser:
    from lmsenh.asr import sphinx  # Kaldi's users need not have it

    if not given_model(folder) and sphinx.has_open_vocabulary(sentences):
        return Recogniser("pocketsphinx", sphinx.describe(None))
    language = load_language(folder, sentences)
    for name, content in sphinx.language_files(language).items():
        write_text(out / name, content)
    return Recogniser("pocketsphinx", sphinx.describe(language))


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
