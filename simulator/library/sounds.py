"""Folders of isolated sounds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from ...common.errors import SedbenchError, suggestion
from ...common.formats.libraries.listing import Exclusions, ListedFile, list_library
from ...common.labels import respelling
from ...common.runtime.executor import Executor
from ..scene import Sound
from ..split.items import Item, Role, recording_in_name
from .scanning import scan_files, scan_sound

Library: TypeAlias = dict[str, list[Sound]]
"""Sounds by class."""
Listed = TypeVar("Listed", bound=Any)
"""A file or a cut, before its audio is read."""


class LibraryFile(NamedTuple):
    name: str
    sound: Sound
    recording: str
    """The source recording that it was cut from, where that is known."""
    side: str = ""
    """Where its folder comes divided into training and test."""

    def item(self, role: Role) -> Item:
        path, sha256 = self.sound.source
        return Item(
            role=role,
            name=self.name,
            sha256=sha256,
            recording=self.recording,
            classes=(self.sound.label,),
            path=path,
        )


def list_sounds(folders: Sequence[Path], left_out: Exclusions | None = None) -> list[ListedFile]:
    files = (file for folder in folders for file in list_library(folder, "sounds", left_out))
    return list({file.path: file for file in files}.values())


def read_sounds(
    files: Sequence[ListedFile], sample_rate: int, executor: Executor, what: str = "sounds"
) -> list[LibraryFile]:
    scan = partial(scan_sound, sample_rate=sample_rate)
    paths = [file.path for file in files]
    sounds = scan_files(what, paths, scan, paths, executor)
    return [
        LibraryFile(file.name, sound._replace(label=file.label), recording_of(file), file.side)
        for file, sound in zip(files, sounds)
    ]


def recording_of(file: ListedFile) -> str:
    return file.recording or recording_in_name(file.name)


def relabel(
    files: Sequence[Listed],
    rename: Mapping[str, str],
    classes: Sequence[str] | None,
    key: str = "classes",
) -> list[Listed]:
    """Rename classes, give each one spelling whatever its letter case, and keep those wanted."""
    respelt = respelling(rename, classes or ())
    files = [file._replace(label=respelt(file.label)) for file in files]
    if unlabelled := next((file for file in files if not file.label), None):
        raise SedbenchError(
            f"{unlabelled.path} has no class. Put it in a folder named after its class, name it "
            "<class><number>, or list it in a meta.txt."
        )
    known = {file.label for file in files}
    for label in classes or ():
        if label not in known:
            raise SedbenchError(f"{key}: no sound is a '{label}'.{suggestion(label, known)}")
    return [file for file in files if not classes or file.label in classes]


def by_class(entries: Iterable[LibraryFile]) -> Library:
    library: Library = defaultdict(list)
    for entry in entries:
        library[entry.sound.label].append(entry.sound)
    return dict(sorted(library.items()))
