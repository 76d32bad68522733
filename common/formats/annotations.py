"""Annotation files: whatever form they come in, and the challenge's form going out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import SedbenchError
from ..events import Event, EventTable, EventTableBuilder
from ..files import PathLike, clip_name, is_audio_name, visible_files
from .event_files.label_tracks import rows_if_plain
from .event_files.presence import improbable_problem, improbable_row
from .event_files.reading import AS_IT_COMES, Reading
from .event_files.rows import Rows
from .event_files.source import AnnotationFile
from .event_files.unread_columns import Groupings

_NOT_ANNOTATIONS = re.compile(
    r"(^|/)(readme|licen[cs]e|notes?|changelog)(\.\w+)?$|\.(md|log|png|pdf|py|bak|parquet)$|~$"
    r"|(^|/)BirdNET_(analysis_params\.csv|SelectionTable\.list\.txt)$",
    re.IGNORECASE,
)
_BIRDNET_SUFFIX = r"\.BirdNET(?:\.selection\.table|\.results(?:\.kaleidoscope|\.r)?)?"
_BIRDNET_SUMMARY = re.compile(
    r"(^|/)BirdNET_(SelectionTable|CombinedTable|Kaleidoscope|RTable)\.\w+$"
)
"""The tables of all recordings, which lie beside those of each."""
_TOOLS_SUFFIX = re.compile(
    rf"({_BIRDNET_SUFFIX}|(\.Table\.\d+)?\.selections)?\.[^\W\d_]\w*$", re.IGNORECASE
)
_ANNOTATION_TYPE = re.compile(r"\.(txt|[ct]sv|ann|lab|jams|textgrid|svl|rttm)$", re.IGNORECASE)
_BIRDNET_FILE = re.compile(rf"{_BIRDNET_SUFFIX}\.\w+$", re.IGNORECASE)


@dataclass(frozen=True)
class Annotations:
    events: EventTable
    one_table: bool
    """Whether the rows name their clips, so that a clip with no events may have no row."""


def read_annotations(
    path: PathLike,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    label: str | None = None,
    min_confidence: float | None = None,
) -> Annotations:
    """Read one clip's file, a folder of those, or one table with a column of file names.

    Args:
        path: The file or the folder.
        format: The name of the files' format. By default it is recognised.
        columns: The name, or the number from 1, of the column for a role such as `label`.
        label: The class of the events that have none.
        min_confidence: Rows with a lower confidence are dropped.

    Example:
        read_annotations("pond.txt", columns={"label": "Call type"}).events.by_file()
    """
    return read_as(path, AS_IT_COMES.with_options(format, columns, label, min_confidence))


def read_as(path: PathLike, reading: Reading) -> Annotations:
    if Path(path).is_dir():
        return Annotations(read_annotation_files(annotation_files(path), reading), one_table=False)
    events = EventTableBuilder()
    groupings = _read(path, reading, events, annotated_clip(Path(path).name), may_name_clips=True)
    return Annotations(replace(events.table(), groupings=groupings or {}), groupings is None)


def read_events(path: PathLike) -> list[Event]:
    """Read the events of one clip.

    Args:
        path: An annotation file in any known format.

    Returns:
        Rows of (onset, offset, label).
    """
    return read_annotation_files({"": path}).by_file()[""]


def read_annotation_files(
    paths: Mapping[str, PathLike], reading: Reading = AS_IT_COMES
) -> EventTable:
    """Read a file for each clip into one table."""
    events = EventTableBuilder()
    events.add_files(list(paths))
    for clip, path in paths.items():
        _read(path, reading, events, clip, may_name_clips=False)
    return events.table()


def annotation_files(folder: PathLike) -> dict[str, str]:
    """A folder's annotation files by the name of their clip. A scene set's folder works too."""
    if (Path(folder) / "annotation").is_dir():
        folder = Path(folder) / "annotation"
    files = [(name, path) for name, path in visible_files(folder) if _may_annotate(name)]
    found: dict[str, str] = {}
    for name, path in [file for file in files if not _BIRDNET_SUMMARY.search(file[0])] or files:
        clip = annotated_clip(name)
        found[clip] = _the_better(found[clip], path, clip) if clip in found else path
    if not found:
        raise SedbenchError(f"{folder} holds no annotation files.")
    return found


def annotations_beside(audio: Mapping[str, str]) -> dict[str, str]:
    """For each audio file that has one, the annotation file of the same name in its folder."""
    names = {clip_name(path): name for name, path in audio.items()}
    found: dict[str, str] = {}
    for folder in dict.fromkeys(Path(path).parent for path in audio.values()):
        for path in sorted(map(str, folder.iterdir())):
            if _ANNOTATION_TYPE.search(path) and (name := names.get(annotated_clip(path))):
                found[name] = _the_better(found[name], path, name) if name in found else path
    return found


def annotated_clip(file_name: str) -> str:
    return clip_name(_TOOLS_SUFFIX.sub("", file_name))


def format_events(events: Iterable[Event], prefix: str = "") -> str:
    """Lines of onset, offset and label between tabs, with times exact to the sample."""
    return "".join(
        f"{prefix}{round(onset, 9)}\t{round(offset, 9)}\t{quoted(label)}\n"
        for onset, offset, label in events
    )


def quoted(label: str) -> str:
    return '"' + label.replace('"', '""') + '"' if re.search('["\t\r\n]', label) else label


def _may_annotate(name: str) -> bool:
    return not (is_audio_name(name) or _NOT_ANNOTATIONS.search(name))


def _the_better(first: str, second: str, clip: str) -> str:
    """Scaper and BirdNET write the same events in several forms."""
    if first.endswith(".jams") != second.endswith(".jams"):
        return second if first.endswith(".jams") else first
    if _BIRDNET_FILE.search(first) and _BIRDNET_FILE.search(second):
        return first
    raise SedbenchError(f"{first} and {second} both annotate '{clip}'. Keep one.")


def _read(
    path: PathLike, reading: Reading, events: EventTableBuilder, clip: str, may_name_clips: bool
) -> Groupings | None:
    """Add a file's events as those of `clip`. Gives None if its rows name their own clips."""
    file = AnnotationFile(path, reading)
    groupings: Groupings | None = {}
    named: set[str] = set()
    for rows in _rows_of(file):
        rows = _checked(rows, reading)
        groupings = rows.groupings if rows.clip is None else None
        if may_name_clips and rows.clip is not None:
            events.add_files(rows.named_clips)
        else:
            named.update(rows.named_clips)
            rows.clip = [clip] * len(rows.label)
        if len(named) > 1:
            raise SedbenchError(
                f"{path} has the events of several clips, where one clip's are expected. "
                "Give such a table by its own path."
            )
        target = events.unknown if rows.are_unknown else events
        target.add_events(rows.clip, rows.label, rows.onset, rows.offset)
        if reading.keeps_bands:
            target.add_bands(rows.bands_or_nan())
    if groupings is not None:
        events.add_files([clip])
    return groupings


def _rows_of(file: AnnotationFile) -> Iterable[Rows]:
    if not file.reading.format and (rows := rows_if_plain(file)):
        return [rows]
    from .event_files.catalogue import format_of  # a short `score` should not load every reader

    return format_of(file).read(file)


def _checked(rows: Rows, reading: Reading) -> Rows:
    rows.check_times()
    if "" in rows.label:
        if not reading.label:
            advice = f"To give such events a class, add {reading.option('label', 'CLASS')}."
            raise rows.error(rows.label.index(""), f"the event has no label. {advice}")
        rows.label = [label or reading.label for label in rows.label]
    if rows.confidence is None:
        return rows
    if reading.min_confidence is not None:
        return rows.where(~(rows.confidence < reading.min_confidence))
    if reading.is_reference and (row := improbable_row(rows.confidence)) is not None:
        raise rows.error(row, improbable_problem(rows.confidence[row], reading))
    return rows
