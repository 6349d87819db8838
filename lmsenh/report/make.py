"""Write a recipe's exp/report: results.csv, RESULTS.md and index.html."""

import argparse
import json
import sys

from lmsenh.io.atomic import write_text
from lmsenh.jobs.stamps import owned
from lmsenh.program import run_main
from lmsenh.report import document, page
from lmsenh.report.results import add_arguments, from_arguments

FILES = ("results.csv", "RESULTS.md", "index.html")


def run(args: argparse.Namespace) -> int:
    recipe = json.loads((args.root / "data/recipe.json").read_bytes())
    out = args.root / "exp/report"
    with owned(out, "report"):
        for name in FILES:  # so that a failure leaves no older report to be taken for this one
            (out / name).unlink(missing_ok=True)
        results = from_arguments(args, recipe["paper"])
        composed = document.compose(results, recipe)
        texts = document.results_csv(results), document.markdown(composed), page.render(results, composed)
        for name, text in zip(FILES, texts, strict=True):
            write_text(out / name, text)
    for warning in results.left_out:
        print(warning, file=sys.stderr)
    print(f"Wrote {', '.join(FILES)} in {out}")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
