"""BirdNET-Analyzer's results, in each of its forms. The class is the common name."""

import os
from collections.abc import Iterator

from . import plain, raven
from .columns import EventColumns, columns_of, table_rows
from .rows import Rows
from .source import AnnotationFile


def is_birdnet(file: AnnotationFile) -> bool:
    return _is_label_track(file) or file.mentions("Common name", "Confidence")


def read(file: AnnotationFile) -> Iterator[Rows]:
    if _is_label_track(file):
        parts = _read_label_track(file)
    elif file.mentions("INDIR", "IN FILE"):
        parts = _read_kaleidoscope(file)
    else:
        parts = raven.read(file) if raven.is_raven(file) else plain.read(file)
    for rows in parts:
        yield rows.where([label != "nocall" for label in rows.label])  # marks an empty recording


def _is_label_track(file: AnnotationFile) -> bool:
    return os.fspath(file.path).lower().endswith(".birdnet.results.txt")


def _read_label_track(file: AnnotationFile) -> Iterator[Rows]:
    columns = EventColumns(onset=0, end=1, label=2, confidence=3)
    for rows in table_rows(file.table("\t", has_quotes=False), columns, file.reading):
        rows.label = [names.split(", ", 1)[-1] for names in rows.label]  # after the scientific one
        yield rows


def _read_kaleidoscope(file: AnnotationFile) -> Iterator[Rows]:
    """Read Kaleidoscope's form, where OFFSET is the onset and a path takes three columns."""
    table = file.table()
    header = file.take_header(table, "IN FILE")
    columns = columns_of(table, header, file.reading, onset="OFFSET", file="IN FILE")
    folder, name = header.named("FOLDER"), columns.file
    if folder is not None and name is not None:

        def add_folders(_: object) -> None:
            for cells in table.rows:
                if len(cells) > max(folder, name) and cells[folder]:
                    cells[name] = f"{cells[folder]}/{cells[name]}"

        table.mend(add_folders)
    return table_rows(table, columns, file.reading)
