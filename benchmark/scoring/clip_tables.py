"""Tables with a row for each clip: its duration, or the conditions that it was made under."""

from collections.abc import Sequence

import numpy as np

from ...common.coding import Column, factorise
from ...common.errors import SedbenchError, listing
from ...common.files import PathLike, clip_name, is_audio_name
from ...common.formats.cells import column_key, is_number
from ...common.formats.column_names import Header
from ...common.formats.tables import TextTable
from ...common.limits import ANNOTATED_SECONDS
from ...common.units import Seconds
from ..metrics.pairing import find_clips


def read_scene_table(
    path: PathLike, clips: Sequence[str], taken: Sequence[str] = ()
) -> dict[str, Column]:
    """The other columns of a table that has a row for each of these clips, in their order."""
    table = TextTable(path, numbers_per_row=0)
    header = _take_header(table)
    keys = [column_key(name) for name in header]
    clip_column = _clip_column(Header(header))
    if clip_column is None:
        raise SedbenchError(f"{path} needs a header with a column named scene or filename.")
    others = [i for i, key in enumerate(keys) if key and i != clip_column]
    for column in others:
        if keys[column] in ("system", "scene", *taken) or keys.count(keys[column]) > 1:
            raise SedbenchError(f"{path}: the column name '{header[column]}' is taken. Rename it.")
    (files, *columns), lines = table.coded([clip_column, *others])
    listed, clip = factorise(list(map(clip_name, files.values)))
    clip = clip[files.codes]
    first = np.unique(clip, return_index=True)[1]
    for values, codes in columns:
        text = factorise(values)[1][codes]
        if (differs := text != text[first[clip]]).any():
            row = differs.argmax()
            problem = f"{listed[clip[row]]} is listed twice, in different ways."
            raise SedbenchError(f"{path}, line {lines[row]}: {problem}")
    found = find_clips(listed, clips)
    if missing := [clips[row] for row in np.flatnonzero(found < 0).tolist()]:
        raise SedbenchError(f"{path} has no row for the clips {listing(missing)}.")
    rows = first[found]
    return {header[i]: Column(values, codes[rows]) for i, (values, codes) in zip(others, columns)}


def read_durations(path: PathLike) -> dict[str, Seconds]:
    """A table of file names and seconds, with or without a header."""
    table = TextTable(path, numbers_per_row=1)
    header = Header(_take_header(table))
    columns = _clip_column(header) or 0, header.find("duration") if header.names else 1
    if columns[1] is None or not table.rows:
        raise SedbenchError(f"{path} needs the columns filename and duration, and a row per clip.")
    durations: dict[str, Seconds] = {}
    for block in table.blocks():
        seconds = (
            block.numbers(columns[1], "duration") * header.seconds_per_unit(columns[1])
        ).tolist()
        for row, (file, duration) in enumerate(zip(block.texts(columns[0]), seconds)):
            if not 0 < duration <= ANNOTATED_SECONDS:
                raise block.error(row, f"a clip cannot last {duration:g} seconds.")
            if durations.setdefault(clip_name(file), duration) != duration:
                raise block.error(row, f"{file} is listed twice, with different durations.")
    return durations


def _take_header(table: TextTable) -> list[str]:
    """The first row, above any data, that names a column of clips. Without one, nothing."""
    for row, cells in enumerate(table.rows):
        if any(is_number(cell) or is_audio_name(cell) for cell in cells):
            break
        if Header(cells).has("file"):
            return table.take_header(row)
    return []


def _clip_column(header: Header) -> int | None:
    """Here `recording` groups clips, unless no other column names them."""
    column = header.find("file", but=[header.named("recording"), header.named("recording_id")])
    return header.find("file") if column is None else column
