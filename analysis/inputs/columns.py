"""A table's columns by name, whatever their letter case and spacing."""

from collections.abc import Sequence

import numpy as np

from ...common.errors import SedbenchError, listing, suggestion
from ...common.files import PathLike
from ...common.tables import column_key, read_table
from ..arrays import Floats, Indices

_TITLE_ROWS = 20
_LARGEST = 1e15


class Columns:
    """Any table with a `system` column. `names` holds each header as typed, by its key."""

    def __init__(self, path: PathLike, text: str | None = None) -> None:
        self.path = path
        self._table = read_table(path, numbers_per_row=1, text=text)
        header = self._table.take_header(self._header_row())
        self.names: dict[str, str] = {}
        self._positions: dict[str, int] = {}
        for position, name in enumerate(header):
            key = column_key(name)
            if key in self.names:
                raise SedbenchError(f"{path}: two columns are called '{name}'.")
            if key and not key.startswith("unnamed_"):  # a data frame's row numbers
                self.names[key], self._positions[key] = name, position
        width = max(self._positions.values()) + 1
        for row, cells in enumerate(self._table.rows):
            if len(cells) > width and "".join(cells[width:]).strip():
                raise self.error(row, "the row has more cells than the header has names.")

    def __len__(self) -> int:
        return len(self._table.rows)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self.names

    def error(self, row: int, problem: str) -> SedbenchError:
        return self._table.error(row, problem)

    def line(self, row: int) -> int:
        return self._table.lines[row]

    def keep(self, name: str, wanted: Sequence[str]) -> None:
        """Leave only the rows that have one of these texts in a column."""
        self._table.keep(np.flatnonzero(self.codes(name, wanted) >= 0).tolist())

    def texts(self, name: str) -> list[str]:
        return self._table.texts(self._position(name))

    def filled(self, name: str) -> list[str]:
        texts = self.texts(name)
        if "" in texts:
            raise self.error(texts.index(""), f"the row has no {name}.")
        return texts

    def codes(self, name: str, levels: Sequence[str]) -> Indices:
        """Each row's position among `levels`, or -1."""
        positions = {level: position for position, level in enumerate(levels)}
        return np.array([positions.get(text, -1) for text in self.texts(name)], np.intp)

    def numbers(self, name: str) -> Floats:
        """NaN for an empty cell."""
        values = self._table.numbers(self._position(name), name)
        for row in np.flatnonzero(np.abs(values) > _LARGEST)[:1].tolist():
            raise self.error(row, f"{name} {values[row]:g} is out of range.")
        return values

    def _position(self, name: str) -> int:
        if name not in self:
            hint = suggestion(name, self.names.values())
            raise SedbenchError(f"{self.path} has no column '{name}'.{hint}")
        return self._positions[column_key(name)]

    def _header_row(self) -> int:
        rows = self._table.rows[:_TITLE_ROWS]
        for row, cells in enumerate(rows):
            if "system" in map(column_key, cells):
                return row
        found = f"Its first row has: {listing(rows[0], most=10)}." if rows else "It is empty."
        raise SedbenchError(f"{self.path} needs a header with a 'system' column. {found}")
