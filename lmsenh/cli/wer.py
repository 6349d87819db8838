"""Score hypotheses against references. With two, compare the systems. Each file is a Kaldi `text` or an HTK MLF."""

import argparse
import re
import sys
from pathlib import Path

from lmsenh.asr import scoring, summaries
from lmsenh.asr.text import NORMALISERS, UNITS, Normalisation
from lmsenh.errors import InputError
from lmsenh.io.htk.mlf import NULL, parse_mlf, starts_mlf
from lmsenh.io.kaldi.tables import read_lines

_COSTS = {"kaldi": scoring.KALDI, "htk": scoring.HTK, "sclite": scoring.SCLITE}
Words = dict[str, list[str]]  # by utterance


def places(text: str) -> list[int]:
    """The type of --keywords."""
    fields = text.replace(",", " ").split()
    if not all(re.fullmatch("[1-9][0-9]{0,5}", field) for field in fields):
        raise argparse.ArgumentTypeError(f"takes places in the sentence, counted from 1, such as 4,5, not `{text}`")
    return sorted(set(map(int, fields)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Path)
    parser.add_argument("hypothesis", type=Path)
    parser.add_argument("second", type=Path, nargs="?", help="another system's hypotheses, for the paired difference")
    parser.add_argument(
        "--normaliser",
        choices=NORMALISERS,
        default="none",
        help="basic drops case and punctuation; english is Whisper's; auto goes by the language (default: none)",
    )
    parser.add_argument("--normalise", action="store_const", const="auto", dest="normaliser", help="--normaliser auto")
    parser.add_argument("--language", default="", help="such as en or de (default: detected from the references)")
    parser.add_argument(
        "--unit", choices=UNITS, default="auto", help="auto counts the characters of scripts that have no spaces"
    )
    parser.add_argument(
        "--format",
        choices=["kaldi", "htk"],
        help="the report and costs of compute-wer or of HResults (default: htk if the reference is an MLF)",
    )
    parser.add_argument("--costs", choices=_COSTS, help="align with this tool's costs instead")
    parser.add_argument("--ignore", action="append", default=[], metavar="WORD", help="drop a word, such as sil")
    parser.add_argument("--keywords", type=places, default=[], help="add the accuracy of these words; CHiME's are 4,5")
    parser.add_argument("--interval", action="store_true", help="add 95%% bootstrap intervals over the utterances")


def run(args: argparse.Namespace) -> int:
    labels, is_mlf = _read(args.reference)
    report, paths = args.format or ("htk" if is_mlf else "kaldi"), [args.hypothesis, *filter(None, [args.second])]
    ignored = {*args.ignore, *[NULL] * (report == "htk")}
    references = _texts(labels, ignored)
    normalised = Normalisation.choose(
        references.values(), args.normaliser, args.language, args.unit, bool(args.keywords)
    )
    said = {key: [*map(sys.intern, normalised(text))] for key, text in references.items()}
    if not any(said.values()):
        raise InputError(f"{args.reference}: has no words")
    systems, lines = [], []
    for path in paths:
        heard, _ = _read(path)
        hypotheses = {key: [*map(sys.intern, normalised(text))] for key, text in _texts(heard, ignored).items()}
        by_key = _scores(args, said, hypotheses, path, report)
        if report == "htk":
            _warn_of_hresults(by_key, labels, heard)
        systems.append(scores := list(by_key.values()))
        lines += [f"{path}:"] * (len(paths) > 1)
        lines += summaries.hresults_lines(scores) if report == "htk" else summaries.compute_wer_lines(scores)
        lines += [summaries.keyword_line(scores)] if args.keywords else []
        lines += summaries.interval_lines(scores) if args.interval else []
    if args.second:
        lines.append(summaries.difference_line(*systems))
    print(*lines, *filter(None, [normalised.description]), sep="\n")
    return 0


def _scores(
    args: argparse.Namespace, references: Words, hypotheses: Words, path: Path, report: str
) -> dict[str, scoring.Score]:
    if hypotheses and references.keys().isdisjoint(hypotheses):
        raise InputError(
            f"{args.reference} and {path} share no utterance id: "
            f"one starts with {next(iter(references))[:80]}, the other with {next(iter(hypotheses))[:80]}"
        )
    _warn_of_mismatches(references, hypotheses)
    return scoring.score(references, hypotheses, _COSTS[args.costs or report], args.keywords)


def _read(path: Path) -> tuple[Words, bool]:
    """The words of each utterance, and whether the file is an MLF. It is read once, as it may be a pipe."""
    lines = list(read_lines(path))
    if is_mlf := starts_mlf(lines):
        texts = parse_mlf(path, lines)
    else:
        texts = {}
        for number, line in lines:
            key, *words = map(sys.intern, line.split())  # a word is held once
            if texts.setdefault(key, words) is not words:
                raise InputError(f"{path}, line {number}: duplicate key {key}")
    return texts, is_mlf


def _texts(labels: Words, ignored: set[str]) -> dict[str, str]:
    return {key: " ".join(word for word in words if word not in ignored) for key, words in labels.items()}


def _warn_of_hresults(scores: dict[str, scoring.Score], said: Words, heard: Words) -> None:
    """HResults skips an utterance with an empty hypothesis, which lowers the WER of a system that outputs nothing."""
    if empty := [key for key in scores if key in heard and not said[key]]:
        _warn(f"{len(empty)} reference(s), such as {empty[0]}, are empty. They count here, but HResults stops at one")
    if skipped := [key for key in scores if not heard.get(key)]:
        kept = [one for key, one in scores.items() if heard.get(key)]
        theirs = summaries.hresults_lines(kept)[1] if any(one.words for one in kept) else "no figure"
        _warn(
            f"{len(skipped)} hypotheses, such as {skipped[0]}, are empty or missing. They count as deleted here, but "
            f"HResults skips them, and gives {theirs}"
        )


def _warn_of_mismatches(references: Words, hypotheses: Words) -> None:
    if missing := [key for key in references if key not in hypotheses]:
        _warn(f"{len(missing)} utterance(s), such as {missing[0]}, have no hypothesis and count as deleted")
    if extra := [key for key in hypotheses if key not in references]:
        _warn(f"{len(extra)} hypotheses, such as {extra[0]}, have no reference and are not scored")
    said, heard = ({word for words in texts.values() for word in words} for texts in (references, hypotheses))
    folded = {word.casefold() for word in said}
    if recased := sorted(word for word in heard - said if word.casefold() in folded):
        _warn(
            f"letter case counts, and {len(recased)} word(s), such as {recased[0]}, differ only in it; see --normalise"
        )


def _warn(warning: str) -> None:
    print(f"lmsenh wer: warning: {warning}", file=sys.stderr)
