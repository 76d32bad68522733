"""Reading delimited text as people save it."""

import csv
import io
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..coding import Coding, Column
from ..errors import SedbenchError
from ..files import PathLike, read_pieces
from ..limits import LINE_CHARACTERS, check_limit
from .cells import NumberReader, cell_text, count_numbers

_ROWS_PER_BLOCK = 2000
_SEPARATORS = "\t;,| "
_SAMPLED_LINES = 40


class TextTable:
    """A file split at the separator that gives its rows at least `numbers_per_row` numbers.

    It holds one block at a time: `rows` that are not blank, and the `lines` on which they end.
    The first block is there to show how the file is laid out, and `blocks` moves on from it.
    """

    def __init__(
        self,
        path: PathLike,
        numbers_per_row: int = 0,
        pieces: Iterable[str] | None = None,
        separator: str | None = None,
        has_quotes: bool = True,
    ) -> None:
        """Give the `separator` where it is known. Without `has_quotes`, a quote is plain text."""
        self.path = path
        parts = _whole_lines(path, read_pieces(path) if pieces is None else pieces)
        top = next(parts)
        if top and top[0].lower().startswith("sep="):  # Excel's hint
            top[0] = "\n"
        self._rows_start_with_a_quote = len(top) > 1 and top[0][:1] == top[1][:1] == '"'
        self.separator = separator or _choose_separator(top, numbers_per_row)
        lines = chain(top, chain.from_iterable(parts))
        self._later = _split(path, lines, self.separator, has_quotes)
        self.rows, self.lines = next(self._later)
        self._mends: list[Callable[[Self], None]] = []
        self._numbers: dict[int, NumberReader] = {}

    def blocks(self) -> Iterator[Self]:
        yield self
        for block in self._later:
            self.rows, self.lines = block
            for mend in self._mends:
                mend(self)
            yield self

    def whole(self) -> Self:
        """The same table, with all its rows in one block."""
        rows, lines = [], []
        for block in self.blocks():
            rows += block.rows
            lines += block.lines
        self.rows, self.lines = rows, lines
        return self

    def mend(self, change: Callable[[Self], None]) -> None:
        """Make a change to this block, and to each that follows."""
        change(self)
        self._mends.append(change)

    def error(self, row: int, problem: str) -> SedbenchError:
        return SedbenchError(f"{self.path}, line {self.lines[row]}: {problem}")

    def keep(self, rows: Sequence[int]) -> None:
        self.rows = [self.rows[row] for row in rows]
        self.lines = [self.lines[row] for row in rows]

    def leave_out(self, is_unwanted: Callable[[list[str]], bool]) -> None:
        """Drop the matching rows from this block and from all later ones."""

        def change(table: TextTable) -> None:
            kept = [row for row, cells in enumerate(table.rows) if not is_unwanted(cells)]
            if len(kept) < len(table.rows):
                table.keep(kept)

        self.mend(change)

    def take_header(self, row: int) -> list[str]:
        """Remove the header, any title above it and its repeats in files that were joined."""
        header = self.rows[row]
        del self.rows[:row], self.lines[:row]
        self.leave_out(header.__eq__)
        names = [cell_text(cell) for cell in header]
        return ["", *names] if self._has_row_names(len(header)) else names

    def _has_row_names(self, width: int) -> bool:
        """R's write.table starts each row with its name, and has no header for that column."""
        if not self.rows or any(len(row) != width + 1 or not row[-1] for row in self.rows):
            return False
        names = self.cells(0)
        if self._rows_start_with_a_quote:
            return len(set(names)) == len(names)
        return len(names) > 1 and names == [str(number + 1) for number in range(len(names))]

    def cells(self, column: int) -> list[str]:
        try:
            return [row[column] for row in self.rows]
        except IndexError:
            return [row[column] if column < len(row) else "" for row in self.rows]

    def texts(self, column: int) -> list[str]:
        cells = self.cells(column)
        texts = {cell: cell_text(cell) for cell in set(cells)}
        return [texts[cell] for cell in cells]

    def numbers(self, column: int, name: str) -> NDArray[np.float64]:
        reader = self._numbers.setdefault(column, NumberReader(name))
        return reader.read(self.cells(column), self.error)

    def coded(self, columns: Sequence[int]) -> tuple[list[Column], NDArray[Any]]:
        """The texts in these columns of all the blocks, and the line of each row."""
        codings, lines = [Coding("i") for _ in columns], array("i")
        for block in self.blocks():
            lines.fromlist(block.lines)
            for coding, column in zip(codings, columns):
                coding.extend(block.cells(column))
        read = [Column(list(map(cell_text, coding.names)), coding.codes) for coding in codings]
        return read, np.asarray(lines)


def _whole_lines(path: PathLike, pieces: Iterable[str]) -> Iterator[list[str]]:
    text = ""
    for piece in pieces:
        if text:
            *lines, text = io.StringIO(text, newline="").readlines()
            check_limit(f"{path}: characters in a line", len(text), LINE_CHARACTERS)
            if lines:
                yield lines
        text += piece
    yield io.StringIO(text, newline="").readlines()


def _split(
    path: PathLike, lines: Iterable[str], separator: str, has_quotes: bool
) -> Iterator[tuple[list[list[str]], list[int]]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    quoting = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    rows, ends, end = [], [], 0
    try:
        for row in reader:
            end = reader.line_num
            if any(row):
                rows.append(row)
                ends.append(end)
                if len(rows) == _ROWS_PER_BLOCK:
                    yield rows, ends
                    rows, ends = [], []
    except csv.Error as error:
        problem = f"cannot be split into cells ({error})."
        raise SedbenchError(f"{path}, line {end + 1}: {problem}") from None
    yield rows, ends


def _choose_separator(lines: list[str], numbers_per_row: int) -> str:
    sample = list(islice(filter(str.strip, reversed(lines)), _SAMPLED_LINES))
    text = "".join(sample)
    present = [separator for separator in _SEPARATORS if separator in text]
    if len(present) < 2:
        return present[0] if present else "\t"

    def suits(line: str, separator: str) -> bool:
        cells = line.replace('"', "").split(None if separator == " " else separator)
        return len(cells) > 1 and count_numbers(cells) >= numbers_per_row

    # Commas and spaces also stand inside cells, so the rarer separators get the first chance.
    counts = {}
    for separator in present:
        counts[separator] = sum(suits(line, separator) for line in sample)
        if counts[separator] * 2 > len(sample):
            return separator
    return max(present, key=counts.__getitem__)
