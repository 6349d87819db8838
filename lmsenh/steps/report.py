"""Stage 7: write a recipe's exp/report."""

from dataclasses import asdict

from lmsenh.io.atomic import write_json
from lmsenh.jobs.step import Step, Work
from lmsenh.report.files import report_files
from lmsenh.report.recipe import FILE
from lmsenh.report.results import Results


def report(results: Results, records_recipe: bool) -> Step:
    def make(work: Work) -> None:
        for name, content in report_files(results).items():
            work.output(name).write_bytes(content)
        if records_recipe:
            write_json(results.root / FILE, asdict(results.recipe))

    return Step(results.root / "exp/report", "report", {}, [], make, always=True)
