"""HTK's master label files (MLFs), as transcripts by utterance id."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name

HEADER = "#!MLF!#"
NULL = "???"  # the label that HResults does not count
_ALTERNATIVE = "///"  # alone on a line, quoted or not, it starts another transcription
_PATTERN = re.compile(r'"(?:[^"]*[/\\])?\*?([^"/\\]+)\.[^"./\\]+"')
_NUMBER = re.compile(r"[0-9]|[-+0-9][-+.0-9eE]*[0-9]")  # what HTK takes for a time or a score, unless it is quoted
_FIELD = re.compile(r"""\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|((?!["'])(?:\\.|[^\s\\])+))(?=\s|$)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")

Lines = Sequence[tuple[int, str]]


def starts_mlf(lines: Lines) -> bool:
    return bool(lines) and lines[0][1] == HEADER


def parse_mlf(path: Path, lines: Lines) -> dict[str, list[str]]:
    """The first level of each entry's first transcription. The id is the pattern's file name without its extension."""
    texts: dict[str, list[str]] = {}
    key, is_alternative, levelled = None, False, []
    for number, line in lines:
        where = f"{path}, line {number}"
        if key is None and line != HEADER:  # joined MLFs repeat it
            if not (pattern := _PATTERN.fullmatch(line)):
                raise InputError(f'{where}: expected a quoted name such as "*/id.lab", found {line[:80]}')
            key, is_alternative = unquote(pattern[1]), False
            if key in texts:
                raise InputError(f"{where}: a second entry for {key}; ids are file names without their folders")
            texts[key] = []
        elif key is None or line == ".":
            key = None
        elif re.fullmatch(r'".*\.(lab|rec)"', line):
            raise InputError(f"{where}: a new entry starts, but that of {key} has not ended in a line with `.`")
        elif not is_alternative:
            times, label, rest = _fields(line, where)
            is_alternative = label == _ALTERNATIVE and not (times or rest)
            texts[key] += [label] * (not is_alternative)
            levelled += [where] * bool(rest and not times and not _NUMBER.fullmatch(rest[0]))
    if key is not None:
        raise InputError(f"{path}: the entry of {key} does not end in a line with `.`; is the file cut short?")
    if levelled:
        logging.getLogger("lmsenh").warning(f"{levelled[0]}: as in HResults, only the first label of a line is scored")
    return texts


def _fields(line: str, where: str) -> tuple[int, str, list[str]]:
    """Parse a line `[start [end]] label [score] ...` into the number of times, the label, and the words after it."""
    position = 0
    for place in range(3):
        if not (field := _FIELD.match(line, position)):
            break
        if not (field[3] and _NUMBER.fullmatch(field[3])):
            text = (field[1] or field[2] or field[3] or "").encode()
            text = _ESCAPE.sub(lambda code: bytes([int(code[1], 8)]) if len(code[1]) == 3 else code[1], text)
            return place, text.decode(errors="backslashreplace"), line[field.end() :].split()
        position = field.end()
    raise InputError(
        f"{where}: expected `[start end] word [score]`, found {line[:80]}; "
        "quote a word that is a number, and put \\ before a leading quote"
    )


def format_mlf(texts: Mapping[str, Sequence[str]]) -> str:
    lines = [HEADER]
    for key, words in texts.items():
        lines += [f'"*/{file_name(key)}.lab"', *map(_line, words), "."]
    return "".join(f"{line}\n" for line in lines)


def _line(word: str) -> str:
    """A word's line, quoted so that HTK's tools read it back unchanged."""
    if word == _ALTERNATIVE:
        return f"{word} 0"  # with a score, it is a label
    if _NUMBER.fullmatch(word) or word == ".":
        return f'"{word}"'
    return re.sub(r"""\\|^["']""", r"\\\g<0>", word)
