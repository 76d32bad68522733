"""Onset, offset and label between tabs: the DCASE challenge's form, which is ours, and Audacity's.

They differ in one point. We quote a label as CSV does, and to Audacity a quote is plain text.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from ...files import read_text
from ...labels import UNLABELLED
from ..cells import cell_text
from .columns import EventColumns, table_rows
from .rows import Rows
from .source import AnnotationFile

_QUOTED = r'"[^"\t\r\n]*(?:""|[\t\r\n])(?:[^"]|"")*"'  # only where it is needed
_DCASE = re.compile(rf'(?:\d+\.\d+\t\d+\.\d+\t(?:{_QUOTED}|[^"\t\r\n][^\t\r\n]*)\r?\n)+')
_AUDACITY_LINE = re.compile(r"\d+[.,]\d{6}\t\d+[.,]\d{6}\t[^\t]*|\\\t.*")
_AUDACITY_BAND = re.compile(r"\\\t(-?\d+(?:\.\d+)?)\t(-?\d+(?:\.\d+)?)")
_COLUMNS = EventColumns(onset=0, end=1, label=2)
_label_text = lru_cache(maxsize=4096)(cell_text)


def is_dcase(file: AnnotationFile) -> bool:
    return not file.reading.columns and _DCASE.fullmatch(file.top) is not None


def read_dcase(file: AnnotationFile) -> Iterable[Rows]:
    return table_rows(file.table("\t"), _COLUMNS, file.reading)


def rows_if_plain(file: AnnotationFile) -> Rows | None:
    """A quick way for small files of this form with no quotes, which come many at a time."""
    if not (file.is_small and '"' not in file.top and is_dcase(file)):
        return None
    cells = file.top.replace("\n", "\t").split("\t")[:-1]
    onset, offset = (np.fromiter(map(float, cells[column::3]), float) for column in (0, 1))
    label, lines = list(map(_label_text, cells[2::3])), range(1, len(onset) + 1)
    return Rows(path=file.path, lines=lines, onset=onset, offset=offset, label=label)


def is_audacity(file: AnnotationFile) -> bool:
    """Audacity writes six decimals, and a line that starts with a backslash for frequencies."""
    lines = file.top_lines
    if not lines or file.reading.columns:
        return False
    return all(map(_AUDACITY_LINE.fullmatch, lines)) or (
        "\n\\\t" in file.top
        and all(line.count("\t") == 2 and line[0] in "0123456789\\" for line in lines)
    )


def read_audacity(file: AnnotationFile) -> Iterator[Rows]:
    bands = _bands_by_line(file) if file.reading.keeps_bands else {}
    for rows in table_rows(file.table("\t", has_quotes=False), _COLUMNS, file.reading):
        if bands:
            rows.bands = np.array([bands.get(line, (np.nan, np.nan)) for line in rows.lines])
        if not any(rows.label):
            rows.label = [file.reading.label or UNLABELLED] * len(rows.label)
        yield rows


def _bands_by_line(file: AnnotationFile) -> dict[int, tuple[float, float]]:
    """A label's frequencies stand on the line below it."""
    lines = read_text(file.path).replace(",", ".").splitlines()
    found = ((above, _AUDACITY_BAND.match(line)) for above, line in enumerate(lines))
    return {above: (float(band[1]), float(band[2])) for above, band in found if band}
