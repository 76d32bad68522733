"""Sound events: one at a time, or those of many files as columns."""

from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .coding import Coding, factorise
from .errors import SedbenchError, as_sentence
from .labels import name_key
from .limits import ANNOTATED_SECONDS
from .units import Seconds

Indices = NDArray[np.int64]
Times = NDArray[np.float64]

OUTCOMES = ("hit", "substitution", "miss", "false_alarm")


class Event(NamedTuple):
    onset: Seconds
    offset: Seconds
    label: str


@dataclass(frozen=True)
class EventTable:
    """Events as columns. `file` and `label` index `files` and `labels`; a file may have no row."""

    files: list[str]
    labels: list[str]
    file: Indices
    label: Indices
    onset: Times
    offset: Times
    groupings: Mapping[str, list[str]] = field(default_factory=dict, repr=False)
    """Of a table that was taken for one clip's, the columns that might say otherwise."""
    unknown: "EventTable | None" = field(default=None, repr=False)
    """Stretches in which a class may or may not sound. It names its own clips and classes."""
    bands: NDArray[np.float64] | None = field(default=None, repr=False)
    """Where they were asked for, each event's lowest and highest frequency, or NaN."""

    def __len__(self) -> int:
        return len(self.onset)

    @classmethod
    def from_events(cls, events: Mapping[str, Iterable[Sequence[Any]]]) -> Self:
        """Gather each file's (onset, offset, label) rows, and check them."""
        try:
            per_file = [list(rows) for rows in events.values()]
            rows = list(chain.from_iterable(per_file))
            if wrong := set(map(len, rows)) - {3}:
                raise ValueError(f"a row has {min(wrong)} values")
            onset, offset = (
                np.fromiter(map(itemgetter(i), rows), float, len(rows)) for i in (0, 1)
            )
            labels, label = factorise(list(map(itemgetter(2), rows)))
        except (TypeError, ValueError, KeyError) as error:
            problem = f"Events must be (onset, offset, label) rows: {error}"
            raise SedbenchError(as_sentence(problem)) from None
        file = np.repeat(np.arange(len(per_file)), [len(rows) for rows in per_file])
        table = cls([str(name) for name in events], labels, file, label, onset, offset)
        if fault := first_bad_time(onset, offset):
            row, reason = fault
            raise SedbenchError(f"{table.files[file[row]]}: {tuple(rows[row])}: {reason}")
        return table

    def select(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            file=self.file[rows],
            label=self.label[rows],
            onset=self.onset[rows],
            offset=self.offset[rows],
            bands=None if self.bands is None else self.bands[rows],
        )

    def of_clips(self, is_kept: NDArray[np.bool_]) -> Self:
        own = self.select(is_kept[self.file])
        files = list(compress(self.files, is_kept))
        return replace(own, files=files, file=np.cumsum(is_kept)[own.file] - 1)

    def of_classes(self, labels: Collection[str]) -> Self:
        """The events of these classes, in any spelling. If no class is given, all events stay."""
        if not labels:
            return self
        keys = set(map(name_key, labels))
        is_kept = np.array([name_key(label) in keys for label in self.labels], bool)
        own = self.select(is_kept[self.label])
        kept = list(compress(self.labels, is_kept))
        return replace(own, labels=kept, label=np.cumsum(is_kept)[own.label] - 1)

    def with_unknown(self) -> dict[str, list[Event]]:
        """As `by_file`, with the unknown stretches too: all that may sound."""
        unknown = self.unknown.by_file() if self.unknown else {}
        return {name: own + unknown.get(name, []) for name, own in self.by_file().items()}

    def by_file(self) -> dict[str, list[Event]]:
        events: dict[str, list[Event]] = {name: [] for name in self.files}
        columns = self.file, self.onset, self.offset, self.label
        for file, onset, offset, label in zip(*(column.tolist() for column in columns)):
            events[self.files[file]].append(Event(onset, offset, self.labels[label]))
        return events


class EventTableBuilder:
    """An EventTable in the making, which takes no more memory than the finished one."""

    def __init__(self) -> None:
        self._file, self._label = Coding(), Coding()
        self._onset = array("d")
        self._offset = array("d")
        self._bands = array("d")

    @cached_property
    def unknown(self) -> "EventTableBuilder":
        return EventTableBuilder()

    def add_files(self, files: Sequence[str]) -> None:
        self._file.add(files)

    def add_events(
        self, file: Sequence[str], label: Sequence[str], onset: Times, offset: Times
    ) -> None:
        self._file.extend(file)
        self._label.extend(label)
        self._onset.frombytes(onset.tobytes())
        self._offset.frombytes(offset.tobytes())

    def add_bands(self, bands: NDArray[np.float64]) -> None:
        """[events, 2], for the events that were added last. Give them for all events, or none."""
        self._bands.frombytes(bands.tobytes())

    def add_table(self, table: EventTable) -> None:
        self.add_files(table.files)
        file, label = np.array(table.files, object), np.array(table.labels, object)
        names = file[table.file].tolist(), label[table.label].tolist()
        self.add_events(*names, table.onset, table.offset)
        if table.unknown:
            self.unknown.add_table(table.unknown)

    def table(self) -> EventTable:
        file, label = self._file, self._label
        times = np.asarray(self._onset), np.asarray(self._offset)
        unknown = self.unknown.table() if self.unknown._onset else None
        bands = np.asarray(self._bands).reshape(-1, 2) if self._bands else None
        columns = file.names, label.names, file.codes, label.codes, *times
        return EventTable(*columns, unknown=unknown, bands=bands)


def first_bad_time(onset: Times, offset: Times) -> tuple[int, str] | None:
    """The first row whose times no event can have, and what is wrong with them."""
    valid = (onset >= 0) & (offset >= onset) & (offset <= ANNOTATED_SECONDS)
    if valid.all():
        return None
    row = int(valid.argmin())
    start, end = onset[row], offset[row]
    if np.isnan(start) or np.isnan(end):
        return row, "a time is missing or NaN."
    if min(start, end) < 0:
        return row, f"the time {min(start, end):g} is negative."
    if end < start:
        return row, f"the offset {end:g} comes before the onset {start:g}."
    return row, f"the time {end:g} is past the limit of {ANNOTATED_SECONDS:,} seconds."
