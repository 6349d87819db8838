"""The answer in plain words: which systems help, and at what strength."""

import math
from collections.abc import Sequence
from functools import partial

from lmsenh.recipe.systems import TUNED, UNPROCESSED
from lmsenh.report.estimates import BETTER, NOT_SETTLED, WORSE, Figures
from lmsenh.report.recognition import too_poor
from lmsenh.report.results import RECOGNITION, Results
from lmsenh.report.table import Cell, Table, frame, number

MIN_SENTENCES = 10  # for a bootstrap interval that can be trusted
_WORDS = {BETTER: "Better than", WORSE: "Worse than", NOT_SETTLED: "No settled difference from"}


def verdicts(shown: Sequence[Figures]) -> list[str]:
    """Sentences on the recogniser's first measure, and on the first measure of the signal."""
    recognition = [one for one in shown if one.name in RECOGNITION and not too_poor(one)]
    signal = [one for one in shown if one.name not in RECOGNITION]
    return [line for figures in (*recognition[:1], *signal[:1]) for line in _verdict(figures)]


def _verdict(figures: Figures) -> list[str]:
    results, measure = figures.results, figures.measure
    baseline, groups = results.baseline, {name: list[str]() for name in _WORDS}
    for system in figures.systems:
        if (difference := figures.difference(system, baseline)) and math.isfinite(difference.value):
            groups[figures.verdict(difference)].append(system)
    if not any(groups.values()) or results.utterances[figures.set_name]["sentence"].nunique() < MIN_SENTENCES:
        return []
    opening = f"Verdict by {measure.heading.removesuffix(' %')}:"

    def valued(system: str) -> str:
        return f"{system} ({number(figures.value(system), measure.digits)}{'%' * (figures.name in RECOGNITION)})"

    best_of = partial(max if measure.higher_is_better else min, key=figures.value)
    if groups[BETTER]:
        best = best_of(groups[BETTER])
        answer = f"{'enhancement helps, and ' * (baseline == UNPROCESSED)}{best} scores best"
        if tuning := results.tunings.get(best):
            answer += f". That is {best.removesuffix(TUNED)} with --set strength={tuning['strength']:g}"
    else:
        answer = f"no system is shown to beat {'the unprocessed audio' if baseline == UNPROCESSED else baseline}"
        if (hopeful := best_of([baseline, *groups[NOT_SETTLED]])) != baseline:
            answer += f", though {hopeful} may: more recordings would tell"
    details = (
        f"{_WORDS[name]} {valued(baseline)}: {', '.join(map(valued, own))}." for name, own in groups.items() if own
    )
    return [f"{opening} {answer}. {' '.join(details)}"]


def tunings(results: Results) -> list[Table]:
    """The dev set's errors at each strength. No table if nothing was tuned."""
    rates = {name: {one["strength"]: one["wer"] for one in own["trials"]} for name, own in results.tunings.items()}
    strengths = sorted({strength for own in rates.values() for strength in own})
    rows = {}
    for name, own in rates.items():
        chosen = results.tunings[name]["strength"]
        cells = [Cell(number(own.get(one, math.nan), 1), bold=one == chosen) for one in strengths]
        rows[name,] = [*cells, Cell(f"{chosen:g}")]
    if not rows:
        return []
    note = "A tuned system is the one of its name with --set strength= the chosen value, and 0 is its input."
    table = frame(["System"], [*(f"{one:g}" for one in strengths), "Chosen"], rows)
    return [Table("Word error rate (%) at each strength, dev set", table, [note])]
