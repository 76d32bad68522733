"""Any other table: its columns are found by their names, or else by what they hold."""

from collections.abc import Iterator
from functools import partial

from ...errors import SedbenchError
from ...files import is_audio_name
from ..cells import column_key, is_number
from ..column_names import Header
from ..tables import TextTable
from .columns import EventColumns, how_to_name, named_columns, table_rows
from .headerless import columns_by_cells, columns_by_number, first_time, is_above_a_header
from .reading import Reading
from .rows import Rows
from .source import AnnotationFile


def read(file: AnnotationFile) -> Iterator[Rows]:
    table = file.table()
    if table.rows:
        yield from table_rows(table, _find_columns(table, file.reading), file.reading)


def _find_columns(table: TextTable, reading: Reading) -> EventColumns:
    """This leaves in the table only its data rows, with each label in one cell."""
    if reading.columns.get("onset", "").isdecimal():
        return columns_by_number(table, reading)
    is_header = partial(_is_header, reading=reading)
    for row, cells in enumerate(table.rows):
        if first_time(cells) is None:
            if is_header(cells):
                return _by_header(table, row, reading)
        elif not is_above_a_header(table, row, is_header):
            return columns_by_cells(table, row, reading)
    if len(table.rows) < len(table.whole().rows):
        return _find_columns(table, reading)
    if is_audio_name(table.rows[-1][0].strip()) and not any(table.rows[-1][1:]):
        return EventColumns(file=0, onset=1, end=2, label=3)  # nothing but empty clips
    if table.separator == "\t" and not all(map(all, table.rows)):  # lined up with several tabs
        table.rows = [list(filter(None, cells)) for cells in table.rows]
        return _find_columns(table, reading)
    raise table.error(0, f"found no onset and offset here or below. {how_to_name(reading)}")


def _is_header(cells: list[str], reading: Reading) -> bool:
    if onset := reading.columns.get("onset"):
        return column_key(onset) in map(column_key, cells)
    header = Header(cells)
    is_end_chosen = "offset" in reading.columns or "duration" in reading.columns
    return header.has("onset") and (header.has("offset", "duration") or is_end_chosen)


def _by_header(table: TextTable, row: int, reading: Reading) -> EventColumns:
    line = table.lines[row]
    names = table.take_header(row)
    if names[0] == "#" and table.separator == " ":
        names = names[1:]
    try:
        columns = named_columns(Header(names, reading.columns), reading)
        if columns.label is None and not reading.label and "label" not in reading.columns:
            raise SedbenchError(
                f"found no label among the columns {', '.join(names)}. Give "
                f"{reading.column_option('label')}, or {reading.option('label', 'CLASS')} if all "
                "are of one class."
            )
    except SedbenchError as error:
        raise SedbenchError(f"{table.path}, line {line}: {error}") from None
    if columns.file is None and "file" not in reading.columns:
        _refuse_unnamed_files(table, columns, reading)
    table.mend(partial(_join_split_labels, width=len(names), label=columns.label))
    return columns


def _refuse_unnamed_files(table: TextTable, columns: EventColumns, reading: Reading) -> None:
    for column, name in columns.unread.items():
        if any(map(is_audio_name, table.texts(column)[:1])):
            raise table.error(
                0,
                f"the column '{name}' holds file names. If they are the clips, give "
                f"{reading.column_option('file', name)}, and else "
                f"{reading.column_option('file', 'none')}.",
            )


def _join_split_labels(table: TextTable, width: int, label: int | None) -> None:
    """Put together the labels that hold the separator and were saved without quotes."""
    for row, cells in enumerate(table.rows):
        if len(cells) <= width or not any(cells[width:]):
            continue
        words = [] if label is None else cells[label : label + len(cells) - width + 1]
        is_prose = table.separator == " " or (
            table.separator == "," and not any(map(is_number, words))
        )
        if label is None or not is_prose:
            raise table.error(row, f"the row has {len(cells)} cells, and the table has {width}.")
        cells[label : label + len(words)] = [(" " if table.separator == " " else ", ").join(words)]
