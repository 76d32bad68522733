"""Classes, recordings and sides from the names of folders and files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from ...errors import SedbenchError, listing
from ..meta import MetaRow

Purpose: TypeAlias = Literal["sounds", "backgrounds"]

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development"], "dev"),
    **dict.fromkeys(["val", "valid", "validate", "validation"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluate", "evaluation"], "test"),
}
_CONTAINER = re.compile(r"audios?|sounds?|wavs?|flac|clips|data|soundbank|foreground|fold[ _-]?\d+")
_NUMBERING = re.compile(r"[\s_.-]*\(?\d+\)?$")
_CUT_AT_AN_END = re.compile(r"(_nOn|_nOff)+$")
"""DESED keeps the sounds that lack an onset or an offset in folders of their own."""

_Paths: TypeAlias = Sequence[tuple[str, list[str]]]
"""Each file's name, and what is left of its path."""


def is_container(folder: str) -> bool:
    """Whether a folder's name says where files are kept, and not what sounds in them."""
    return folder.lower() in SPLIT_WORDS or _CONTAINER.fullmatch(folder.lower()) is not None


def rows_from_names(names: Sequence[str], purpose: Purpose) -> dict[str, MetaRow]:
    """Each clip's class and side, from its path. A sound bank's other half is left out."""
    return dict(_level([(name, name.split("/")) for name in names], purpose, "", is_top=True))


def _level(
    paths: _Paths, purpose: Purpose, split: str, is_top: bool
) -> Iterator[tuple[str, MetaRow]]:
    folders: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    for name, (first, *rest) in paths:
        if rest:
            folders[first].append((name, rest))
        else:
            label = _NUMBERING.sub("", first)
            # Inside audio/ or fold1/, a name such as 56380_4 is a data set's number.
            is_a_number = not is_top and label[:1].isdigit()
            yield name, MetaRow("" if is_a_number else label, split=split)
    containers = _containers(folders, purpose)
    for folder in containers:
        yield from _level(folders[folder], purpose, SPLIT_WORDS.get(folder.lower(), split), False)
    if "soundbank" in containers or "foreground" in folders:
        return
    classes = [folder for folder in folders if folder not in containers]
    if classes and containers and purpose == "sounds":
        raise SedbenchError(
            f"is the folder '{min(containers, key=lambda name: name == 'train')}' a class, as "
            f"{listing(map(repr, classes))} beside it may be? Give the folder that holds only the "
            "classes, set leave_out, or list the classes in a meta.txt."
        )
    for folder in classes:
        for name, rest in folders[folder]:
            splits = [
                SPLIT_WORDS[part.lower()] for part in rest[:-1] if part.lower() in SPLIT_WORDS
            ]
            recording = next((part for part in rest[:-1] if not is_container(part)), "")
            yield name, MetaRow(_CUT_AT_AN_END.sub("", folder), recording, [split, *splits][-1])


def _containers(folders: dict[str, list[tuple[str, list[str]]]], purpose: Purpose) -> list[str]:
    """The folders of one level in which the classes lie further down."""
    if "soundbank" in folders:
        return ["soundbank"]
    if "foreground" in folders:  # a bank as Scaper and DESED have it
        return [
            name
            for name in ["foreground" if purpose == "sounds" else "background"]
            if name in folders
        ]
    if len(folders) == 1:
        [(name, paths)] = folders.items()
        if all(len(rest) > 2 and is_container(rest[0]) for _, rest in paths):
            return [name]  # what an archive unpacks into
    named = [name for name in folders if is_container(name)]
    is_the_vehicle = [name.lower() for name in named] == ["train"] and len(folders) > 1
    return [] if is_the_vehicle else named
