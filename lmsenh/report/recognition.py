"""What a report says about its recognisers: which they are, and whether they are too poor to judge by."""

from collections.abc import Sequence

import numpy as np

from lmsenh.measures import Measure
from lmsenh.report.estimates import Figures
from lmsenh.report.results import RECOGNITION, Results

MAX_CLEAN_ERRORS = 40  # percent, on clean speech
MAX_NOISY_ERRORS = 70  # percent, in the easiest condition where none is clean
TIMES_CHANCE = 2  # the least keyword accuracy, as a multiple of guessing's; it asks for no more than halfway to 100


def removed_share(results: Results) -> Measure:
    heading = "Added errors removed %" if results.clean else "Errors removed %"
    return Measure(heading, heading, digits=0, higher_is_better=True)


def too_poor(figures: Figures) -> str | None:
    """A warning if even the best system gets too much wrong, on clean speech or else in its easiest condition."""
    if figures.name not in RECOGNITION:
        return None
    results, is_accuracy = figures.results, figures.measure.higher_is_better
    pools = [results.clean] if results.clean else [[condition] for condition in results.conditions]
    values = [value for s in figures.systems for pool in pools if np.isfinite(value := figures.value(s, pool))]
    if not values:
        return None
    best = max(values) if is_accuracy else min(values)
    chance = next((s.chance for s in map(figures.score, figures.systems) if s and is_accuracy), None) or 0
    is_guessing = best < min(TIMES_CHANCE * chance, (100 + chance) / 2)
    limit = MAX_CLEAN_ERRORS if results.clean else MAX_NOISY_ERRORS
    if (100 - best if is_accuracy else best) <= limit and not is_guessing:
        return None
    return (
        f"The {'multi-condition ' * figures.name.endswith('_multi')}recogniser is too poor for its figures to mean "
        f"anything: {'on clean speech' if results.clean else 'in the easiest condition'}, the best system's "
        f"{'keyword accuracy' if is_accuracy else 'word error rate'} is {best:.1f}%"
        f"{f', and guessing gives {chance:.1f}%' if chance else ''}. Do not rank the systems by it."
    )


def recogniser_notes(shown: Sequence[Figures]) -> list[str]:
    """Name the recogniser behind each score. Its measure and systems are named only where others have another."""
    scores = {
        one.measure.heading: {s: score for s in one.systems if (score := one.score(s))}
        for one in shown
        if one.name in RECOGNITION
    }
    notes = []
    for heading, own in scores.items():
        for recogniser in dict.fromkeys(score.recogniser for score in own.values()):
            users = [system for system, score in own.items() if score.recogniser == recogniser]
            whose = f" of {heading}" * (len(scores) > 1) + f" for {', '.join(users)}" * (len(users) < len(own))
            notes.append(f"Recogniser{whose}: {recogniser}")
    every = [pair for own in scores.values() for pair in own.items()]
    notes += filter(None, dict.fromkeys(score.normalisation for _, score in every))
    fed = dict.fromkeys(system for system, score in every if score.from_features)
    return notes + [f"Decoded from the system's own features, not its audio: {', '.join(fed)}."] * bool(fed)
