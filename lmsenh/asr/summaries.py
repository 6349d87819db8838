"""Scores as the lines that compute-wer and HResults print. At least one reference must have words."""

from collections.abc import Collection

import numpy as np

from lmsenh.asr.bootstrap import percent_interval
from lmsenh.asr.scoring import Errors, Score


def _totals(scores: Collection[Score]) -> tuple[int, Errors, int]:
    """Words, errors, and sentences that are right."""
    errors = Errors(*map(sum, zip(*(one.errors for one in scores), strict=True)))
    return sum(one.words for one in scores), errors, sum(one.is_right for one in scores)


def _percent(part: int, whole: int) -> str:
    return f"{float(np.float32(100 * part / whole)):.2f}"  # both tools round from single precision


def compute_wer_lines(scores: Collection[Score]) -> list[str]:
    words, errors, right = _totals(scores)
    missing, wrong = sum(one.is_missing for one in scores), len(scores) - right
    kinds = f"{errors.insertions} ins, {errors.deletions} del, {errors.substitutions} sub"
    return [
        f"%WER {_percent(sum(errors), words)} [ {sum(errors)} / {words}, {kinds} ]{' [PARTIAL]' if missing else ''}",
        f"%SER {_percent(wrong, len(scores))} [ {wrong} / {len(scores)} ]",
        f"Scored {len(scores)} sentences, {missing} not present in hyp.",
    ]


def hresults_lines(scores: Collection[Score]) -> list[str]:
    words, errors, right = _totals(scores)
    hits = words - errors.substitutions - errors.deletions
    counts = f"H={hits}, D={errors.deletions}, S={errors.substitutions}, I={errors.insertions}, N={words}"
    return [
        f"SENT: %Correct={_percent(right, len(scores))} [H={right}, S={len(scores) - right}, N={len(scores)}]",
        f"WORD: %Corr={_percent(hits, words)}, Acc={_percent(hits - errors.insertions, words)} [{counts}]",
    ]


def keyword_line(scores: Collection[Score]) -> str:
    right, keywords = sum(one.keywords_right for one in scores), sum(one.keywords for one in scores)
    return f"%Keyword accuracy {_percent(right, keywords)} [ {right} / {keywords} ]"


def interval_lines(scores: Collection[Score]) -> list[str]:
    figures = {"WER": ([sum(one.errors) for one in scores], [one.words for one in scores])}
    if any(one.keywords for one in scores):
        figures["keyword accuracy"] = [one.keywords_right for one in scores], [one.keywords for one in scores]
    return [
        "95% bootstrap interval of the {}: {:.2f} to {:.2f}".format(name, *percent_interval(*counts))
        for name, counts in figures.items()
    ]
