"""Every figure of the report: means over conditions, the share of errors removed, and paired differences."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from lmsenh.asr.bootstrap import interval
from lmsenh.measures import Measure
from lmsenh.protocols.conditions import Condition
from lmsenh.report.results import AUDIO, RECOGNITION, UNPROCESSED, Pool, Results, Score

BETTER, WORSE, NOT_SETTLED = "better", "worse", "not settled"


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


def strata(pool: Pool) -> dict[str, list[Condition]]:
    """The conditions of each group, and each other condition by itself."""
    found: dict[str, list[Condition]] = {}
    for condition in pool:
        found.setdefault(condition.group or condition.name, []).append(condition)
    return found


def explain_average(results: Results) -> str:
    """What `mean` does over all conditions of the set that is shown."""
    present = set(results.utterances[results.shown_set]["condition"])
    sizes = {name: len(own) for name, own in strata(results.conditions).items() if present & {c.name for c in own}}
    if len(sizes) == 1:
        return "An average pools all utterances." * (len(results.conditions) > 1)
    if set(sizes.values()) == {1}:
        return f"An average weighs the {len(sizes)} conditions equally."
    terms = (
        name if size == 1 else f"{size}{name}" if len(name) == 1 and name.isalpha() else f"{size} \u00d7 {name}"
        for name, size in sizes.items()
    )
    return f"An average is ({' + '.join(terms)}) / {sum(sizes.values())}, where a group pools its utterances."


def mean(score: Score, pool: Pool) -> Estimate | None:
    """A score over some conditions, or None if the set has no utterance in any.

    The utterances of a group are pooled, and each group is weighted by its number of conditions. So the mean of Aurora
    4's conditions is (A + 6B + C + 6D) / 14, also in a set that has each sentence once per group.
    """
    present, scored = ~np.isnan(score.wholes), ~np.isnan(score.parts)
    members = [[score.columns[one.name] for one in own] for own in strata(pool).values()]
    members = [numbers for numbers in members if present[:, numbers].any()]
    if not members:
        return None
    weights = np.array([len(numbers) for numbers in members]) / sum(map(len, members))
    sides = score.parts, score.wholes
    counts = np.column_stack([side[:, n].sum(axis=1, where=scored[:, n]) for side in sides for n in members])

    def statistic(sums: np.ndarray) -> np.ndarray:
        return sums[:, : len(members)] / sums[:, len(members) :] @ weights

    numbers = [score.columns[condition.name] for condition in pool]
    return _estimate(counts, statistic, int(present[:, numbers].sum()), int((present & ~scored)[:, numbers].sum()))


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


@dataclass(frozen=True)
class Figures:
    """The figures of one measure on one set. Without a pool, each is over all conditions."""

    results: Results
    name: str
    set_name: str

    @classmethod
    def shown(cls, results: Results, name: str) -> "Figures":
        return cls(results, name, results.set_for(name))

    @property
    def plain(self) -> "Figures":
        """The figures of the systems' main scores, if these figures are from the audio of systems that have
        features.
        """
        name = self.name.removesuffix(AUDIO)
        return replace(self, name=name) if name in RECOGNITION else self

    @property
    def measure(self) -> Measure:
        return self.results.measures[self.plain.name]

    @property
    def title(self) -> str:
        return f"{self.measure.title}, {self.set_name} set"

    @property
    def systems(self) -> list[str]:
        return list(filter(self.score, self.results.systems))

    def score(self, system: str) -> Score | None:
        return self.results.scores.get((system, self.set_name, self.name))

    def mean(self, system: str, pool: Pool | None = None) -> Estimate | None:
        score = self.score(system)
        return mean(score, self.results.conditions if pool is None else pool) if score else None

    def value(self, system: str, pool: Pool | None = None) -> float:
        estimate = self.mean(system, pool)
        return estimate.value if estimate else np.nan

    def difference(self, system: str, baseline: str, pool: Pool | None = None) -> Estimate | None:
        """system - baseline, over the utterances that are scored for both."""
        first, second = self.score(system), self.score(baseline) or self.plain.score(baseline)
        if not (first and second) or system == baseline:
            return None
        unscored = np.isnan(first.parts + second.parts)
        pair = (replace(score, parts=np.where(unscored, np.nan, score.parts)) for score in (first, second))
        return combine(operator.sub, *(mean(score, pool or self.results.conditions) for score in pair))

    def verdict(self, difference: Estimate) -> str:
        low, high = difference.interval()
        rounding = 0.5 * 10.0**-self.measure.digits  # the interval must exclude zero as it is printed
        if low > rounding or high < -rounding:
            return BETTER if (low > 0) == self.measure.higher_is_better else WORSE
        return NOT_SETTLED

    def removed(self, system: str, pool: Pool | None = None) -> Estimate | None:
        """The percentage of the unprocessed input's errors that a system removes.

        Where there is a clean condition, only the errors above its own count. The share is NaN if there are none.
        """
        sign, perfect = (-1, 100.0) if self.measure.higher_is_better else (1, 0.0)

        def share(own: np.ndarray, before: np.ndarray, best: np.ndarray | float = perfect) -> np.ndarray:
            return np.where(sign * (before - best) > 1e-9, 100 * (before - own) / (before - best), np.nan)

        if system == UNPROCESSED:
            return None
        clean = [self.plain.mean(UNPROCESSED, self.results.clean)] if self.results.clean else []
        return combine(share, self.mean(system, pool), self.plain.mean(UNPROCESSED, pool), *clean)
