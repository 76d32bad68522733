"""Frame-score tables in sed_scores_eval's format: onset, offset and a column for each class.

A table that also has a column of file names holds the scores of many clips.
"""

from typing import NamedTuple

import numpy as np

from ...common.coding import Coding
from ...common.errors import SedbenchError
from ...common.files import PathLike, clip_name
from ...common.formats.cells import column_key, count_numbers
from ...common.formats.column_names import Header
from ...common.formats.tables import TextTable
from ..metrics.frames import BadFrameError, Frames, checked_frames, frame_edges

FRAMES = "frames"
"""The name of this format."""
_TIMES = ("onset", "offset")
_NOT_CLASSES = (*_TIMES, "", "index", "unnamed_0")
_TOP_LINES = 10


class _Layout(NamedTuple):
    names: list[str]
    times: list[int]
    classes: list[int]
    file: int | None


def is_frame_file(path: PathLike) -> bool:
    """Whether it has a header with times and no label, over a row of nothing but numbers."""
    try:
        table = TextTable(path, numbers_per_row=2)
        names, _, classes, _ = _take_header(table)
    except SedbenchError:
        return False
    header = Header([names[column] for column in classes])
    numbers = all(count_numbers(row) >= len(classes) + 2 for row in table.rows[:1])
    is_one_confidence = len(classes) == 1 and header.has("confidence")
    is_labelled = header.has("label") or (header.has("free_label") and len(classes) < 3)
    return bool(classes) and numbers and not (is_labelled or is_one_confidence)


def read_frame_files(paths: list[str]) -> list[Frames]:
    """Read the frame scores of clips that have a table each."""
    clips = []
    for path in paths:
        first, *others = read_frame_table(path).values()
        if others:
            raise SedbenchError(f"{path} has the scores of several clips. Give it by its own path.")
        clips.append(first)
    return clips


def read_frame_table(path: PathLike) -> dict[str, Frames]:
    """Each clip's scores. In a table that names no clip, its name is empty."""
    table = TextTable(path, numbers_per_row=2)
    names, times, classes, file = _take_header(table)
    parts, lines, clips = [], [], Coding()
    for block in table.blocks():
        for row, cells in enumerate(block.rows):
            if any(cells[len(names) :]):
                raise block.error(row, f"the row has more cells than the header's {len(names)}.")
        parts.append([block.numbers(column, names[column]) for column in times + classes])
        lines += block.lines
        if file is not None:
            clips.extend(block.texts(file))
    columns, labels = np.concatenate(parts, axis=1), [names[column] for column in classes]

    def frames(rows: slice | np.ndarray) -> Frames:
        own = columns[:, rows]
        try:
            return checked_frames(own[2:].T, frame_edges(own[0], own[1]), labels)
        except BadFrameError as error:
            line = np.array(lines)[rows][error.frame]
            raise SedbenchError(f"{path}, line {line}: {error.problem}") from None
        except ValueError as error:
            raise SedbenchError(f"{path}: {error}") from None

    if not clips.names:
        return {"": frames(slice(None))}
    order = np.lexsort((columns[0], clips.codes))
    groups = np.split(order, np.cumsum(np.bincount(clips.codes))[:-1])
    return {clip_name(name): frames(rows) for name, rows in zip(clips.names, groups)}


def _take_header(table: TextTable) -> _Layout:
    for row, cells in enumerate(table.rows[:_TOP_LINES]):
        if all(list(map(column_key, cells)).count(time) == 1 for time in _TIMES):
            names = table.take_header(row)
            keys, file = list(map(column_key, names)), Header(names).find("file")
            classes = [i for i, key in enumerate(keys) if key not in _NOT_CLASSES and i != file]
            return _Layout(names, [keys.index(time) for time in _TIMES], classes, file)
    raise SedbenchError(f"{table.path}: frame scores need a header of onset, offset and classes.")
