"""Back-off n-gram models: a bigram estimated from text, and ARPA files."""

import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import read_lines

START, END = "<s>", "</s>"
NEVER = -99.0  # ARPA's log10 of zero

Ngrams = dict[tuple[str, ...], tuple[float, float]]
"""Words -> log10 of their last word's probability, and log10 of their back-off weight as a history."""


def estimate_bigram(sentences: Iterable[Sequence[str]], vocabulary: Collection[str]) -> Ngrams:
    """Interpolated Kneser-Ney with one discount. Pairs with a word outside `vocabulary` are not counted."""
    known = {START, END, *vocabulary}
    words = [[START, *sentence, END] for sentence in sentences]
    pairs = Counter(pair for sentence in words for pair in pairwise(sentence) if known.issuperset(pair))
    times = Counter(pairs.values())
    discount = (times[1] + 1) / (times[1] + 2 * times[2] + 2)  # Ney's n1 / (n1 + 2 n2), kept off 0 and 1
    totals: Counter[str] = Counter()
    for (first, _), count in pairs.items():
        totals[first] += count
    successors = Counter(first for first, _ in pairs)
    predecessors = Counter(second for _, second in pairs)
    continuations = {word: max(predecessors[word], 1) for word in sorted(known - {START})}
    mass = sum(continuations.values())
    backoff = {word: discount * successors[word] / totals[word] if totals[word] else 1.0 for word in known}

    model: Ngrams = {(START,): (NEVER, math.log10(backoff[START]))}
    for word, count in continuations.items():
        model[word,] = (math.log10(count / mass), math.log10(backoff[word]))
    for (first, second), count in sorted(pairs.items()):
        probability = (count - discount) / totals[first] + backoff[first] * continuations[second] / mass
        model[first, second] = (math.log10(probability), 0.0)
    return model


def vocabulary_of(model: Ngrams) -> set[str]:
    return {words[0] for words in model if len(words) == 1} - {START, END}


def restrict(model: Ngrams, vocabulary: Collection[str]) -> Ngrams:
    """Drop every n-gram that has a word outside `vocabulary`."""
    known = {START, END, *vocabulary}
    return {words: entry for words, entry in model.items() if known.issuperset(words)}


def read_arpa(path: Path) -> Ngrams:
    return parse_arpa(path, read_lines(path))


def parse_arpa(path: Path, lines: Iterable[tuple[int, str]]) -> Ngrams:
    """Parse the numbered, stripped lines that are not blank. Text before the `\\data\\` line is a comment.

    As in Kaldi, a section may hold fewer n-grams than the header declares, but not more, and none may be absent.
    """
    model: Ngrams = {}
    declared: dict[int, int] = {}
    sections = set()
    order = None  # 0 in the header
    for number, line in lines:
        if order is None:
            order = 0 if line == "\\data\\" else None
        elif line == "\\end\\":
            break
        elif section := re.fullmatch(r"\\([1-9])-grams:", line):
            sections.add(order := int(section[1]))
        elif order == 0 and (count := re.fullmatch(r"ngram\s+([1-9])\s*=\s*([0-9]{1,12})", line)):
            declared[int(count[1])] = int(count[2])
        elif order and (entry := _parse_entry(line.split(), order)):
            model[entry[0]] = entry[1]
        else:
            expected = f"a log probability, {order} word(s) and perhaps a back-off" if order else "'ngram N=count'"
            raise InputError(f"{path}, line {number}: expected {expected}, found {line[:80]!r}")
    else:
        missing = "\\data\\" if order is None else "\\end\\"
        raise InputError(f"{path}: no {missing} line, so this is not a whole ARPA language model")
    if absent := sorted(size for size, count in declared.items() if count and size not in sections):
        raise InputError(f"{path}: no \\{absent[0]}-grams: line, so this is not a whole ARPA language model")
    if (START,) not in model or (END,) not in model:
        raise InputError(f"{path}: the unigrams must include {START} and {END}")
    found = Counter(map(len, model))
    for size in sorted(declared.keys() | found.keys()):
        message = f"{path}: the header says {declared.get(size, 0)} {size}-grams, but it has {found[size]}"
        if found[size] > declared.get(size, 0):
            raise InputError(message)
        if found[size] < declared.get(size, 0):
            logging.getLogger("lmsenh").warning("%s; going on with those", message)
    _drop_orphans(path, model)
    return model


def _drop_orphans(path: Path, model: Ngrams) -> None:
    """An n-gram cannot be used without the n-gram of its history, or without the unigram of its last word."""
    orphans = []
    for words in sorted(model, key=len):
        if len(words) > 1 and not (words[:-1] in model and words[-1:] in model):
            orphans.append(words)
            del model[words]
    if orphans:
        example = " ".join(orphans[0])[:80]
        logging.getLogger("lmsenh").warning(
            f"{path}: {len(orphans)} n-gram(s), such as {example!r}, are left out: their history or word is not listed"
        )


def _parse_entry(fields: list[str], order: int) -> tuple[tuple[str, ...], tuple[float, float]] | None:
    if len(fields) not in (order + 1, order + 2):
        return None
    try:
        probability = max(float(fields[0]), NEVER)
        backoff = max(float(fields[-1]), NEVER) if len(fields) == order + 2 else 0.0
    except ValueError:
        return None
    return (tuple(fields[1 : order + 1]), (probability, backoff)) if probability <= 0 and backoff < math.inf else None


def format_arpa(model: Ngrams) -> str:
    counts = Counter(map(len, model))
    orders = range(1, max(counts) + 1)
    lines = ["\\data\\", *(f"ngram {order}={counts[order]}" for order in orders)]
    for order in orders:
        lines += ["", f"\\{order}-grams:"]
        for words, (probability, backoff) in model.items():
            if len(words) == order:
                weight = f"\t{backoff:.6f}" if order < orders[-1] else ""
                lines.append(f"{probability:.6f}\t{' '.join(words)}{weight}")
    return "\n".join([*lines, "", "\\end\\", ""])
