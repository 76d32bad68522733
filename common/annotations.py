"""Annotation files: whatever form they come in, and the challenge's form going out."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from .columns import EventColumns, find_event_columns, is_event_header, names_a_label
from .errors import SedbenchError
from .events import Event, EventTable, Times, factorise, first_bad_time
from .files import PathLike, clip_name, is_audio_name, read_text, visible_files
from .tables import TextTable, count_numbers, is_missing, read_table

_NOT_ANNOTATIONS = re.compile(
    r"(^|/)(readme|licen[cs]e|notes?|changelog)(\.\w+)?$|\.(md|log|png|pdf|py|bak)$|~$",
    re.IGNORECASE,
)
_ANNOTATION_SUFFIX = re.compile(r"(\.Table\.\d+\.selections)?\.[^\W\d_]\w*$")
_JAMS_NAMESPACES = ("scaper", "tag_", "segment_open")


@dataclass
class _Rows:
    """One file's events. A table of many clips has `clips`, empty ones too, and `clip` per row."""

    onset: Times
    offset: Times
    label: list[str]
    clips: list[str] | None = None
    clip: Sequence[str] = ()


@dataclass(frozen=True)
class Annotations:
    events: EventTable
    one_table: bool
    """Whether the rows name their clips, so that a clip with no events may have no row."""


def read_annotations(path: PathLike) -> Annotations:
    """Read one clip's file, a folder of those, or one table with a column of file names."""
    if Path(path).is_dir():
        return Annotations(read_annotation_files(annotation_files(path)), one_table=False)
    rows = _read_rows(path)
    if rows.clips is None:
        name = _annotated_clip(Path(path).name)
        return Annotations(_gather({name: rows}), one_table=False)
    files, file = factorise([*rows.clips, *rows.clip])
    labels, label = factorise(rows.label)
    events = EventTable(files, labels, file[len(rows.clips) :], label, rows.onset, rows.offset)
    return Annotations(events, one_table=True)


def read_events(path: PathLike) -> list[Event]:
    """The events of one clip."""
    return read_annotation_files({"": path}).by_file()[""]


def read_annotation_files(paths: dict[str, str] | dict[str, PathLike]) -> EventTable:
    """One table from a file for each clip."""
    per_clip = {name: _read_rows(path) for name, path in paths.items()}
    for name, rows in per_clip.items():
        if rows.clips is not None and len(rows.clips) > 1:
            raise SedbenchError(
                f"{paths[name]} has the events of several clips, where one clip's are expected. "
                "Give such a table by its own path."
            )
    return _gather(per_clip)


def annotation_files(folder: PathLike) -> dict[str, str]:
    """A folder's annotation files by the name of their clip. A scene set's folder works too."""
    if (Path(folder) / "annotation").is_dir():
        folder = Path(folder) / "annotation"
    found: dict[str, str] = {}
    for name, path in visible_files(folder).items():
        if is_audio_name(name) or _NOT_ANNOTATIONS.search(name):
            continue
        clip = _annotated_clip(name)
        if clip in found and name.endswith(".jams") == found[clip].endswith(".jams"):
            raise SedbenchError(f"{found[clip]} and {path} both annotate '{clip}'. Keep one.")
        if clip not in found or found[clip].endswith(".jams"):  # Scaper writes both
            found[clip] = path
    if not found:
        raise SedbenchError(f"{folder} holds no annotation files.")
    return found


def concatenate(parts: Sequence[EventTable]) -> EventTable:
    """One table from those of different clips."""
    labels, codes = factorise([label for part in parts for label in part.labels])
    first_file = accumulate((len(part.files) for part in parts), initial=0)
    first_label = accumulate((len(part.labels) for part in parts), initial=0)
    return EventTable(
        files=[file for part in parts for file in part.files],
        labels=labels,
        file=np.concatenate([part.file + first for part, first in zip(parts, first_file)]),
        label=codes[
            np.concatenate([part.label + first for part, first in zip(parts, first_label)])
        ],
        onset=np.concatenate([part.onset for part in parts]),
        offset=np.concatenate([part.offset for part in parts]),
    )


def format_events(events: Iterable[Event], prefix: str = "") -> str:
    """Lines of onset, offset and label between tabs, with times exact to the sample."""
    return "".join(
        f"{prefix}{round(onset, 9)}\t{round(offset, 9)}\t{_quoted(label)}\n"
        for onset, offset, label in events
    )


def _quoted(label: str) -> str:
    return '"' + label.replace('"', '""') + '"' if re.search('["\t\r\n]', label) else label


def _annotated_clip(file_name: str) -> str:
    return clip_name(_ANNOTATION_SUFFIX.sub("", file_name))


def _gather(per_clip: dict[str, _Rows]) -> EventTable:
    parts = per_clip.values()
    labels, label = factorise([label for rows in parts for label in rows.label])
    return EventTable(
        files=list(per_clip),
        labels=labels,
        file=np.repeat(np.arange(len(parts)), [len(rows.label) for rows in parts]),
        label=label,
        onset=np.concatenate([rows.onset for rows in parts]),
        offset=np.concatenate([rows.offset for rows in parts]),
    )


def _read_rows(path: PathLike) -> _Rows:
    text = read_text(path)
    if text.lstrip().startswith("{"):
        return _read_jams(path, text)
    table = read_table(path, numbers_per_row=2, text=text)
    if "#" in text or "\\" in text:
        table.keep([i for i, row in enumerate(table.rows) if not _is_remark(row)])
    if not table.rows:
        return _Rows(np.empty(0), np.empty(0), [])
    columns = find_event_columns(table)
    clips = None if columns.file is None else _take_clips(table, columns, columns.file)
    onset, offset = columns.times(table.numbers)
    if fault := first_bad_time(onset, offset):
        raise table.error(*fault)
    label = table.texts(columns.label)
    if "" in label:
        raise table.error(label.index(""), "the event has no label.")
    if columns.file is None:
        return _Rows(onset, offset, label)
    return _Rows(onset, offset, label, clips, _clip_names(table, columns.file))


def _is_remark(row: list[str]) -> bool:
    """A comment, or the frequency range that Audacity writes under a label."""
    first = row[0]
    if not first.startswith("#") or (is_event_header(row) and names_a_label(row)):
        return first == "\\"
    return first[1:2] in ("", " ") or not (count_numbers(row) or is_audio_name(first))


def _clip_names(table: TextTable, column: int) -> list[str]:
    files = table.texts(column)
    if "" in files:
        raise table.error(files.index(""), "the row has no file name.")
    clips = {file: clip_name(file) for file in set(files)}
    return [clips[file] for file in files]


def _take_clips(table: TextTable, columns: EventColumns, file_column: int) -> list[str]:
    """Every clip that the table names. The rows that only mark a clip as empty are removed."""
    clips = list(dict.fromkeys(_clip_names(table, file_column)))
    marks = [row for row, cell in enumerate(table.cells(columns.onset)) if is_missing(cell)]
    if not marks:
        return clips
    files, ends, labels = map(table.texts, (file_column, columns.end, columns.label))
    empty = {row for row in marks if is_missing(ends[row]) and is_missing(labels[row])}
    kept = [row for row in range(len(files)) if row not in empty]
    if kept and is_audio_name(files[kept[0]]):  # then a footer can be told from a clip
        for row in sorted(empty):
            if not is_audio_name(files[row]):
                raise table.error(row, f"'{files[row]}' is neither an event nor an audio file.")
    table.keep(kept)
    return clips


def _read_jams(path: PathLike, text: str) -> _Rows:
    try:
        annotations = [
            annotation
            for annotation in json.loads(text)["annotations"]
            if annotation["namespace"].startswith(_JAMS_NAMESPACES)
        ]
        if len(annotations) != 1:
            raise SedbenchError(f"{path} has {len(annotations)} event annotations, and needs one.")
        events = []
        for observation in annotations[0]["data"]:
            time, value = observation["time"], observation["value"]
            label = value["label"] if isinstance(value, dict) else value
            if not isinstance(value, dict) or value.get("role") != "background":
                events.append((time, time + observation["duration"], str(label)))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SedbenchError(f"{path}: this is not a valid JAMS file ({error!r}).") from None
    table = EventTable.from_events({str(path): events})
    return _Rows(table.onset, table.offset, [label for _, _, label in events])
