"""A corpus's rules for which spellings count as the same word. They apply to references and hypotheses alike."""

from collections.abc import Sequence
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import read_lines

WordFilter = Sequence[tuple[str, str]]
"""Text to find anywhere in a word, and what replaces it, in the order of use."""


def filtered(text: str, rules: WordFilter) -> str:
    """A word of which nothing is left is dropped.

    >>> filtered("A: * *B*", [(":", ""), ("*", "")])
    'A B'
    """
    for old, new in rules:
        text = text.replace(old, new)
    return " ".join(text.split())


def read_word_filter(path: Path) -> WordFilter:
    """Read lines of `OLD NEW`, or of `OLD` alone for text to delete."""
    rules = []
    for number, line in read_lines(path):
        old, *new = line.split()
        if len(new) > 1:
            raise InputError(f"{path}, line {number}: expected `OLD NEW`, or `OLD` to delete it, found {line[:80]!r}")
        rules.append((old, "".join(new)))
    return rules


def format_word_filter(rules: WordFilter) -> str:
    return "".join(f"{old} {new}".rstrip() + "\n" for old, new in rules)
