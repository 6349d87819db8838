"""results.tex: the report's tables for a paper."""

import re
import unicodedata

from lmsenh.report.document import Document
from lmsenh.report.table import ABSENT, Cell, Table

_OPENING = r"""% Compile this file by itself, or \input it in a document that loads booktabs.
% With graphicx, wide tables shrink to fit.
\def\lmsenhfit#1{\sbox0{#1}\ifdefined\resizebox
  \ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{#1}}\fi\fi\usebox0}
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\lmsenhend{}
\else
  \documentclass{article}
  \usepackage{booktabs,graphicx}
  \usepackage[landscape,margin=15mm]{geometry}
  \extrafloats{200}
  \def\lmsenhend{\end{document}}
  \begin{document}
\fi"""
_SPECIAL = {
    **{one: f"\\{one}" for one in "#$%&_{}"},
    **{one: f"{{{one}}}" for one in "[]*"},  # after a row's end, they would be its argument
    **{one: f"${one}$" for one in "<>|"},
    **{"\\": r"$\backslash$", "~": r"\~{}", "^": r"\^{}", '"': "''", "`": r"\`{}"},
    **{
        "\u00d7": r"$\times$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "ß": r"\ss{}",
        "ø": r"\o{}",
        "æ": r"\ae{}",
        "ł": r"\l{}",
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_MAX_ROWS = 24  # of one float, which cannot be broken across pages


def escape(text: str) -> str:
    """ASCII that LaTeX prints as the text, on one line. A character that its fonts may lack is given by its code."""

    def escaped(character: str) -> str:
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if " " <= letter <= "~" and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
        return _SPECIAL.get(character, character if " " <= character <= "~" else f"(U+{ord(character):04X})")

    text = "".join(map(escaped, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"(?<![\w-])-(?=[0-9])", "$-$", re.sub("-(?=-)", "-{}", text))


def _cell(cell: Cell) -> str:
    text = "--" if cell.text == ABSENT else escape(cell.text)
    text = rf"\textbf{{{text}}}" if cell.bold else text
    return (
        rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-2pt]\tiny {escape(cell.aside)}\end{{tabular}}"
        if cell.aside
        else text
    )


def _floats(table: Table) -> list[str]:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns, floats = "l" * table.labels + "r" * (len(table.header) - table.labels), []
    for start in range(0, len(rows := table.rows), _MAX_ROWS):
        notes = [*table.answers, *table.notes] * (start + _MAX_ROWS >= len(rows))
        lines = [
            r"\begin{table}[!htbp]",
            rf"\caption{{{escape(table.title)}{', continued' * bool(start)}}}",
            r"\centering\footnotesize\medskip",
            rf"\lmsenhfit{{\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(list(map(escape, table.header))),
            r"\midrule",
            *(line(list(map(_cell, row))) for row in rows[start : start + _MAX_ROWS]),
            r"\bottomrule",
            r"\end{tabular}}",
            *(rf"\par\smallskip {escape(note)}" for note in notes),
            r"\end{table}",
        ]
        floats.append("\n".join(lines))
    return floats


def latex(document: Document) -> str:
    floats = [one for tables in document.sections.values() for table in tables for one in _floats(table)]
    blocks = [_OPENING, escape(f"{document.title}."), *map(escape, document.warnings), *floats, r"\lmsenhend"]
    return "\n\n".join(blocks) + "\n"
