"""A table's columns by name, whatever their letter case and spacing."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy

import numpy as np

from ...common.coding import Column
from ...common.errors import SedbenchError, suggestion
from ...common.files import PathLike
from ...common.formats.cells import NumberReader, column_key
from ..arrays import Floats, Indices

_LARGEST = 1e15


class Columns:
    """A table of texts. `names` holds each header as typed, by its key."""

    def __init__(
        self, path: PathLike, columns: Iterable[tuple[str, Column]], lines: Indices
    ) -> None:
        self.path, self._lines = path, lines
        self.names: dict[str, str] = {}
        self._columns: dict[str, Column] = {}
        self.notes: list[str] = []
        """What the reader of a report should know about how the table was read."""
        for name, column in columns:
            key = column_key(name)
            if key in self.names:
                raise SedbenchError(f"{path}: two columns are called '{name}'.")
            if key and not key.startswith("unnamed_"):  # a data frame's row numbers
                self.names[key], self._columns[key] = name, column

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self.names

    def error(self, row: int, problem: str) -> SedbenchError:
        return SedbenchError(f"{self.path}, line {self.line(row)}: {problem}")

    def line(self, row: int) -> int:
        return int(self._lines[row])

    @classmethod
    def joined(cls, tables: Sequence["Columns"]) -> "Columns":
        """The rows of all the tables. A table that lacks a column has empty cells in it."""
        tables = [table for table in tables if len(table)] or tables[:1]
        if len(tables) == 1:
            return tables[0]
        whole = copy(tables[0])
        whole.path = " and ".join(dict.fromkeys(str(table.path) for table in tables[:2]))
        whole.names = {key: name for table in tables for key, name in table.names.items()}
        whole._lines, whole._columns = np.concatenate([table._lines for table in tables]), {}
        for key, name in whole.names.items():
            values, codes = [], []
            for table in tables:
                own = table.with_column(name, "", unless_present=True)._columns[key]
                codes.append(own.codes + len(values))
                values += own.values
            whole._columns[key] = Column(values, np.concatenate(codes))
        return whole

    def where(self, name: str, wanted: Sequence[str]) -> "Columns":
        """The rows that have one of these texts in a column."""
        if (rows := self.codes(name, wanted) >= 0).all():
            return self
        part = self._with({key: column.at(rows) for key, column in self._columns.items()})
        part._lines = self._lines[rows]
        return part

    def with_column(self, name: str, text: str, unless_present: bool = False) -> "Columns":
        """The table with a further column, which has the same text in every row."""
        if unless_present and name in self:
            return self
        wider = self._with({column_key(name): Column([text], np.zeros(len(self), np.intp))})
        wider.names = self.names | {column_key(name): name}
        return wider

    def renamed(self, name: str, new_texts: Mapping[str, str]) -> "Columns":
        texts, codes = self._column(name)
        return self._with({column_key(name): Column([new_texts.get(t, t) for t in texts], codes)})

    def _with(self, columns: dict[str, Column]) -> "Columns":
        changed = copy(self)
        changed._columns = self._columns | columns
        return changed

    def distinct(self, name: str) -> set[str]:
        return set(self._column(name).values)

    def texts(self, name: str) -> list[str]:
        return self._column(name).cells()

    def filled(self, name: str) -> list[str]:
        texts = self.texts(name)
        if "" in texts:
            raise self.error(texts.index(""), f"the row has no {name}.")
        return texts

    def codes(self, name: str, levels: Sequence[str]) -> Indices:
        """Each row's position among `levels`, or -1."""
        positions = {level: position for position, level in enumerate(levels)}
        texts, codes = self._column(name)
        return np.array([positions.get(text, -1) for text in texts], np.intp)[codes]

    def numbers(self, name: str) -> Floats:
        """A column as numbers, with NaN for an empty cell."""
        texts, codes = self._column(name)

        def error(code: int, problem: str) -> SedbenchError:
            return self.error(int((codes == code).argmax()), problem)

        values = NumberReader(name).read(texts, error)
        if (too_large := np.abs(values) > _LARGEST).any():
            code = int(too_large.argmax())
            raise error(code, f"{name} {values[code]:g} is out of range.")
        return values[codes]

    def _column(self, name: str) -> Column:
        if name not in self:
            hint = suggestion(name, self.names.values())
            raise SedbenchError(f"{self.path} has no column '{name}'.{hint}")
        return self._columns[column_key(name)]
