"""Kaldi's text tables: a key and a value a line."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text

MAX_LINE = 1 << 24
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")


class Table(dict[str, str]):
    """A table that remembers where each key was read."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.lines: dict[str, int] = {}

    def where(self, key: str) -> str:
        return f"{self.path}, line {self.lines[key]}"


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The number and stripped text of each line that is not blank, for any line ends and with or without a BOM.

    A file whose name ends in .gz is unpacked as it is read.
    """
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                if CONTROL_CHARACTER.search(line):
                    raise InputError(f"{path}, line {number}: holds control characters; save it as UTF-8 text")
                if len(line) > MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE} characters")
                if text := line.lstrip("\ufeff").strip():  # joining files leaves their BOMs inside
                    yield number, text
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_table(path: Path, *, allow_empty: bool = False, allow_repeats: bool = False) -> Table:
    """Keys in the file's order. `allow_empty` admits a key alone, `allow_repeats` the same entry twice."""
    table = Table(path)
    for number, line in read_lines(path):
        key, value = [*line.split(None, 1), ""][:2]
        if key in table and not (allow_repeats and table[key] == value):
            raise InputError(f"{path}, line {number}: duplicate key {key}, first on line {table.lines[key]}")
        if not value and not allow_empty:
            raise InputError(f"{path}, line {number}: nothing follows the key {key}")
        table[key] = value
        table.lines[key] = number
    return table


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Write atomically, in the order of LC_ALL=C."""
    lines = [f"{key} {table[key]}".rstrip() for key in sorted(table)]
    for line in lines:
        if "\n" in line or "\r" in line:
            raise InputError(f"{path}: a Kaldi table cannot hold the line break in {line!r}")
    write_text(path, "".join(f"{line}\n" for line in lines))
