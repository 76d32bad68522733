"""Events in the forms that Python callers hold them in."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ...common.coding import factorise
from ...common.errors import SedbenchError
from ...common.events import EventTable, first_bad_time
from ...common.files import clip_name
from ...common.formats.column_names import Header
from ...common.formats.event_files.columns import named_columns
from ...common.formats.event_files.presence import PRESENT, UNKNOWN, improbable_row, presence_of
from ...common.formats.event_files.reading import AS_IT_COMES
from ...common.formats.event_files.unread_columns import UnreadColumns

Events: TypeAlias = EventTable | Mapping[str, Any] | Iterable[Any]
"""An EventTable, a DataFrame, one clip's rows, or each clip's rows by its name.

A row is (onset, offset, label), or a dict with those keys as sed_eval takes it.
"""

UNNAMED = "clip"
"""The name of the clip whose events came without one."""


def as_table(events: Events, is_reference: bool = False) -> EventTable:
    if isinstance(events, EventTable):
        return events
    if hasattr(events, "columns"):
        return _from_frame(events, is_reference)
    if isinstance(events, Mapping):
        return EventTable.from_events(
            {clip: _rows(rows, is_reference) for clip, rows in events.items()}
        )
    if isinstance(events, str) or not isinstance(events, Iterable):
        raise SedbenchError(f"Expected events, and got {events!r}. For files, use `score`.")
    rows = list(events)
    if _are_records(rows):
        return _from_frame(rows, is_reference)
    return EventTable.from_events({UNNAMED: rows})


def _are_records(rows: Any) -> bool:
    first = rows[0] if isinstance(rows, list) and rows else ()
    return not isinstance(first, tuple) and isinstance(first, Mapping)  # the second test is slow


def _rows(events: Any, is_reference: bool) -> Any:
    if hasattr(events, "columns") or _are_records(events):
        clips = _from_frame(events, is_reference).by_file()
        return [event for rows in clips.values() for event in rows]
    return events


def _from_frame(records: Any, is_reference: bool) -> EventTable:
    import pandas as pd

    frame: Any = pd.DataFrame(records)
    if frame.columns.empty:
        return EventTable.from_events({UNNAMED: []})
    rows = frame.index
    for level in map(rows.get_level_values, range(rows.nlevels)):
        if level.name not in frame and (level.name or level.dtype.kind not in "iuf"):
            frame = frame.assign(**{str(level.name or "row names"): level})
    columns = named_columns(Header([str(name) for name in frame.columns]), AS_IT_COMES)
    if columns.label is None:
        raise SedbenchError("The table has no column of labels. Name it label.")
    names = [UNNAMED] * len(frame) if columns.file is None else frame.iloc[:, columns.file].tolist()
    files, file = factorise(names)
    clips, clip = factorise([clip_name(name) for name in files])
    blank = frame.iloc[:, [columns.onset, columns.end, columns.label]].isna().to_numpy()
    filled = ~blank.all(axis=1)  # the other rows mark a clip as empty
    frame = frame[filled]

    def texts(column: int) -> list[str]:
        return list(map(str, frame.iloc[:, column].tolist()))

    def error(row: int, problem: str) -> SedbenchError:
        return SedbenchError(f"Row {frame.index[row]} of the table: {problem}")

    try:
        onset, offset = columns.times(lambda column, _: frame.iloc[:, column].to_numpy(float))
    except (TypeError, ValueError) as problem:
        raise SedbenchError(f"The table's times must be numbers: {problem}.") from None
    if fault := first_bad_time(onset, offset):
        raise error(*fault)
    if blank[filled].any():
        raise error(int(np.argmax(blank[filled, 2])), "the event has no label.")
    if is_reference and columns.confidence is not None:
        confidence: Any = pd.to_numeric(frame.iloc[:, columns.confidence], errors="coerce")
        if (row := improbable_row(confidence.to_numpy(float))) is not None:
            raise error(row, "its confidence is under 0.5. Drop such rows, or else that column.")
    classes = frame.iloc[:, columns.label]
    if classes.dtype.kind == "f" and (classes % 1 == 0).all():  # an empty cell made them floats
        classes = classes.astype(int)
    labels, label = factorise(classes.tolist())
    unread = UnreadColumns(columns.unread, columns.file is not None, reading=None)
    unread.see(texts, error)
    clips = [UNNAMED] if columns.file is None else clips
    table = EventTable(clips, labels, clip[file[filled]], label, onset, offset, unread.groupings)
    if columns.presence is None:
        return table
    presence = presence_of(texts(columns.presence), error)
    return replace(table.select(presence == PRESENT), unknown=table.select(presence == UNKNOWN))
