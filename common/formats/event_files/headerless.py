"""Which column of a table with no header holds what."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

from ...files import is_audio_name
from ..cells import column_key, count_numbers, is_number
from ..column_names import Header
from ..tables import TextTable
from .columns import EventColumns, columns_of, how_to_name
from .reading import Reading

_PLACEHOLDER = re.compile(r"(v|x|column ?)\d+|", re.IGNORECASE)
_FRACTION = re.compile(r"-?\d+[.,]\d+(e-\d+)?")
_PROBABILITY = re.compile(r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?e-\d+")
_PRESENCE_WORDS = {"present", "not_present", "pos", "neg", "unk"}


def first_time(cells: list[str]) -> int | None:
    """The first of two neighbouring cells that are numbers."""
    for column, (first, second) in enumerate(pairwise(cells)):
        if is_number(first) and is_number(second):
            return column
    return None


def is_above_a_header(table: TextTable, row: int, is_header: Callable[[list[str]], bool]) -> bool:
    """A title such as `Take 2 2016`, or the 0, 1, 2 that heads pandas' columns, is no event."""
    cells, below = table.rows[row], table.rows[row + 1 : row + 5]
    if _is_numbering(cells):
        return row == 0 and any(count_numbers(other) < len(other) for other in below[:1])
    is_prose = table.separator == " " and not is_number(cells[0]) and not is_audio_name(cells[0])
    return is_prose and any(map(is_header, below))


def columns_by_number(table: TextTable, reading: Reading) -> EventColumns:
    """The columns as the user numbered them. Rows above the first onset are a title or header."""
    columns = columns_of(table, Header([], reading.columns), reading)
    starts = (is_number(cell) for cell in table.cells(columns.onset))
    first = next((row for row, is_data in enumerate(starts) if is_data), len(table.rows))
    is_clip = [is_audio_name(cell) for cell in table.texts(columns.file or 0)]
    table.keep([row for row in range(len(table.rows)) if row >= first or is_clip[row]])
    if (
        columns.label is None
        and not reading.label
        and "label" not in reading.columns
        and table.rows
    ):
        raise table.error(
            0, f"which column is the label? Give {reading.column_option('label', '3')}."
        )
    return columns


def columns_by_cells(table: TextTable, first: int, reading: Reading) -> EventColumns:
    """The times stand side by side. `first` is the first row that has them."""
    cells = table.rows[first]
    has_files = is_audio_name(cells[0].strip())
    if first:
        title = [row for row in range(first) if _is_title(table, row, len(cells), reading)]
        table.keep([row for row in range(len(table.rows)) if row not in title])
    if table.separator == " ":
        indexed = len(table.rows) > 1 and is_index(table.cells(0))
        table.mend(partial(_join_words, indexed=indexed))
        cells = next(cells for cells in table.rows if first_time(cells) is not None)
    onset = first_time(cells) or 0
    if onset == 0 and len(cells) > 3 and is_number(cells[2]) and is_index(table.cells(0)):
        onset = 1
    before = [i for i in range(onset) if cells[i].strip() and not is_number(cells[i])]
    after = [i for i in range(onset + 2, len(cells)) if cells[i].strip()]
    texts = [i for i in after if not is_number(cells[i])]
    if after and is_number(cells[after[0]]) and len(after) > 1 and texts:
        raise table.error(0, f"which numbers are the onset and the offset? {how_to_name(reading)}")
    file = next((i for i in before + texts if is_audio_name(cells[i].strip())), None)
    if file is None and before and texts:
        file = before[0]
    labels = [i for i in texts + before[::-1] if i != file] or [i for i in after if i != file]
    if file is not None and after and not texts and len(before) == 1:
        labels = after
    if not labels and not reading.label:
        raise table.error(0, f"the event has no label. Give {reading.option('label', 'CLASS')}.")
    label = labels[0] if labels else None
    rest = [column for column in after if column not in (label, file)]
    presence = next((i for i in rest if column_key(cells[i]) in _PRESENCE_WORDS), None)
    if table.separator == "," and not has_files and label is not None and presence is None:
        table.mend(partial(_refuse_loose_commas, label=label, reading=reading))
    columns = EventColumns(
        onset=onset,
        end=onset + 1,
        label=label,
        file=file,
        confidence=next((i for i in rest[-1:] if _PROBABILITY.fullmatch(cells[i].strip())), None),
        presence=presence,
        unread={column: str(column + 1) for column in labels[1:] if column != presence},
    )
    return _with_chosen(columns, table, reading) if reading.columns else columns


def _with_chosen(columns: EventColumns, table: TextTable, reading: Reading) -> EventColumns:
    times = {"onset": str(columns.onset + 1), "offset": str(columns.end + 1)}
    chosen = columns_of(table, Header([], times | dict(reading.columns)), reading)
    kept = {"label", "file", "confidence", "presence"} - reading.columns.keys()
    return replace(chosen, **{role: getattr(columns, role) for role in kept})


def _is_numbering(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 2 and filled == list(map(str, range(len(filled))))


def _is_title(table: TextTable, row: int, width: int, reading: Reading) -> bool:
    """Whether a row above the first event is prose, rather than a broken event or an empty clip."""
    cells = [cell.strip() for cell in table.rows[row]]
    filled = [cell for cell in cells if cell]
    if _is_numbering(cells) or all(map(_PLACEHOLDER.fullmatch, cells)):
        return True
    if is_audio_name(cells[0]):
        return False
    if table.separator == " ":
        return not any(map(_FRACTION.fullmatch, cells[:2]))
    if len(filled) >= min(width, 3) and not any(cell[0].isdigit() for cell in filled):
        problem = "cannot tell what the columns of this header are."
        raise table.error(row, f"{problem} {how_to_name(reading)}")
    return not count_numbers(cells)


def is_index(cells: list[str]) -> bool:
    start = int(cells[0] == "1")
    return cells == [str(start + i) for i in range(len(cells))]


def _join_words(table: TextTable, indexed: bool) -> None:
    """In a table split at spaces, join the words before the times, and those after them."""
    for cells in table.rows:
        if indexed and len(cells) > 3 and count_numbers(cells[:3]) == 3:
            del cells[0]
        onset = first_time(cells)
        if onset is None:
            continue
        if len(cells) > onset + 3 and _FRACTION.fullmatch(cells[onset + 2]):
            continue  # a third time, or a confidence: that is for the caller to refuse
        has_confidence = len(cells) > onset + 3 and _FRACTION.fullmatch(cells[-1])
        confidence = cells.pop() if has_confidence else ""
        before, after = " ".join(cells[:onset]), " ".join(cells[onset + 2 :])
        cells[:] = [cell for cell in (before, *cells[onset : onset + 2], after, confidence) if cell]


def _refuse_loose_commas(table: TextTable, label: int, reading: Reading) -> None:
    for row, cells in enumerate(table.rows):
        rest = [cell for cell in cells[label + 1 :] if cell]
        if is_number(cells[min(label, len(cells) - 1)]) and rest:
            problem = "are some of these commas decimal commas?"
            raise table.error(row, f"{problem} {how_to_name(reading)}")
        if any(not is_number(cell) and not is_audio_name(cell) for cell in rest):
            raise table.error(
                row, f"is '{rest[0]}' a part of the label? Quote the label, or add a header."
            )
