"""Every figure of the report: means over conditions, the share of errors removed, and paired differences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lmsenh.asr.bootstrap import interval
from lmsenh.mixing.conditions import Condition
from lmsenh.report.measures import AUDIO, MEASURES
from lmsenh.report.results import UNPROCESSED, Results, Score

Pool = Sequence[Condition]


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN where there is nothing to average
    utterances: int
    unscored: int
    _counts: np.ndarray = field(repr=False)
    _statistic: Callable[[np.ndarray], np.ndarray] = field(repr=False)

    def interval(self) -> tuple[float, float]:
        """The 95% bootstrap interval. A sentence is drawn whole: in all conditions, and for all systems compared."""
        return interval(self._counts, self._statistic)


def mean(score: Score, pool: Pool) -> Estimate | None:
    """A score over some conditions, or None if the set has no utterance in any.

    The utterances of a group are pooled, and groups weigh as many conditions as they have. So the mean of Aurora 4's
    conditions is (A + 6B + C + 6D) / 14, also in a set that has each sentence once a group.
    """
    strata: dict[str, list[int]] = {}
    for condition in pool:
        strata.setdefault(condition.group or condition.name, []).append(score.columns[condition.name])
    members = [numbers for numbers in strata.values() if score.utterances[numbers].any()]
    if not members:
        return None
    weights = np.array([len(numbers) for numbers in members]) / sum(map(len, members))
    counts = np.column_stack([side[:, n].sum(axis=1) for side in (score.parts, score.wholes) for n in members])

    def statistic(sums: np.ndarray) -> np.ndarray:
        return sums[:, : len(members)] / sums[:, len(members) :] @ weights

    numbers = [score.columns[condition.name] for condition in pool]
    return _estimate(counts, statistic, int(score.utterances[numbers].sum()), int(score.unscored[numbers].sum()))


def combine(formula: Callable[..., np.ndarray], *terms: Estimate | None) -> Estimate | None:
    """A formula of several means on one set, with the first one's counts of utterances."""
    known = [term for term in terms if term]
    if len(known) < len(terms):
        return None
    edges = np.cumsum([term._counts.shape[1] for term in known])[:-1]

    def statistic(sums: np.ndarray) -> np.ndarray:
        return formula(*(term._statistic(own) for term, own in zip(known, np.hsplit(sums, edges), strict=True)))

    return _estimate(np.hstack([term._counts for term in known]), statistic, known[0].utterances, known[0].unscored)


def _estimate(counts: np.ndarray, statistic: Callable, utterances: int, unscored: int) -> Estimate:
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(counts.sum(axis=0, keepdims=True))[0])
    return Estimate(value, utterances, unscored, counts, statistic)


def lookup(results: Results, system: str, set_name: str, measure: str, pool: Pool) -> Estimate | None:
    score = results.scores.get((system, set_name, measure))
    return mean(score, pool) if score else None


def removed(results: Results, system: str, set_name: str, measure: str, pool: Pool) -> Estimate | None:
    """The percentage of the unprocessed input's errors that a system removes.

    Under Aurora 4's protocol only the errors that noise and channel add count: those above group A's.
    The share is NaN where there are none to remove.
    """
    plain = measure.removesuffix(AUDIO)
    own, before = lookup(results, system, set_name, measure, pool), lookup(results, UNPROCESSED, set_name, plain, pool)
    sign, perfect = (-1, 100.0) if MEASURES[plain].higher_is_better else (1, 0.0)

    def share(own: np.ndarray, before: np.ndarray, best: np.ndarray | float = perfect) -> np.ndarray:
        return np.where(sign * (before - best) > 1e-9, 100 * (before - own) / (before - best), np.nan)

    if system == UNPROCESSED:
        return None
    if results.protocol == "aurora":
        return combine(share, own, before, lookup(results, UNPROCESSED, set_name, plain, results.group("A")))
    return combine(share, own, before)
