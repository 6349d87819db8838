"""What every report opens with: the systems' averages, and their paired differences from the baseline."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from lmsenh.measures.alignment import DELAY, INVERTED
from lmsenh.report.estimates import NOT_SETTLED, Figures
from lmsenh.report.recognition import recogniser_notes, removed_share, too_poor
from lmsenh.report.results import RECOGNITION, UNPROCESSED, Results
from lmsenh.report.table import ABSENT, Cell, Table, figure, frame, mark_best, plain
from lmsenh.report.verdict import MIN_SENTENCES, tunings, verdicts


def summarised(results: Results) -> list[Figures]:
    """Every measure that any system has. Where there are keywords, their accuracy replaces the WER."""
    has_keywords = results.present("keyword_accuracy", "keyword_accuracy_multi")
    names = [name for name in results.present() if not (has_keywords and name in ("wer", "wer_multi"))]
    return [Figures.shown(results, name) for name in names]


def main_figures(results: Results) -> Figures | None:
    """The recogniser's figures, or the first signal measure's if the recogniser is too poor."""
    return min(summarised(results), key=lambda figures: bool(too_poor(figures)), default=None)


def warnings(results: Results) -> list[str]:
    sentences = results.utterances[results.shown_set]["sentence"].nunique()
    few = f"With only {sentences} sentence(s), the intervals are too narrow. A verdict takes {MIN_SENTENCES}."
    poor = filter(None, map(too_poor, summarised(results)))
    return [
        *results.left_out,
        *results.corpus_warnings,
        *poor,
        *[few] * (sentences < MIN_SENTENCES and bool(results.scores)),
    ]


def by_set(results: Results) -> list[list[Figures]]:
    """The columns of one table, or of two if only the dev set has references."""
    sets: dict[str, list[Figures]] = {}
    for figures in summarised(results):
        sets.setdefault(figures.set_name, []).append(figures)
    return list(sets.values())


def _systems(shown: Sequence[Figures]) -> list[str]:
    return [system for system in shown[0].results.systems if any(figures.score(system) for figures in shown)]


def averages(shown: Sequence[Figures]) -> Table:
    first, headings = shown[0], [figures.measure.heading for figures in shown]
    rows = {(system,): [figure(one.mean(system), one.measure) for one in shown] for system in _systems(shown)}
    cells = frame(["System"], headings, rows)
    if first.name in RECOGNITION:
        share = removed_share(first.results)
        cells.insert(1, share.heading, [figure(first.removed(system), share) for system in _systems(shown)])
    notes = [*recogniser_notes(shown), *_alignments(shown)]
    if published := first.results.published(first.set_name):
        names = [one.name for one in shown]
        names[1:1] = [""] * (first.name in RECOGNITION)
        theirs = {(f"{row['system']} (published)",): [Cell(row.get(n) or ABSENT) for n in names] for row in published}
        cells = pd.concat([cells, frame(["System"], cells.columns, theirs)])
        sources = "; ".join(f"{row['system']}: {row.get('source') or 'no source given'}" for row in published)
        notes.append(f"Rows marked (published) were not measured here. {sources}.")
    return Table(f"Mean over {first.results.extent}, {first.set_name} set", mark_best(cells), notes)


def _alignments(shown: Sequence[Figures]) -> list[str]:
    """A sentence for each system whose output was late, early or inverted."""
    results, set_name, notes = shown[0].results, shown[0].set_name, []
    for system in _systems(shown):
        if len(shifts := results.aligned(system, set_name)):
            delays, faults = shifts[DELAY], []
            for way, own in (("late", delays[delays > 0]), ("early", -delays[delays < 0])):
                span = (
                    " to ".join(dict.fromkeys(f"{ms:.4g}" for ms in (own.min().round(2), own.max().round(2))))
                    if len(own)
                    else ""
                )
                faults += [f"{span} ms {way} in {len(own)}"] * bool(span)
            faults += [f"inverted in {shifts[INVERTED].sum():.0f}"] * bool(shifts[INVERTED].any())
            notes.append(
                f"{system} was aligned before the signal measures, as its output was {' and '.join(faults)} of "
                f"{len(results.utterances[set_name])} utterances."
            )
    return notes


def differences(shown: Sequence[Figures]) -> list[Table]:
    """No table unless the baseline and another system have one of the measures."""
    baseline = shown[0].results.baseline

    def cell(figures: Figures, system: str) -> Cell:
        if not (difference := figures.difference(system, baseline)):
            return Cell(ABSENT)
        signed = figure(replace(difference, unscored=0), figures.measure, interval=True, sign="+")
        return replace(signed, bold=figures.verdict(difference) != NOT_SETTLED)

    rows = {(system,): [cell(one, system) for one in shown] for system in _systems(shown) if system != baseline}
    if all(one.text == ABSENT for row in rows.values() for one in row):
        return []
    headings = [f"{one.measure.heading} {'↑' if one.measure.higher_is_better else '↓'}" for one in shown]
    title = f"Paired differences from {baseline}, {shown[0].set_name} set"
    return [Table(title, frame(["System"], headings, rows))]


def for_terminal(results: Results) -> str:
    """The averages so far, the differences in the main measure, the verdict, and where the audio is."""
    main = main_figures(results)
    tables = [*map(averages, by_set(results)), *(differences([main]) if main else [])]
    audio = (
        f"Noisy audio:    {results.audio[UNPROCESSED, results.shown_set]}\n"
        f"Enhanced audio: {results.root / 'exp/enhanced'}/<system>/{results.shown_set}"
    )
    verdict = "\n".join(verdicts(summarised(results)))
    return "\n\n".join(filter(None, [*map(plain, [*tunings(results), *tables]), *warnings(results), verdict, audio]))
