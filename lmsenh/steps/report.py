"""Stage 7: write a recipe's exp/report, or sum it up for the terminal."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from lmsenh.io.atomic import write_json, write_text
from lmsenh.jobs.step import Step, Work
from lmsenh.report import recipe, summary
from lmsenh.report.results import UNPROCESSED, Results
from lmsenh.report.table import plain


def report(root: Path, read: Callable[[], Results], records_recipe: bool) -> Step:
    def make(work: Work) -> None:
        import matplotlib  # the summary does without

        from lmsenh.report import document, layouts, page, plots, results_csv

        results = read()
        layout = layouts.layout_of(results)
        with matplotlib.rc_context(plots.STYLE):
            composed = document.compose(layout)
            texts = {document.PICTURE: composed.picture.svg.decode()} if composed.picture else {}
            texts |= {"results.csv": results_csv.results_csv(results), "RESULTS.md": document.markdown(composed)}
            texts["index.html"] = page.render(layout, composed)
        for name, text in texts.items():
            write_text(work.output(name), text)
        if records_recipe:
            write_json(root / recipe.FILE, asdict(results.recipe))
        for warning in summary.warnings(results):
            logging.getLogger("lmsenh").warning("%s", warning)

    return Step(root / "exp/report", "report", {}, [], make, always=True)


def terminal_summary(results: Results) -> str:
    """The averages of whichever stages have run, the differences in the main measure, and where the audio is."""
    main = summary.main_figures(results)
    tables = [*map(summary.averages, summary.by_set(results)), *(summary.differences([main]) if main else [])]
    audio = (
        f"Noisy audio:    {results.audio[UNPROCESSED, results.shown_set]}\n"
        f"Enhanced audio: {results.root / 'exp/enhanced'}/<system>/{results.shown_set}"
    )
    return "\n\n".join([*map(plain, tables), *summary.warnings(results), audio])
