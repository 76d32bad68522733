"""Text and tables as LaTeX that fits the page of a plain article."""

import re
import textwrap
from itertools import groupby
from typing import Any

from .document import Table

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # else a \\ before them takes them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "τ": r"$\tau$",
    "\N{MINUS SIGN}": "-",
}
_SYMBOLS = {
    "p_W": "$p_W$",
    "p_gg": "$p_{gg}$",
    "ε_gg": r"$\varepsilon_{gg}$",
    "ε_hf": r"$\varepsilon_{hf}$",
    "η²_p": r"$\eta^2_p$",
    "η²_G": r"$\eta^2_G$",
}
_SIZES = (("small", 4.6, 6), ("footnotesize", 4.2, 3), ("scriptsize", 3.9, 2), ("tiny", 3.4, 1))
"""A name, the width of a character and half the gap between columns, in points."""
_LINE_POINTS = 345
_SHORTEST_TITLE_LINE = 13


def latex_parts(table: Table) -> dict[str, Any]:
    """What the template needs, all escaped. Designs head their rows, as their names are long."""
    skip = int(next(iter(table.shown)) == "Design")
    titles, rows = list(table.shown)[skip:], [row[skip:] for row in table.cells]
    groups = groupby(zip(table.cells, table.is_best), lambda row: row[0][0] if skip else "")
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [_title_lines(title, width) for title, width in zip(titles, widths)]
    aligns = ["r" if numeric else "l" for numeric in table.numeric[skip:]]
    return {
        "name": table.name,
        "caption": _escaped(table.caption),
        "long": len(rows) > 40,
        "size": _size([max(width, *map(len, own)) for width, own in zip(widths, lines)]),
        "columns": "".join(aligns),
        "titles": list(map(_title, lines, aligns)),
        "groups": [
            (
                _escaped(heading),
                [list(map(_cell, cells, are_best))[skip:] for cells, are_best in own],
            )
            for heading, own in groups
        ],
    }


def latex_paragraph(text: str) -> str:
    """It needs no package."""
    escaped = _escaped(text).replace(r"(p\_gg)", f"({_SYMBOLS['p_gg']})")
    escaped = re.sub(r"(?<=\d) (?=\\%|(s|dB|Hz|m)\b)", "~", escaped)
    escaped = escaped.replace(r"p \textless{} .05", "$p < .05$")
    return textwrap.fill(escaped, 100, break_long_words=False, break_on_hyphens=False) + "\n"


def _title_lines(title: str, width: int) -> list[str]:
    """A long title is broken, so that it does not widen its column."""
    return textwrap.wrap(title, max(width, _SHORTEST_TITLE_LINE), break_long_words=False) or [""]


def _title(lines: list[str], align: str) -> str:
    if len(lines) == 1:
        return _SYMBOLS.get(lines[0]) or _escaped(lines[0])
    stacked = r"\\".join(map(_escaped, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{align}@{{}}}}{stacked}\end{{tabular}}"


def _cell(text: str, is_best: bool) -> str:
    return rf"\textbf{{{_escaped(text)}}}" if is_best else _escaped(text)


def _size(widths: list[int]) -> str:
    """The largest type that fits columns of so many characters."""
    fitting = (s for s in _SIZES if s[1] * sum(widths) + 2 * s[2] * len(widths) < _LINE_POINTS)
    name, _, gap = next(fitting, _SIZES[-1])
    return rf"\{name}\setlength{{\tabcolsep}}{{{gap}pt}}"


def _escaped(text: str) -> str:
    escaped = " ".join(text.split()).translate(str.maketrans(_LATEX))
    return re.sub("-(?=-)", "-{}", escaped)
