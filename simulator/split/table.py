"""split.csv: a split as a table, which a folder remembers and a recipe can pin."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Self

from ...common.errors import SedbenchError, listing, suggestion
from ...common.files import PathLike, clip_name
from ...common.formats.cells import column_key
from ...common.formats.csv_files import write_csv
from ...common.formats.tables import TextTable
from ...common.runtime.progress import log
from .items import Item

_HEADER = ("role", "file", "class", "recording", "side", "decided_by", "in_use", "sha256")
_OTHER_SPELLINGS = {"train": "training", "dev": "training", "testing": "test"}


@dataclass(frozen=True)
class Row:
    role: str
    file: str
    label: str
    recording: str
    side: str
    decided_by: str = ""
    """The seed and the share that gave it this side, or else the recipe."""
    in_use: str = "yes"
    sha256: str = ""

    @classmethod
    def of(cls, item: Item, side: str, decided_by: str) -> Self:
        label = "".join(item.classes) if item.role in ("sound", "distractor") else ""
        return cls(
            item.role, item.name, label, item.recording, side, decided_by, sha256=item.sha256
        )


class SplitTable:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows = list(rows)

    @classmethod
    def read(cls, path: PathLike, sides: Sequence[str] | None = None) -> Self:
        """A table that needs only the columns file and side. With `sides`, others are refused."""
        table = TextTable(path, numbers_per_row=0).whole()
        for top, cells in enumerate(table.rows):
            if {"file", "side"} <= set(keys := list(map(column_key, cells))):
                table.take_header(top)
                break
        else:
            raise SedbenchError(f"{path} needs a header with the columns file and side.")
        columns = (
            table.texts(keys.index(n)) if n in keys else [""] * len(table.rows) for n in _HEADER
        )
        rows = []
        for number, row in enumerate(map(Row, *columns)):
            side = _OTHER_SPELLINGS.get(row.side.lower(), row.side.lower())
            if sides and side not in sides:
                raise table.error(
                    number, f"there is no side '{row.side}'.{suggestion(side, sides)}"
                )
            rows.append(replace(row, role=row.role.lower(), file=clip_name(row.file), side=side))
        return cls(rows)

    def write(self, path: Path) -> None:
        write_csv(path, _HEADER, map(astuple, self.rows))

    def decided_by(self, reason: str) -> "SplitTable":
        return SplitTable(row for row in self.rows if row.decided_by == reason)

    def sides_of(self, items: Sequence[Item]) -> dict[int, str]:
        """The side of each item that the table knows, by its content, its name or its recording."""
        sides: dict[tuple[str, str, str], set[str]] = {}
        for row in self.rows:
            for clue in (
                ("sha256", row.sha256),
                ("file", row.file.casefold()),
                ("of", row.recording),
            ):
                sides.setdefault((row.role, *clue), set()).add(row.side)
        clues = list(map(_clues, items))
        bearers = Counter(
            (item.role, *clue) for item, own in zip(items, clues) for clue in set(own)
        )
        found = {}
        for index, (item, own) in enumerate(zip(items, clues)):
            for kind, text in own:
                known = sides.get((item.role, kind, text)) or sides.get(("", kind, text)) or set()
                is_shared_name = kind == "file" and bearers[item.role, kind, text] > 1
                if text and len(known) == 1 and not is_shared_name:
                    (found[index],) = known
                    break
        return found

    def with_absent_files_of(self, earlier: "SplitTable") -> "SplitTable":
        """Add the rows of files that have gone, so that they would come back to the same side."""
        present = {(row.role, clue) for row in self.rows for clue in (row.sha256, row.file)}
        absent = (
            replace(row, in_use="no")
            for row in earlier.rows
            if present.isdisjoint([(row.role, row.sha256), (row.role, row.file)])
        )
        return SplitTable([*self.rows, *absent])


def read_pinned(path: Path, items: Sequence[Item], sides: Sequence[str]) -> dict[int, str]:
    """The sides that a recipe's `split_file` gives."""
    table = SplitTable.read(path, sides)
    pinned = table.sides_of(items)
    if not pinned:
        raise SedbenchError(f"{path} lists none of the files in use, such as '{items[0].name}'.")
    known = {text for item in items for _, text in _clues(item)}
    strays = [
        row.file
        for row in table.rows
        if known.isdisjoint([row.sha256 or None, row.file.casefold()])
    ]
    if strays:
        log.warning("%s lists files that are not in use: %s.", path, listing(strays))
    return pinned


def _clues(item: Item) -> list[tuple[str, str]]:
    name = item.name.casefold()
    stem = name.rpartition("/")[2]
    return [("sha256", item.sha256), ("file", name), ("file", stem), ("of", item.recording)]
