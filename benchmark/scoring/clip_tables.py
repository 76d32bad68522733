"""Tables with a row for each clip: its duration, or the conditions that it was made under."""

from collections.abc import Sequence
from typing import NamedTuple

from ...common.errors import SedbenchError, listing
from ...common.files import PathLike, clip_name, is_audio_name
from ...common.limits import ANNOTATED_SECONDS
from ...common.tables import TextTable, column_key, is_number, read_table
from ...common.units import Seconds
from ..metrics.pairing import find_clips

_CLIP_COLUMNS = ("filename", "file_name", "file", "audio_id", "clip", "scene", "path", "audio")
_DURATION_COLUMNS = ("duration", "duration_s", "length", "seconds")


class SceneTable(NamedTuple):
    columns: list[str]
    cells: dict[str, tuple[str, ...]]
    """By clip."""


def read_scene_table(path: PathLike, clips: Sequence[str], taken: Sequence[str] = ()) -> SceneTable:
    """The other columns of a table that has a row for each of these clips."""
    table = read_table(path, numbers_per_row=0)
    header = _take_header(table)
    keys = [column_key(name) for name in header]
    clip_column = _column(keys, _CLIP_COLUMNS)
    if clip_column is None:
        raise SedbenchError(f"{path} needs a header with a column named scene or filename.")
    others = [i for i, key in enumerate(keys) if key and i != clip_column]
    for column in others:
        if keys[column] in ("system", "scene", *taken) or keys.count(keys[column]) > 1:
            raise SedbenchError(f"{path}: the column name '{header[column]}' is taken. Rename it.")
    rows: dict[str, tuple[str, ...]] = {}
    for row, cells in enumerate(zip(*map(table.texts, [clip_column, *others]))):
        if rows.setdefault(clip_name(cells[0]), cells[1:]) != cells[1:]:
            raise table.error(row, f"{cells[0]} is listed twice, in different ways.")
    listed = list(rows)
    found = find_clips(listed, clips).tolist()
    if missing := [clip for clip, row in zip(clips, found) if row < 0]:
        raise SedbenchError(f"{path} has no row for the clips {listing(missing)}.")
    by_clip = {clip: rows[listed[row]] for clip, row in zip(clips, found)}
    return SceneTable([header[i] for i in others], by_clip)


def read_durations(path: PathLike) -> dict[str, Seconds]:
    """A table of file names and seconds, with or without a header."""
    table = read_table(path, numbers_per_row=1)
    keys = [column_key(name) for name in _take_header(table)]
    columns = _column(keys, _CLIP_COLUMNS) or 0, _column(keys, _DURATION_COLUMNS) if keys else 1
    if columns[1] is None or not table.rows:
        raise SedbenchError(f"{path} needs the columns filename and duration, and a row per clip.")
    durations: dict[str, Seconds] = {}
    seconds = table.numbers(columns[1], "duration").tolist()
    for row, (file, duration) in enumerate(zip(table.texts(columns[0]), seconds)):
        if not 0 < duration <= ANNOTATED_SECONDS:
            raise table.error(row, f"a clip cannot last {duration:g} seconds.")
        if durations.setdefault(clip_name(file), duration) != duration:
            raise table.error(row, f"{file} is listed twice, with different durations.")
    return durations


def _take_header(table: TextTable) -> list[str]:
    """The first row, above any data, that names a column of clips. Without one, nothing."""
    for row, cells in enumerate(table.rows):
        if any(is_number(cell) or is_audio_name(cell) for cell in cells):
            break
        if _column([column_key(cell) for cell in cells], _CLIP_COLUMNS) is not None:
            return table.take_header(row)
    return []


def _column(keys: list[str], names: Sequence[str]) -> int | None:
    return next((keys.index(name) for name in names if name in keys), None)
