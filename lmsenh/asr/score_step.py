"""Stage 6: tune the recogniser's weights on one system's dev set, then decode and score its test set."""

import argparse
import csv
import io
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lmsenh.asr import scoring, summaries
from lmsenh.asr.inputs import Speech
from lmsenh.asr.kaldi_decode import KaldiDecoding, default_search, tuning_grid
from lmsenh.asr.recogniser import Recogniser, require_kaldi
from lmsenh.asr.wer_command import places
from lmsenh.cli.options import add_job_arguments, positive
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_json, write_text
from lmsenh.io.tables import write_table
from lmsenh.jobs.runner import Runner
from lmsenh.jobs.stamps import path_fingerprint, step
from lmsenh.program import run_main

Weights = Sequence[tuple[int, int] | tuple[None, None]]  # LM weight and insertion penalty
Hypotheses = dict[str, list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("model", "dev", "test", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--training", choices=["clean", "multi"], required=True)
    parser.add_argument("--input", choices=["both", "auto", "audio", "feats"], required=True)
    parser.add_argument("--keywords", type=places, required=True)
    parser.add_argument("--beam", type=positive)
    parser.add_argument("--max-active", type=positive)
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> int:
    recogniser = Recogniser.load(args.model)
    if recogniser.name == "pocketsphinx":
        if args.input == "feats" or args.training == "multi":
            raise InputError(f"{args.model} is PocketSphinx: features and multi-condition training need Kaldi")
        for name in ("dev.clean.audio", "dev.clean.feats", "test.clean.feats"):  # left by Kaldi, and not comparable
            (args.out / f"{name}.csv").unlink(missing_ok=True)
        _score_set(args, recogniser, "test", Speech(args.test, "audio"), [(None, None)], [])
        return 0
    require_kaldi()
    kinds = ["audio", "auto"] if args.input == "both" else [args.input]
    for kind, test in {speech.kind: speech for speech in (Speech(args.test, kind) for kind in kinds)}.items():
        dev = Speech(args.dev, kind)
        summary = _score_set(args, recogniser, "dev", dev, tuning_grid(recogniser.fixed_grammar), [])
        tuned = json.loads(summary.read_bytes())
        _score_set(args, recogniser, "test", test, [(tuned["lm_weight"], tuned["penalty"])], dev.watched())
    return 0


def _score_set(
    args: argparse.Namespace, recogniser: Recogniser, name: str, speech: Speech, weights: Weights, tuned_on: list[Path]
) -> Path:
    """Score with the best of `weights`, the first if several tie, and return the file that records them."""
    out = args.out / f"{name}.{args.training}.{speech.kind}"
    table, summary, text = (out.with_name(f"{out.name}.{suffix}") for suffix in ("csv", "json", "txt"))
    if not any(speech.texts.values()):
        raise InputError(f"{speech.path}: its text has no words")
    scoring.score(speech.texts, {}, keywords=args.keywords)  # refuses impossible keywords before any work
    beam, max_active = default_search(recogniser.fixed_grammar)
    search = {"weights": weights, "beam": args.beam or beam, "max_active": args.max_active or max_active}
    inputs = [args.model, *speech.watched(), *tuned_on]
    with step(out, "scores", search | {"keywords": args.keywords}, inputs, [table, summary, text]) as is_needed:
        if is_needed:
            for old in (table, summary, text):
                old.unlink(missing_ok=True)
            candidates = _decode(args, recogniser, speech, search, out)
            results = [scoring.score(speech.texts, heard, keywords=args.keywords) for heard in candidates]
            errors = [sum(sum(one.errors) for one in result.values()) for result in results]
            best = errors.index(min(errors))
            if missing := [key for key, one in results[best].items() if one.is_missing]:
                print(f"No hypothesis for {len(missing)}, such as {missing[0]}: counted as deleted", file=sys.stderr)
            scores = results[best].values()
            lines = [
                summaries.compute_wer_lines(scores)[0],
                *([summaries.keyword_line(scores)] if args.keywords else []),
            ]
            weight, penalty = weights[best]
            write_table(text, {key: " ".join(words) for key, words in candidates[best].items()})
            facts = {"recogniser": recogniser.description, "lm_weight": weight, "penalty": penalty}
            write_json(summary, facts | {"result": " ".join(lines)})
            write_text(table, _as_csv(results[best]))
    print(f"{table}: {json.loads(summary.read_bytes())['result']}")
    return summary


def _decode(
    args: argparse.Namespace, recogniser: Recogniser, speech: Speech, search: dict[str, Any], out: Path
) -> list[Hypotheses]:
    """The hypotheses under each of the weights."""
    settings = {"model": str(args.model.absolute()), "fingerprint": path_fingerprint(args.model)}
    with Runner(args.jobs, args.cmd) as runner:
        if recogniser.name == "kaldi":
            batches = speech.batches(lambda utterance: recogniser.speakers.get(utterance.speaker, "final.mdl"))
            results = runner.map(KaldiDecoding, settings | search, batches, out, "decode", "batch")
        else:
            from lmsenh.asr.sphinx import SphinxDecoding  # Kaldi's users need not have it

            upper_case = any(word.isupper() and len(word) > 1 for words in speech.texts.values() for word in words)
            results = runner.map(SphinxDecoding, settings | {"upper_case": upper_case}, speech.batches(), out, "decode")
    return [
        {key: words.split() for batch in parts for key, words in batch.items()}
        for parts in zip(*results.values(), strict=True)
    ]


def _as_csv(scores: Mapping[str, scoring.Score]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["key", "words", "sub", "del", "ins", "keywords", "keywords_right"])
    for key, one in scores.items():
        keywords = [one.keywords, one.keywords_right] if one.keywords else ["", ""]
        writer.writerow([key, one.words, *one.errors, *keywords])
    return text.getvalue()


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
