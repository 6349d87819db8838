"""HTK's master label files (MLFs), as transcripts by utterance id."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name

HEADER = "#!MLF!#"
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
    key, is_alternative = None, False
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
        elif line == "///":
            is_alternative = True
        elif not is_alternative:
            texts[key].append(_label(line, where))
    if key is not None:
        raise InputError(f"{path}: the entry of {key} does not end in a line with `.`; is the file cut short?")
    return texts


def _label(line: str, where: str) -> str:
    """Of a line `[start [end]] label [score] ...`."""
    position = 0
    for place in range(3):
        if not (field := _FIELD.match(line, position)):
            break
        if not (field[3] and _NUMBER.fullmatch(field[3])):
            text = (field[1] or field[2] or field[3] or "").encode()
            text = _ESCAPE.sub(lambda code: bytes([int(code[1], 8)]) if len(code[1]) == 3 else code[1], text)
            rest = line[field.end() :].split()
            if place == 0 and rest and not _NUMBER.fullmatch(rest[0]):
                raise InputError(f"{where}: an MLF has one word a line, found {line[:80]}")
            return text.decode(errors="backslashreplace")
        position = field.end()
    raise InputError(
        f"{where}: expected `[start end] word [score]`, found {line[:80]}; "
        "quote a word that is a number, and put \\ before a leading quote"
    )


def format_mlf(texts: Mapping[str, Sequence[str]]) -> str:
    lines = [HEADER]
    for key, words in texts.items():
        lines += [f'"*/{file_name(key)}.lab"', *map(quoted, words), "."]
    return "".join(f"{line}\n" for line in lines)


def quoted(text: str) -> str:
    """A word or a path as HTK's tools read it back."""
    if _NUMBER.fullmatch(text) or text in (".", "///") or re.search(r"\s", text):
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
    return re.sub(r"""\\|^["']""", r"\\\g<0>", text)
