"""Scores as a table, and as the lines of compute-wer and HResults. At least one reference must have words."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from lmsenh.asr.bootstrap import percent_interval
from lmsenh.asr.scoring import Errors, Score
from lmsenh.io.csv_tables import csv_rows, csv_text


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


def result_line(scores: Collection[Score]) -> str:
    """The WER, and any keyword accuracy."""
    line = compute_wer_lines(scores)[0]
    return f"{line} {keyword_line(scores)}" if any(one.keywords for one in scores) else line


def interval_lines(scores: Collection[Score]) -> list[str]:
    figures = {"WER": ([sum(one.errors) for one in scores], [one.words for one in scores])}
    if any(one.keywords for one in scores):
        figures["keyword accuracy"] = [one.keywords_right for one in scores], [one.keywords for one in scores]
    return [
        "95% bootstrap interval of the {}: {:.2f} to {:.2f}".format(name, *percent_interval(*counts))
        for name, counts in figures.items()
    ]


def difference_line(first: Collection[Score], second: Collection[Score]) -> str:
    """The second system's WER minus the first's, paired by utterance."""
    changes = [sum(two.errors) - sum(one.errors) for one, two in zip(first, second, strict=True)]
    words = [one.words for one in first]
    low, high = percent_interval(changes, words)
    verdict = "the second is better" if high < 0 else "the second is worse" if low > 0 else "not settled"
    return (
        f"Second - first: {100 * sum(changes) / sum(words):+z.2f}, 95% interval {low:+z.2f} to {high:+z.2f}: {verdict}"
    )


def error_rate(table: Path) -> float:
    """The WER of what `as_csv` wrote."""
    with table.open(encoding="utf-8", newline="") as file:
        rows = csv_rows(file)
    errors = sum(int(row[kind]) for row in rows for kind in ("sub", "del", "ins"))
    return 100 * errors / sum(int(row["words"]) for row in rows)


def as_csv(scores: Mapping[str, Score]) -> str:
    rows = (
        [key, one.words, *one.errors, *([one.keywords, one.keywords_right] if one.keywords else [None, None])]
        for key, one in scores.items()
    )
    return csv_text(["key", "words", "sub", "del", "ins", "keywords", "keywords_right"], rows)
