"""Write data/recipe.json: what the report says about a recipe."""

import argparse
from pathlib import Path

from lmsenh.io.atomic import write_json


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("name", "protocol", "command"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("synthetic", "paper"):
        parser.add_argument(f"--{name}", type=lambda word: word == "true", required=True)
    parser.add_argument("file", type=Path)
    parser.add_argument("notes", nargs="*")
    facts = vars(parser.parse_args())
    write_json(facts.pop("file"), facts)


if __name__ == "__main__":
    main()
