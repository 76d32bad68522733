"""Long columns of few distinct names, held as a number for each row."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Column(NamedTuple):
    """A column that holds each of its distinct values once."""

    values: Sequence[Any]
    codes: NDArray[Any]

    @classmethod
    def of(cls, numbers: NDArray[Any]) -> "Column":
        values, codes = np.unique(numbers, return_inverse=True)
        return cls(values.tolist(), codes)

    def at(self, rows: Any) -> "Column":
        """Some rows, with only the values that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column([self.values[code] for code in used.tolist()], codes)

    def cells(self) -> list[Any]:
        return np.array(self.values, object)[self.codes].tolist()


class Coding:
    """Numbers names in their order of appearance. It grows until `codes` is first read."""

    def __init__(self, code_type: str = "q") -> None:
        self._index: dict[Hashable, int] = defaultdict(count().__next__)
        self._codes = array(code_type)

    def add(self, names: Sequence[Hashable]) -> list[int]:
        """The codes of these names, with no rows for them."""
        return list(map(self._index.__getitem__, names))

    def extend(self, names: Sequence[Hashable]) -> None:
        self._codes.fromlist(self.add(names))

    @property
    def names(self) -> list[Any]:
        return list(self._index)

    @property
    def codes(self) -> NDArray[Any]:
        return np.asarray(self._codes)


def factorise(names: Sequence[Hashable]) -> tuple[list[str], NDArray[np.int64]]:
    """The distinct names in order of appearance, and each name's index among them."""
    coding = Coding()
    coding.extend(names)
    return list(map(str, coding.names)), coding.codes
