"""What a report says about how it was made: the recipe, which data/recipe.json records, and the code."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lmsenh.errors import InputError

FILE = "data/recipe.json"
_CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Recipe:
    name: str
    protocol: str
    command: str = ""
    synthetic: bool = False
    paper: bool = False  # whether the paper's figures belong beside these
    notes: Sequence[str] = ()


def read_recipe(root: Path) -> Recipe:
    try:
        return Recipe(**json.loads((root / FILE).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        cause = error.strerror if isinstance(error, OSError) else f"does not describe a recipe ({error})"
        raise InputError(f"{root / FILE}: {cause}; run stage 7, or give --name and --protocol") from None


def code_version(checkout: Path = _CHECKOUT) -> str:
    """The commit, or the release if the package is not in a git checkout. Edited docs and results do not count."""

    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "--git-dir=.git", *words]
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changes = git("status", "--porcelain", "--untracked-files=no", "--", ":!*.md", ":!*.svg")
        return f"commit {git('rev-parse', '--short=12', 'HEAD')}{', modified' if changes else ''}"
    except (OSError, subprocess.CalledProcessError):
        return f"release {metadata.version('lmsenh')}"
