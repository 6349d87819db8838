"""The DOLPHIN paper's tables, for recipes with CHiME-1's protocol, and whether its claims hold."""

import operator

from lmsenh.report.estimates import Pool, combine, lookup
from lmsenh.report.measures import MEASURES, SIGNAL
from lmsenh.report.results import Results
from lmsenh.report.table import Cell, Table, figure
from lmsenh.report.tables import by_pools, recogniser_notes

LEGEND = (
    "An average is the mean over the SNRs. Errors removed is the share of the unprocessed input's errors that are "
    "gone. The paper's Conv-1ch is vts, Prop-1ch is dolphin-paper-1ch, Conv-2ch is dolphin-conv and Prop-2ch is "
    "dolphin-paper; dolphin and dolphin-1ch are the same methods with our default settings."
)
QUESTIONS = {
    "Does the paper's order hold?": [
        ("dolphin-1ch", "vts"),
        ("dolphin", "dolphin-conv"),
        ("dolphin-paper-1ch", "vts"),
        ("dolphin-paper", "dolphin-conv"),
    ],
    "What do the MAP steps add to their start?": [("dolphin", "dolphin-start")],
    "Does DOLPHIN followed by LMS beat each alone?": [("dolphin-lms", "dolphin"), ("dolphin-lms", "lms")],
}
_IN_WORDS = {
    "keyword_accuracy": "keyword accuracy",
    "keyword_accuracy_multi": "multi-condition keyword accuracy",
    "wer": "WER",
    "wer_multi": "multi-condition WER",
    "cep_dist": "cepstral distortion",
    "seg_snr": "segmental SNR",
    "stoi": "STOI",
}
_VERDICT_NOTE = "Not settled: the interval of the paired difference includes zero."


def snrs(results: Results) -> dict[float, Pool]:
    levels = sorted({float(condition.snr) for condition in results.conditions})
    return {level: [condition for condition in results.conditions if float(condition.snr) == level] for level in levels}


def by_snr(results: Results, name: str, shape: str = "") -> Table:
    pools = snrs(results)
    return by_pools(results, name, {pool[0].name: pool for pool in pools.values()}, [f"{n:g} dB" for n in pools], shape)


def _recognition_measures(results: Results) -> list[str]:
    kind = "keyword_accuracy" if results.has("keyword_accuracy") or results.has("keyword_accuracy_multi") else "wer"
    return [name for name in (kind, f"{kind}_multi") if results.has(name)]


def recognition_tables(results: Results) -> list[Table]:
    return [
        by_snr(results, name, f" (as in the DOLPHIN paper's Table 1{'b' if name.endswith('multi') else 'a'})")
        for name in _recognition_measures(results)
    ]


def signal_tables(results: Results) -> list[Table]:
    return [by_snr(results, name) for name in SIGNAL if results.has(name)]


def _comparison(results: Results, first: str, second: str, name: str) -> list[Cell] | None:
    measure, set_name = MEASURES[name], results.set_for(name)
    pair = [lookup(results, system, set_name, name, results.conditions) for system in (first, second)]
    if not (difference := combine(operator.sub, *pair)):
        return None
    low, high = difference.interval()
    verdict = "not settled"
    if low > 0 or high < 0:
        verdict = "better" if (low > 0) == measure.higher_is_better else "worse"
    figures = [*(figure(estimate, measure.digits) for estimate in pair), figure(difference, measure.digits, True)]
    return [Cell(f"{first} against {second}"), Cell(f"{measure.heading}, {set_name}"), *figures, Cell(verdict)]


def _answer(first: str, second: str, verdicts: dict[str, str]) -> str:
    """One sentence from each measure's verdict."""
    clauses = [
        f"{verdict} in {', '.join(names)}"
        for verdict in ("better", "worse", "not settled")
        if (names := [_IN_WORDS[name] for name, own in verdicts.items() if own == verdict])
    ]
    return f"{first} against {second}: {'; '.join(clauses)}."


def findings(results: Results) -> list[Table]:
    """A table of paired differences for each question whose systems were run."""
    recognition, tables = _recognition_measures(results), []
    measures = [*recognition, "cep_dist", "seg_snr", "stoi"]
    for question, pairs in QUESTIONS.items():
        rows, answers = [], []
        for pair in pairs:
            if found := {name: row for name in measures if (row := _comparison(results, *pair, name))}:
                rows += list(found.values())
                answers.append(_answer(*pair, {name: row[-1].text for name, row in found.items()}))
        if rows:
            systems = dict.fromkeys(system for pair in pairs for system in pair)
            notes = [_VERDICT_NOTE, *recogniser_notes(results, results.shown_set, recognition, systems)]
            header = ["Systems", "Measure", "First", "Second", "Difference", "The first is"]
            tables.append(Table(question, header, rows, notes, labels=2, answers=answers))
    return tables
