"""Print a recipe's averages, from whichever stages have run, and where its audio is."""

import argparse

from lmsenh.program import run_main
from lmsenh.report.results import UNPROCESSED, add_arguments, from_arguments
from lmsenh.report.table import plain
from lmsenh.report.tables import overview


def run(args: argparse.Namespace) -> int:
    results = from_arguments(args)
    for block in [*map(plain, overview(results)), *results.left_out]:
        print(f"\n{block}")
    print(f"\nNoisy audio:    {results.audio[UNPROCESSED, results.shown_set]}")
    print(f"Enhanced audio: {results.root / 'exp/enhanced'}/<system>/{results.shown_set}")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
