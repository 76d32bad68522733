"""A report's files: the page, and each figure and table on its own."""

import base64
import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

import jinja2

from ...common.formats.csv_files import write_rows
from .document import Picture, Row, Section, Table
from .latex import latex_parts

_LARGEST_UNPACKED = 150_000
_TYPES = {
    ".csv": "text/csv",
    ".tex": "application/x-tex",
    ".txt": "text/plain",
    ".json": "application/json",
    ".pdf": "application/pdf",
    ".png": "image/png",
}


def _data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(["html.j2"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {
    "data_url": _data_url,
    "kind": lambda block: type(block).__name__,
    "unbroken": partial(re.sub, r"(?<=\d) %", "\N{NO-BREAK SPACE}%"),
}


def csv_file(rows: Sequence[Row], header: Sequence[str] = ()) -> bytes:
    text = io.StringIO()
    write_rows(text, [header or list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue().encode()


def page(files: Mapping[str, bytes], **content: object) -> bytes:
    """It holds the `files` that it offers, so that it still works when it is mailed alone."""

    def download(name: str) -> tuple[str, str]:
        """The name to save it under, and its address."""
        path, data = PurePosixPath(name), files[name]
        if path.suffix in (".pdf", ".png") or len(data) <= _LARGEST_UNPACKED:
            return path.name, _data_url(data, _TYPES[path.suffix])
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo(path.name), data, zipfile.ZIP_DEFLATED)
        return f"{path.name}.zip", _data_url(packed.getvalue(), "application/zip")

    template = _templates.get_template("report.html.j2")
    return template.render(content, download=download, names=files.keys()).encode()


def attachments(sections: Sequence[Section]) -> Iterator[tuple[str, bytes]]:
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Picture):
            yield f"figures/{block.name}.png", block.png
            yield f"figures/{block.name}.pdf", block.pdf
        elif isinstance(block, Table):
            yield f"tables/{block.name}.csv", csv_file(block.rows)
            latex = _templates.get_template("table.tex.j2").render(latex_parts(block))
            yield f"tables/{block.name}.tex", latex.encode()
