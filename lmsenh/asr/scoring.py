"""Word errors as Kaldi, HTK and NIST count them, and CHiME's keyword accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmsenh.errors import InputError

MAX_CELLS = 400_000_000  # of one alignment, a byte each: 20,000 words against as many

Words = Sequence[str]


@dataclass(frozen=True)
class Costs:
    substitution: int
    gap: int  # an insertion or a deletion
    ties: str  # the steps in order of preference: S (also a match), D and I


KALDI = Costs(1, 1, "IDS")  # compute-wer
HTK = Costs(10, 7, "SDI")  # HResults
SCLITE = Costs(4, 3, "SID")


class Errors(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int


@dataclass(frozen=True)
class Score:
    """One utterance's errors and keywords."""

    words: int
    errors: Errors
    keywords: int
    keywords_right: int
    is_missing: bool

    @property
    def is_right(self) -> bool:
        return not self.is_missing and not any(self.errors)


def align(reference: Words, hypothesis: Words, costs: Costs = KALDI) -> Errors:
    """Count the errors on the cheapest alignment.

    >>> align("a b c".split(), "x y a".split(), HTK)
    Errors(substitutions=0, deletions=2, insertions=2)
    """
    if list(reference) == list(hypothesis):
        return Errors(0, 0, 0)
    table = _cost_table(reference, hypothesis, costs)
    counts = dict.fromkeys("SDI", 0)
    row, column = len(reference), len(hypothesis)
    while row and column:
        differs = reference[row - 1] != hypothesis[column - 1]
        steps = {"S": (1, 1, costs.substitution * differs), "D": (1, 0, costs.gap), "I": (0, 1, costs.gap)}
        for step in costs.ties:
            up, left, cost = steps[step]
            if (table.item(row - up, column - left) + cost) % 256 == table.item(row, column):
                break
        counts[step] += cost > 0
        row, column = row - up, column - left
    return Errors(counts["S"], counts["D"] + row, counts["I"] + column)


def _cost_table(reference: Words, hypothesis: Words, costs: Costs) -> np.ndarray:
    """The least cost of each pair of prefixes, modulo 256. Neighbours differ by far less, so ties are kept."""
    numbers = {word: number for number, word in enumerate(hypothesis)}
    heard = np.array([numbers[word] for word in hypothesis], int)
    ramp = costs.gap * np.arange(len(hypothesis) + 1)
    table = np.empty((len(reference) + 1, len(ramp)), np.uint8)
    table[0] = least = ramp
    for row, word in enumerate(reference, 1):
        diagonal = least[:-1] + costs.substitution * (heard != numbers.get(word, -1))
        least = least + costs.gap
        np.minimum(least[1:], diagonal, out=least[1:])
        table[row] = least = np.minimum.accumulate(least - ramp) + ramp  # runs of insertions
    return table


def score(
    references: Mapping[str, Words], hypotheses: Mapping[str, Words], costs: Costs = KALDI, keywords: Sequence[int] = ()
) -> dict[str, Score]:
    """Score every reference. All words of one that has no hypothesis are deleted.

    `keywords` are places in the sentence, counted from 1. As in CHiME, a keyword is right if the hypothesis has it
    in the same place.
    """
    scores = {}
    for key, reference in references.items():
        hypothesis = hypotheses.get(key, [])
        if len(reference) * len(hypothesis) > MAX_CELLS:
            raise InputError(
                f"{key}: {len(reference)} words against {len(hypothesis)} are too many to align; cut it up"
            )
        if len(reference) < max(keywords, default=0):
            raise InputError(f"{key}: its reference has {len(reference)} words, so word {max(keywords)} is no keyword")
        right = sum(place <= len(hypothesis) and hypothesis[place - 1] == reference[place - 1] for place in keywords)
        errors = align(reference, hypothesis, costs)
        scores[key] = Score(len(reference), errors, len(keywords), right, key not in hypotheses)
    return scores


def fewest_errors(references: Mapping[str, Words], candidates: Mapping[str, Sequence[str]]) -> int:
    """Each utterance has one sentence for each setting. The first setting with the fewest errors over all of them."""
    totals = np.zeros(max(map(len, candidates.values()), default=1))
    for key, sentences in candidates.items():
        distinct = {text: score({key: references[key]}, {key: text.split()})[key] for text in set(sentences)}
        totals += [sum(distinct[text].errors) for text in sentences]
    return int(totals.argmin())


def keyword_chance(choices: Sequence[int], keywords: Sequence[int]) -> float | None:
    """The keyword accuracy of guessing, in percent, for a grammar with so many words to choose from at each place."""
    if not keywords or len(choices) < max(keywords):
        return None
    return sum(100 / choices[place - 1] for place in keywords) / len(keywords)
