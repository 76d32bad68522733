"""The events of a table whose columns are known. Most readers only have to say which is which."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...errors import SedbenchError
from ...events import Times
from ...files import clip_name, is_audio_name
from ...labels import UNLABELLED
from ..cells import is_missing, is_number
from ..column_names import Header
from ..tables import TextTable
from .presence import PRESENT, UNKNOWN, presence_of
from .reading import Reading
from .rows import Rows
from .unread_columns import UnreadColumns


@dataclass(frozen=True, kw_only=True)
class EventColumns:
    onset: int
    end: int
    label: int | None
    file: int | None = None
    confidence: int | None = None
    presence: int | None = None
    band: tuple[int, int] | None = None
    end_is_duration: bool = False
    onset_unit: float = 1.0
    end_unit: float = 1.0
    unread: Mapping[int, str] = field(default_factory=dict)
    """The names of the other columns."""

    def times(self, numbers: Callable[[int, str], Times]) -> tuple[Times, Times]:
        """Onsets and offsets in seconds, given a way to read a column and what to call it."""
        with np.errstate(all="ignore"):  # infinite times are refused later, with their row
            onset = numbers(self.onset, "onset") * self.onset_unit
            end = numbers(self.end, "offset") * self.end_unit
            return onset, (onset + end if self.end_is_duration else end)


def how_to_name(reading: Reading) -> str:
    return (
        "Name the columns onset, offset, label and, for several clips, filename. Or say which is "
        f"which by name or number, as in {reading.column_option('onset', '1')}, or give "
        f"{reading.option('format', 'NAME')}."
    )


def named_columns(header: Header, reading: Reading, **first: str) -> EventColumns:
    """The columns under a header. `first` gives a role the name that a format has for it."""

    def find(role: str, *taken: int | None) -> int | None:
        return header.find(role, *([first[role]] if role in first else []), but=taken)

    onset = find("onset")
    offset = None if "duration" in header.chosen else find("offset", onset)
    end = find("duration") if offset is None else offset
    if onset is None or end is None:
        raise SedbenchError(f"found no onset and offset columns. {how_to_name(reading)}")
    label = find("label")
    if label is None and "label" not in header.chosen:
        label = find("free_label")
    used = [onset, end, label]
    for role in "file", "confidence", "presence":
        used.append(find(role, *used))
    low, high = (find(role) if reading.keeps_bands else None for role in ("low", "high"))
    return EventColumns(
        onset=onset,
        end=end,
        label=label,
        file=used[3],
        confidence=used[4],
        presence=used[5],
        band=None if low is None or high is None else (low, high),
        end_is_duration=offset is None,
        onset_unit=header.seconds_per_unit(onset),
        end_unit=header.seconds_per_unit(end),
        unread={column: name for column, name in enumerate(header.names) if column not in used},
    )


def columns_of(table: TextTable, header: Header, reading: Reading, **first: str) -> EventColumns:
    """As `named_columns`, with the file's name in any error."""
    try:
        return named_columns(header, reading, **first)
    except SedbenchError as error:
        raise SedbenchError(f"{table.path}: {error}") from None


def table_rows(table: TextTable, columns: EventColumns, reading: Reading) -> Iterator[Rows]:
    """The events of each block. While they are in use, `table` still holds their block."""
    unread = UnreadColumns(columns.unread, columns.file is not None, reading)
    for block in table.blocks():
        named, clips = [], None
        if columns.file is not None:
            named, clips = _take_clips(block, columns, columns.file)
        unread.see(block.texts, block.error)
        onset, offset = columns.times(block.numbers)
        rows = Rows(
            path=table.path,
            lines=block.lines,
            onset=onset,
            offset=offset,
            label=_labels(block, columns.label, reading),
            clip=clips,
            named_clips=named,
            confidence=_confidence(block, columns.confidence, reading),
            bands=columns.band
            and np.column_stack([block.numbers(each, "frequency") for each in columns.band]),
            groupings=unread.groupings,
        )
        if columns.presence is None:
            yield rows
        else:
            yield from by_presence(rows, block.texts(columns.presence))


def by_presence(rows: Rows, cells: list[str]) -> Iterator[Rows]:
    presence = presence_of(cells, rows.error)
    yield rows.where(presence == PRESENT)
    if UNKNOWN in presence:
        yield replace(rows.where(presence == UNKNOWN), are_unknown=True)


def _labels(table: TextTable, column: int | None, reading: Reading) -> list[str]:
    return (
        [reading.label or UNLABELLED] * len(table.rows) if column is None else table.texts(column)
    )


def _confidence(table: TextTable, column: int | None, reading: Reading) -> Times | None:
    """It is read only where it can matter. Words such as `high` are no probabilities."""
    if column is None:
        return None
    if reading.min_confidence is None:
        cells = table.cells(column) if reading.is_reference else ["unused"]
        if not all(is_number(cell) or is_missing(cell) for cell in cells):
            return None
    return table.numbers(column, "confidence")


def _clip_names(table: TextTable, column: int) -> list[str]:
    files = table.texts(column)
    if "" in files:
        raise table.error(files.index(""), "the row has no file name.")
    clips = {file: clip_name(file) for file in set(files)}
    return [clips[file] for file in files]


def _take_clips(
    table: TextTable, columns: EventColumns, file_column: int
) -> tuple[list[str], list[str]]:
    """Every clip that the table names, and each row's once the marks of empty clips are removed."""
    clips, onsets = _clip_names(table, file_column), table.cells(columns.onset)
    marks = [row for row, cell in enumerate(onsets) if not cell[:1].isdigit() and is_missing(cell)]
    if not marks:
        return list(dict.fromkeys(clips)), clips
    files, ends = table.texts(file_column), table.texts(columns.end)
    labels = ends if columns.label is None else table.texts(columns.label)
    empty = {row for row in marks if is_missing(ends[row]) and is_missing(labels[row])}
    kept = [row for row in range(len(files)) if row not in empty]
    if kept and is_audio_name(files[kept[0]]):  # then a footer can be told from a clip
        for row in sorted(empty):
            if not is_audio_name(files[row]):
                raise table.error(row, f"'{files[row]}' is neither an event nor an audio file.")
    table.keep(kept)
    return list(dict.fromkeys(clips)), [clips[row] for row in kept]
