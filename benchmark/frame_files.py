"""Frame-score files in sed_scores_eval's format: onset, offset and a column for each class."""

import numpy as np

from ..common.columns import names_a_label
from ..common.errors import SedbenchError
from ..common.files import PathLike
from ..common.tables import TextTable, column_key, count_numbers, read_table
from .metrics.frames import BadFrameError, Frames, checked_frames


def is_frame_file(path: PathLike, text: str) -> bool:
    """Whether the text has a header with times and no label, over a row of nothing but numbers."""
    if "onset" not in text[:2000].lower():
        return False
    try:
        table = read_table(path, 2, "\n".join(text[:1_000_000].splitlines()[:10]))
        names, first = _take_header(table)
    except SedbenchError:
        return False
    return (
        len(names) > first + 2
        and not names_a_label(names)
        and all(count_numbers(row) >= len(names) for row in table.rows[:1])
    )


def read_frame_files(paths: list[str]) -> list[Frames]:
    return [_read_frames(path) for path in paths]


def _read_frames(path: PathLike) -> Frames:
    table = read_table(path, numbers_per_row=2)
    names, first = _take_header(table)
    for row, cells in enumerate(table.rows):
        if any(cells[len(names) :]):
            raise table.error(row, f"the row has more cells than the header's {len(names)}.")
    columns = np.array([table.numbers(i, names[i]) for i in range(first, len(names))])
    try:
        return checked_frames(columns[2:].T, columns[0], columns[1], names[first + 2 :])
    except BadFrameError as error:
        raise table.error(error.frame, error.problem) from None
    except ValueError as error:
        raise SedbenchError(f"{path}: {error}") from None


def _take_header(table: TextTable) -> tuple[list[str], int]:
    """The names of the columns, and the place of the onset, which follows any index."""
    for row, cells in enumerate(table.rows[:10]):
        keys = [column_key(cell) for cell in cells]
        first = int(keys[0] in ("", "index", "unnamed_0"))
        if keys[first : first + 2] == ["onset", "offset"]:
            names = table.take_header(row)
            while not names[-1]:
                names.pop()
            return names, first
    raise SedbenchError(f"{table.path}: frame scores need a header of onset, offset and classes.")
