"""The audio files below a folder, with what its own table or else their paths say of them."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ...errors import SedbenchError, counted, listing
from ...files import clip_name, is_audio_name, tails, visible_files
from ...labels import name_key
from ...runtime.progress import log
from ..meta import MetaRow, read_meta
from . import fsd50k
from .folder_names import SPLIT_WORDS, Purpose, is_container, rows_from_names

TRAINING, TEST = "training", "test"

_OWN_TABLES = ("meta.txt", "meta.csv")
_DATA_SET_TABLES = ("meta/esc50.csv", "metadata/UrbanSound8K.csv", fsd50k.FOLDER)
_NOT_SOUND = re.compile(
    r"\.(txt|[ct]sv|md|rst|json|jams|ya?ml|toml|ini|cfg|xml|html?|pdf|docx?|xlsx?|png|jpe?g|gif|svg"
    r"|py|ipynb|m|r|sh|log|ann|lab|textgrid|svl|rttm|np[yz]|pkl|h5|mat|zip|z\d\d|gz|tar|md5|bak"
    r"|reapeaks|asd|pkf?|sfk|aup3?|db)$|(^|/)[^.]*$",
    re.IGNORECASE,
)


class ListedFile(NamedTuple):
    name: str
    """Its path within the folder, with no extension."""
    path: str
    label: str
    recording: str = ""
    side: str = ""
    """TRAINING or TEST, where the folder comes divided."""
    fold: str = ""


class Exclusions:
    """Names or patterns of files and folders to leave out. It notes which ones were of use."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._unused = dict.fromkeys(patterns)
        self._patterns = {p: name_key(p).replace("\\", "/").strip("/") for p in self._unused}

    def match(self, file: str) -> bool:
        if not self._patterns:
            return False
        parts = name_key(file).split("/")
        spans = ((first, end) for first in range(len(parts)) for end in range(first, len(parts)))
        names = {"/".join(parts[first : end + 1]) for first, end in spans}
        names |= set(map(clip_name, names))
        matching = [
            given
            for given, pattern in self._patterns.items()
            if pattern in names or any(fnmatchcase(name, pattern) for name in names)
        ]
        for given in matching:
            self._unused.pop(given, None)
        return bool(matching)

    def refuse_unused(self) -> None:
        """A misspelt name would leave its file in."""
        if self._unused:
            raise SedbenchError(f"leave_out: no file or folder is called {listing(self._unused)}.")


def list_library(
    path: Path, purpose: Purpose, left_out: Exclusions | None = None
) -> list[ListedFile]:
    """Every audio file of a folder, or the one file that `path` is."""
    everything = {path.name: str(path)} if path.is_file() else dict(visible_files(path))
    kept = {n: file for n, file in everything.items() if not (left_out and left_out.match(n))}
    audio = [(clip_name(n), file) for n, file in kept.items() if is_audio_name(n) or path.is_file()]
    if not audio:
        raise SedbenchError(f"{path} holds no audio files that can be read.")
    unknown = [n for n in kept if not (is_audio_name(n) or _NOT_SOUND.search(n) or path.is_file())]
    names = [name for name, _ in audio]
    rows = _rows(path, names, [name.rpartition(".")[0] for name in unknown], purpose)
    if purpose == "sounds":
        _check_unknown_types(path, unknown, rows, {rows[n].label for n in names if n in rows})
    sides = _sides({rows[name].split for name in names if name in rows})
    files = [
        ListedFile(name, file, row.label, row.recording, sides.get(row.split, ""), row.fold)
        for name, file in audio
        if (row := rows.get(name))
    ]
    if not files:
        raise SedbenchError(f"{path} holds no {purpose}.")
    return files


def table_of(folder: Path) -> Path | None:
    """A folder's own table, or that of the data set which it holds or is the audio of."""
    if not folder.is_dir():
        return None
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__"))]
    roots = [folder, *(entries if len(entries) == 1 and entries[0].is_dir() else ())]
    for root in roots:
        present = {entry.name.lower(): entry for entry in root.iterdir()}
        if own := [present[name] for name in _OWN_TABLES if name in present]:
            return own[0]
    inner = folder
    while is_container(inner.name) or inner.name.startswith("FSD50K."):
        roots.append(inner := inner.parent)
    tables = (root / name for root in roots for name in _DATA_SET_TABLES)
    return next((table for table in tables if table.exists()), None)


def is_own_table(table: Path) -> bool:
    """Whether it is a meta.txt or a meta.csv, and not the table of a known data set."""
    return table.name.lower() in _OWN_TABLES


def _rows(
    folder: Path, names: list[str], others: list[str], purpose: Purpose
) -> dict[str, MetaRow]:
    """What is known about the audio files, and about `others`, which may be audio too."""
    table = table_of(folder)
    given = _listed_in(table, names, others) if table else {}
    if table and table.name == fsd50k.FOLDER and purpose == "sounds":
        if several := sum(not given[name].label for name in names):
            log.info("%s: left out %s with several classes.", folder, counted(several, "clip"))
        return {name: row for name, row in given.items() if row.label}
    is_labelled = bool(given) and all(row.label for row in given.values())
    try:
        by_name = rows_from_names(names + others, "backgrounds" if is_labelled else purpose)
    except SedbenchError as error:
        raise SedbenchError(f"{folder}: {error}") from None
    merged = {
        name: MetaRow(*(told or seen for told, seen in zip(row, by_name.get(name, MetaRow("")))))
        for name, row in given.items()
    }
    return merged if is_labelled else by_name | merged


def _listed_in(table: Path, names: list[str], others: list[str]) -> dict[str, MetaRow]:
    read = fsd50k.read_ground_truth(table) if table.is_dir() else read_meta(table)
    rows = {name.casefold(): row for name, row in read.items()}
    found = {}
    for name in names + others:
        if row := next((rows[tail] for tail in tails(name.casefold()) if tail in rows), None):
            # Beside a table of our own kind, the folds are given in evaluation_setup.
            fold = "" if is_own_table(table) else row.fold
            found[name] = row._replace(split=SPLIT_WORDS.get(row.split.lower(), ""), fold=fold)
    if unlisted := [name for name in names if name not in found]:
        raise SedbenchError(f"{table} does not list {listing(unlisted)}.")
    return found


def _sides(splits: set[str]) -> dict[str, str]:
    """The last of the splits that a folder has is its test. A single one divides nothing."""
    present = [split for split in dict.fromkeys(SPLIT_WORDS.values()) if split in splits]
    if len(present) < 2:
        return {}
    return dict.fromkeys(present, TRAINING) | {present[-1]: TEST}


def _check_unknown_types(
    folder: Path, files: list[str], rows: Mapping[str, MetaRow], classes: set[str]
) -> None:
    labels = {file: row.label for file in files if (row := rows.get(file.rpartition(".")[0]))}
    known = set(map(name_key, classes))
    if lost := {
        label: file for file, label in labels.items() if label and name_key(label) not in known
    }:
        raise SedbenchError(
            f"{folder}: the class {listing(map(repr, lost))} has only files of a type that cannot "
            f"be read, such as {next(iter(lost.values()))}. Convert them to WAV or FLAC, or name "
            "them in leave_out."
        )
    if labels:
        log.warning("%s: passed over files of an unknown type: %s.", folder, listing(labels))
