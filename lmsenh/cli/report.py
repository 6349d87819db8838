"""Write index.html, RESULTS.md, results.csv and results.tex in exp/report, from whichever stages have run."""

import argparse
import sys
from dataclasses import fields, replace
from pathlib import Path

from lmsenh.cli.options import boolean
from lmsenh.errors import InputError
from lmsenh.report.overview import for_terminal, warnings
from lmsenh.report.recipe import FILE, Recipe, read_recipe
from lmsenh.report.results import UNPROCESSED, Results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, help="a recipe's directory, which holds data/ and exp/")
    parser.add_argument("--methods", default="", help="the systems to show beside the unprocessed input, in this order")
    parser.add_argument("--trainings", default="clean multi", help="the recognisers' trainings to show (default: both)")
    parser.add_argument("--baseline", default=UNPROCESSED, help="the system to compare with (default: %(default)s)")
    parser.add_argument("--summary", action="store_true", help="print the averages, and write nothing")
    parser.add_argument("--config", dest="option_file", type=Path, help="a file of name=value lines, for any option")
    recipe = parser.add_argument_group("the recipe", f"With --name these are written to {FILE}; without, it is read.")
    recipe.add_argument("--name")
    recipe.add_argument("--protocol")
    recipe.add_argument("--command", help="the command that reproduces the results")
    recipe.add_argument("--synthetic", type=boolean, help="true: mark the results as coming from synthetic data")
    recipe.add_argument("--paper", type=boolean, help="true: put the paper's figures beside the results")
    recipe.add_argument("--note", action="append", dest="notes", help="a paragraph for the top; may be repeated")


def run(args: argparse.Namespace) -> int:
    if args.name and not args.protocol:
        raise InputError("--name needs --protocol")
    given = {field.name: value for field in fields(Recipe) if (value := getattr(args, field.name)) is not None}
    recipe = Recipe(**given) if args.name else replace(read_recipe(args.root), **given)
    systems, trainings = (words.replace(",", " ").split() for words in (args.methods, args.trainings))
    results = Results(args.root, recipe, systems, trainings, args.baseline)
    if args.summary:
        print(f"\n{for_terminal(results)}")
    else:
        from lmsenh.steps.report import report  # imported late: --summary needs no matplotlib

        report(results, records_recipe=bool(args.name)).run()
        print(*warnings(results), f"Wrote the report in {args.root / 'exp/report'}", sep="\n", file=sys.stderr)
    return 0
