"""What a report is made of. All text is plain: each output format escapes it in its own way."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

Row: TypeAlias = Mapping[str, Any]

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_FIGURES = re.compile(r"(?:[-+<\d.,%±() ]|to|of|inf|undefined|not reached)*")


@dataclass(frozen=True)
class Table:
    """`rows` go into CSV as they are. `shown` makes each column of HTML and LaTeX from a row."""

    name: str
    caption: str
    rows: Sequence[Row]
    shown: Mapping[str, Callable[[Row], object]]
    folded: bool = False
    """Whether the page shows it only on request."""
    best: Mapping[str, int] = field(default_factory=dict)
    """The columns whose best value is set in bold: 1 where that is the highest, else -1."""

    @cached_property
    def cells(self) -> list[list[str]]:
        return [[str(show(row)) for show in self.shown.values()] for row in self.rows]

    @cached_property
    def is_best(self) -> list[list[bool]]:
        """Whether each cell is the best of its column.

        Values that are shown alike count as equal.
        """
        columns = []
        for title, cells in zip(self.shown, zip(*self.cells)):
            sign = self.best.get(title, 0) if len(cells) > 1 else 0
            numbers = [(found := _NUMBER.match(cell)) and sign * float(found[0]) for cell in cells]
            top = max((number for number in numbers if number is not None), default=None)
            columns.append([bool(sign) and top is not None and each == top for each in numbers])
        return list(map(list, zip(*columns)))

    @cached_property
    def numeric(self) -> list[bool]:
        return [all(map(_FIGURES.fullmatch, column)) for column in zip(*self.cells)]


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    """In smaller type."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    topics: Sequence[str] = ()
    """If given, one to lead each item."""


@dataclass(frozen=True)
class Clip:
    caption: str
    mp3: bytes
    spectrogram: bytes = b""
    span: tuple[float, float] = (0, 1)
    """Where the event lies, as fractions of the clip."""


@dataclass(frozen=True)
class Clips:
    title: str
    clips: Sequence[Clip]
    folded: bool = False


Block: TypeAlias = str | Heading | Note | Bullets | Table | Picture | Clip | Clips
Blocks: TypeAlias = Iterator[Block]


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: list[Block]
