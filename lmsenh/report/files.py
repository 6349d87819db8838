"""The files of exp/report."""

import matplotlib

from lmsenh.report import document, page, plots
from lmsenh.report.layouts import layout_of
from lmsenh.report.results import Results
from lmsenh.report.results_csv import results_csv


def report_files(results: Results) -> dict[str, str]:
    """Each one's text, by name."""
    layout = layout_of(results)
    with matplotlib.rc_context(plots.STYLE):
        composed = document.compose(layout)
        return {
            **({document.PICTURE: composed.picture.svg.decode()} if composed.picture else {}),
            "results.csv": results_csv(results),
            "RESULTS.md": document.markdown(composed),
            "index.html": page.render(layout, composed),
        }
