"""The DOLPHIN paper's tables and figures, for conditions of one SNR each, and whether its claims hold."""

from collections.abc import Iterator, Mapping

from lmsenh.protocols.conditions import Condition
from lmsenh.report import plots
from lmsenh.report.estimates import BETTER, NOT_SETTLED, WORSE
from lmsenh.report.layouts import printed
from lmsenh.report.layouts.plain import Layout
from lmsenh.report.recognition import too_poor
from lmsenh.report.results import Pool
from lmsenh.report.table import Cell, Table, figure, frame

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
_JUDGED_BY = {
    "keyword_accuracy": "keyword accuracy",
    "keyword_accuracy_multi": "multi-condition keyword accuracy",
    "wer": "WER",
    "wer_multi": "multi-condition WER",
    "cep_dist": "cepstral distortion",
    "seg_snr": "segmental SNR",
    "stoi": "STOI",
}
_PAPER_NAMES = {
    "vts": "Conv-1ch",
    "dolphin-paper-1ch": "Prop-1ch",
    "dolphin-conv": "Conv-2ch",
    "dolphin-paper": "Prop-2ch",
}
_VERDICT_NOTE = "Not settled: the interval of the paired difference includes zero."


class DolphinPaper(Layout):
    printed = printed.DOLPHIN

    @staticmethod
    def can_show(condition: Condition) -> bool:
        return condition.has_one_snr

    @property
    def legend(self) -> str:
        names = [f"{theirs} is {ours}" for ours, theirs in _PAPER_NAMES.items() if ours in self.results.systems]
        return f"The paper's {', '.join(names)}, with the departures that docs/dolphin.md names." * bool(names)

    def snrs(self) -> dict[float, Pool]:
        conditions = self.results.conditions
        levels = sorted({float(condition.snr) for condition in conditions})
        return {level: [condition for condition in conditions if float(condition.snr) == level] for level in levels}

    def pools(self) -> Mapping[str, Pool]:
        return {f"{level:g} dB": pool for level, pool in self.snrs().items()}

    def recognition_tables(self) -> list[Table]:
        shape = " (as in the DOLPHIN paper's Table 1{})"
        return [
            self.by_pools(one, shape.format("b" if one.name.endswith("multi") else "a")) for one in self.recognition
        ]

    def plots(self) -> Iterator[plots.Plot]:
        if quality := [figures for figures in self.signal[::-1] if figures.name in ("cep_dist", "seg_snr")]:
            caption = "Distortion and segmental SNR against SNR, as in the DOLPHIN paper's Figure 2."
            yield plots.by_snr(quality, self.snrs(), caption)
        if self.recognition:
            caption = "Recognition against SNR. The tables above name the recognisers."
            yield plots.by_snr(self.recognition, self.snrs(), caption)

    def findings(self) -> list[Table]:
        """A table of paired differences for each question whose systems were run."""
        usable = {one.name: one for one in self.recognition + self.signal if not too_poor(one)}
        judges, tables = [usable[name] for name in _JUDGED_BY if name in usable], []
        for question, pairs in QUESTIONS.items():
            rows, answers = {}, []
            for first, second in pairs:
                label, verdicts = f"{first} against {second}", {}
                for figures in judges:
                    if difference := figures.difference(first, second):
                        verdicts[figures.name] = figures.verdict(difference)
                        rows[label, f"{figures.measure.heading}, {figures.set_name}"] = [
                            *(figure(figures.mean(system), figures.measure) for system in (first, second)),
                            figure(difference, figures.measure, interval=True),
                            Cell(verdicts[figures.name]),
                        ]
                answers += [_answer(label, verdicts)] if verdicts else []
            if rows:
                cells = frame(["Systems", "Measure"], ["First", "Second", "Difference", "The first is"], rows)
                tables.append(Table(question, cells, [_VERDICT_NOTE], answers))
        return tables


def _answer(label: str, verdicts: Mapping[str, str]) -> str:
    """One sentence from each measure's verdict."""
    clauses = [
        f"{verdict} in {', '.join(names)}"
        for verdict in (BETTER, WORSE, NOT_SETTLED)
        if (names := [_JUDGED_BY[name] for name, own in verdicts.items() if own == verdict])
    ]
    return f"{label}: {'; '.join(clauses)}."
