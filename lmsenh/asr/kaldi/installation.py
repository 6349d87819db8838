"""Identifying the installed Kaldi, so that a change of it invalidates models and hypotheses."""

import re
import shutil
from pathlib import Path

_PROGRAM = re.compile(r"\b(?:[a-z][a-z0-9]*(?:-[a-z0-9]+)+|[a-z0-9]*fst[a-z]*)\b")


def kaldi_programs() -> list[str]:
    """The programs on PATH that this package names, and the paths of Kaldi's shared libraries, which do their work.

    Those are in ../lib both in a source tree and in a conda prefix.
    """
    words = {
        word for module in Path(__file__).parent.glob("*.py") for word in _PROGRAM.findall(module.read_text("utf-8"))
    }
    found = {word: Path(path).resolve() for word in words if (path := shutil.which(word))}
    folders = {path.parent.parent / "lib" for path in found.values()}
    return sorted({*found, *(str(path.resolve()) for folder in folders for path in folder.glob("libkaldi-*.so"))})
