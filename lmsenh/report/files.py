"""The files of exp/report."""

import matplotlib

from lmsenh.report import document, page, plots
from lmsenh.report.latex import latex
from lmsenh.report.layouts import layout_of
from lmsenh.report.results import Results
from lmsenh.report.results_csv import results_csv


def report_files(results: Results) -> dict[str, bytes]:
    """Each one's content, by name. Only those in page.FOLDER hold recordings, transcripts or the utterances' ids."""
    layout = layout_of(results)
    with matplotlib.rc_context(plots.STYLE):
        composed = document.compose(layout)
        return {
            **({document.PICTURE: composed.picture.svg} if composed.picture else {}),
            "results.csv": results_csv(results).encode(errors="replace"),
            "results.tex": latex(composed).encode(),
            "RESULTS.md": document.markdown(composed).encode(errors="replace"),
            **page.page_files(layout, composed),
        }
