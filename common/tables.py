"""Delimited text as people save it, and CSV that a spreadsheet will not execute."""

import csv
import gc
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import SedbenchError
from .files import PathLike, read_text, writing

_SEPARATORS = "\t;,| "
_SAMPLED_LINES = 40
_NUMBER = re.compile(
    r"\s*[-+\N{MINUS SIGN}]?(?:(?:\d+:){0,2}(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?%?|nan|inf)\s*",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"-?\d{1,3}(?:(?:,\d{3})+\.|(?:\.\d{3})+,)\d+")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "-"})
"""How an empty cell is spelt, in lower case."""


@dataclass
class TextTable:
    """The rows of a file that are not blank, and the line on which each ends."""

    path: PathLike
    separator: str
    rows: list[list[str]]
    lines: list[int]

    def error(self, row: int, problem: str) -> SedbenchError:
        return SedbenchError(f"{self.path}, line {self.lines[row]}: {problem}")

    def keep(self, rows: Sequence[int]) -> None:
        self.rows = [self.rows[row] for row in rows]
        self.lines = [self.lines[row] for row in rows]

    def take_header(self, row: int) -> list[str]:
        """Remove the header, any title above it and its repeats in files that were joined."""
        header = self.rows[row]
        self.keep([i for i in range(row + 1, len(self.rows)) if self.rows[i] != header])
        return [cell_text(cell) for cell in header]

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
        """A column of numbers with decimal points or decimal commas. An empty cell is NaN."""
        cells = self.cells(column)
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            pass
        has_points = any("." in cell and not _GROUPED.fullmatch(cell.strip()) for cell in cells)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            if has_points and "," in cell and "." not in cell:
                raise self.error(
                    row, f"{name} '{cell}' is ambiguous: other rows have decimal points."
                )
            try:
                values[row] = parse_number(cell)
            except ValueError:
                raise self.error(row, f"{name} '{cell}' is not a number.") from None
        return values


def read_table(path: PathLike, numbers_per_row: int, text: str | None = None) -> TextTable:
    """Split a file at the separator that gives its rows at least that many numbers."""
    text = read_text(path) if text is None else text
    lines = io.StringIO(text, newline=None).readlines()
    if lines and lines[0].lower().startswith("sep="):  # Excel's hint
        lines[0] = "\n"
    separator = _choose_separator(lines, numbers_per_row)
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    table = TextTable(path, separator, [], [])
    collecting = gc.isenabled()
    gc.disable()  # it would walk the rows again and again as they pile up, and find nothing
    try:
        for row in reader:
            if any(row):
                table.rows.append(row)
                table.lines.append(reader.line_num)
    except csv.Error as error:
        line = table.lines[-1] + 1 if table.lines else 1
        raise SedbenchError(f"{path}, line {line}: cannot be split into cells ({error}).") from None
    finally:
        if collecting:
            gc.enable()
    return table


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


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def count_numbers(cells: Iterable[str]) -> int:
    return sum(map(is_number, cells))


def parse_number(cell: str) -> float:
    """One number as typed: 1.5, 1,5, 1,234.5, 45 % or the clock time 1:02.5."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if is_missing(text):
        return math.nan
    if text.endswith("%"):
        return parse_number(text[:-1]) / 100
    if ":" in text and not text.startswith("-"):
        minutes, _, seconds = text.rpartition(":")
        return 60 * parse_number(minutes) + parse_number(seconds)
    if _GROUPED.fullmatch(text):
        text = text.replace(min(".,", key=text.index), "")
    return float(text.replace(",", "."))


def cell_text(cell: str) -> str:
    """A cell's text, without the apostrophe that keeps a spreadsheet from running it."""
    text = unicodedata.normalize("NFC", cell.strip()).replace("\N{NO-BREAK SPACE}", " ")
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def column_key(name: str) -> str:
    """A column's name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with writing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(csv_cell, header))
        writer.writerows(map(csv_cell, row) for row in rows)


def csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) and not is_number(value) else value
    return "" if value != value else value
