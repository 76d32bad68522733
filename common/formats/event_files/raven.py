"""Raven's selection tables.

A selection has a row for each view and channel. In a sequence of sound files, `Begin Time` runs on
from file to file, and only `File Offset` gives the time within one. Users name their own columns.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...events import Times
from ...files import is_audio_name
from ..cells import column_key, is_missing, is_number
from ..column_names import Header
from ..tables import TextTable
from .columns import EventColumns, columns_of, table_rows
from .rows import Rows
from .source import AnnotationFile

_BEGIN = "Begin Time (s)"
_NEVER_A_CLASS = re.compile(
    r"^(selection|view|channel)$|^(begin|end)_|_(s|hz|db|u|fs|bits|samples|frames)$"
    r"|note|comment|remark|quality|certain|confiden|annotator|observer|analyst|date|time|path|file"
    r"|site|location|verified|valid"
)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ROUNDING = 0.002


def is_raven(file: AnnotationFile) -> bool:
    marks = "Selection", "Begin File", "Begin Path", "File Offset"
    return file.mentions(_BEGIN) and any(map(file.mentions, marks))


def read(file: AnnotationFile) -> Iterator[Rows]:
    is_untouched = file.top.startswith("Selection\t")  # Raven itself quotes nothing
    table = file.table("\t", has_quotes=False) if is_untouched else file.table()
    if not table.rows:
        return
    if is_untouched and '"' in file.top:
        table.mend(_unquote)
    header = file.take_header(table, _BEGIN)
    columns = columns_of(table, header, file.reading, onset=_BEGIN, file="Begin Path")
    columns = _with_label(file, table, header, columns)
    own_columns = {i: name for i, name in columns.unread.items() if _may_deny(name)}
    columns = replace(columns, unread=own_columns)
    selections = _Selections(header, columns)
    table.mend(selections.drop_other_views)
    in_file = None if "onset" in header.chosen else header.named("File Offset")
    spans: dict[str, tuple[float, float]] = {}
    for rows in table_rows(table, columns, file.reading):
        if in_file is not None:
            offsets = dict(zip(table.lines, table.numbers(in_file, "file offset")))
            rows = _within_their_files(file, rows, np.array([offsets[n] for n in rows.lines]))
        for clip, onset in zip(rows.clip or (), rows.onset.tolist()):
            first, last = spans.get(clip, (onset, onset))
            spans[clip] = min(first, onset), max(last, onset)
        yield replace(rows, groupings={})
    is_settled = in_file is not None or "onset" in header.chosen or selections.start_again
    if not is_settled and len(spans) > 1 and _follow_each_other(spans):
        raise file.error(
            f"does '{_BEGIN}' run on from one sound file to the next? If so, add the measurement "
            f"File Offset in Raven. If it starts again, give "
            f"{file.reading.column_option('onset', _BEGIN)}."
        )


def _may_deny(name: str) -> bool:
    """Raven's own measurements need no check."""
    return not re.search(r"\(.+\)$|^(selection|view|channel)$", name, re.IGNORECASE)


def _unquote(table: TextTable) -> None:
    """A spreadsheet may have put quotes around whole cells."""
    for cells in table.rows:
        for column, cell in enumerate(cells):
            if cell.startswith('"') and (quoted := _QUOTED.fullmatch(cell)):
                cells[column] = quoted[1].replace('""', '"')


def _with_label(
    file: AnnotationFile, table: TextTable, header: Header, columns: EventColumns
) -> EventColumns:
    """Find the class in the user's only column of words, if no column has a known name for it."""
    if "label" in header.chosen or (columns.label is not None and any(table.texts(columns.label))):
        return columns
    options = [
        column
        for column, name in columns.unread.items()
        if not _NEVER_A_CLASS.search(column_key(name)) and _holds_words(table.texts(column))
    ]
    if len(options) > 1:
        names = " or ".join(f"'{header.names[column]}'" for column in options)
        raise file.error(f"is the class in {names}? Give {file.reading.column_option('label')}.")
    label = options[0] if options else None
    unread = {column: name for column, name in columns.unread.items() if column != label}
    return replace(columns, label=label, unread=unread)


def _holds_words(cells: list[str]) -> bool:
    filled = {cell for cell in cells if not is_missing(cell) and not is_number(cell)}
    return any(re.search(r"[^\W\d]", cell) and not is_audio_name(cell) for cell in filled)


class _Selections:
    """Tells a selection's further views from other selections, whose numbers may be the same."""

    def __init__(self, header: Header, columns: EventColumns) -> None:
        self._number, self._has_views = header.named("Selection"), header.named("View") is not None
        self._identity = [columns.onset, columns.end, columns.file, columns.label]
        self._numbers: set[str] = set()
        self._seen: set[int] = set()
        self.start_again = False
        """Whether the numbers do, as in tables that were joined."""

    def drop_other_views(self, table: TextTable) -> None:
        if self._number is None:
            return
        cells = (table.cells(i) for i in (self._number, *self._identity) if i is not None)
        kept = []
        for row, selection in enumerate(zip(*cells)):
            if not (self._has_views and hash(selection) in self._seen):
                self.start_again = self.start_again or selection[0] in self._numbers
                self._numbers.add(selection[0])
                self._seen.add(hash(selection))
                kept.append(row)
        table.keep(kept)


def _within_their_files(file: AnnotationFile, rows: Rows, file_offset: Times) -> Rows:
    with np.errstate(all="ignore"):
        shift = file_offset - rows.onset
        shift[np.abs(shift) < _ROUNDING] = 0
        onset, offset = rows.onset + shift, rows.offset + shift
    if rows.clip is None and shift.any():
        raise rows.error(
            int(shift.astype(bool).argmax()),
            "the table covers several sound files and does not name them. Add the measurement "
            f"Begin File in Raven, or give {file.reading.column_option('onset', _BEGIN)} if they "
            "are one recording.",
        )
    return replace(rows, onset=onset.round(9), offset=offset.round(9))


def _follow_each_other(spans: dict[str, tuple[float, float]]) -> bool:
    return all(earlier[1] < later[0] for earlier, later in pairwise(sorted(spans.values())))
