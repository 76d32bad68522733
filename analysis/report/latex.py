"""Tables as LaTeX that fits the page of a plain article."""

import re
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


def latex_parts(table: Table) -> dict[str, Any]:
    """What the template needs, all escaped. Designs head their rows, as their names are long."""
    skip = int(next(iter(table.shown)) == "Design")
    titles, rows = list(table.shown)[skip:], [row[skip:] for row in table.cells]
    groups = groupby(table.cells, lambda row: row[0] * skip)
    return {
        "name": table.name,
        "caption": _escaped(table.caption),
        "long": len(rows) > 40,
        "size": _size([max(map(len, column)) for column in zip(titles, *rows)]),
        "columns": "".join("r" if numeric else "l" for numeric in table.numeric[skip:]),
        "titles": [_SYMBOLS.get(title) or _escaped(title) for title in titles],
        "groups": [
            (_escaped(heading), [list(map(_escaped, row[skip:])) for row in own])
            for heading, own in groups
        ],
    }


def _size(widths: list[int]) -> str:
    """The largest type that fits columns of so many characters."""
    fitting = (s for s in _SIZES if s[1] * sum(widths) + 2 * s[2] * len(widths) < _LINE_POINTS)
    name, _, gap = next(fitting, _SIZES[-1])
    return rf"\{name}\setlength{{\tabcolsep}}{{{gap}pt}}"


def _escaped(text: str) -> str:
    escaped = " ".join(text.split()).translate(str.maketrans(_LATEX))
    return re.sub("-(?=-)", "-{}", escaped)
