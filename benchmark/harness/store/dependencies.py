"""The files that a result depends on, and whether any of them has changed."""

import os
import site
import stat
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from ....common.files import SOURCE_FOLDER, digest, file_digest

Dependencies: TypeAlias = dict[str, tuple[str, str]]
"""The hash and the stamp of each file or folder, by its portable name."""

ABSENT = "absent"
_OWN, _IMPORTABLE = "sedbench:", "python:"
_OWN_FOLDERS = tuple(
    f"{SOURCE_FOLDER / name}{os.sep}" for name in ("common", "simulator", "benchmark")
)
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_LIBRARIES = tuple(
    f"{path}{os.sep}" for path in (site.getusersitepackages(), *site.getsitepackages())
)


def is_own_code(path: str) -> bool:
    return path.startswith(_OWN_FOLDERS)


def is_installed(path: str) -> bool:
    return path.startswith(_LIBRARIES)


def is_standard_library(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) and not is_installed(path)


def stamp_of(path: str) -> str:
    """Changes whenever the content may have, and costs no reading."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except (OSError, ValueError):
        return ABSENT
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return ABSENT
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@lru_cache(maxsize=50_000)
def hash_of(path: str, stamp: str) -> str:
    """The hash of a file's content, or of the names in a folder."""
    if stamp == ABSENT or not os.access(path, os.R_OK):
        return ABSENT
    if Path(path).is_dir():
        names = (entry.name for entry in Path(path).iterdir())
        return digest(sorted(name for name in names if not name.startswith((".", "__pycache__"))))
    return file_digest(path)


class Places:
    """Names files by where a detector finds them, so that a project or an installation can move."""

    def __init__(self, folder: Path, code_folder: Path) -> None:
        self._folder = f"{folder}{os.sep}"
        entries = (*sys.path, code_folder)
        self._search_path = [f"{Path(entry).absolute()}{os.sep}" for entry in entries]

    def name_of(self, path: str) -> str:
        if is_own_code(path):
            return _OWN + Path(path).relative_to(SOURCE_FOLDER).as_posix()
        if is_installed(path) or path.endswith(".py"):
            entry = max((e for e in self._search_path if path.startswith(e)), key=len, default=None)
            if entry and self.path_of(name := _IMPORTABLE + path.removeprefix(entry)) == path:
                return name
        return path.removeprefix(self._folder)

    def path_of(self, name: str) -> str:
        if name.startswith(_OWN):
            return str(SOURCE_FOLDER / name.removeprefix(_OWN))
        if not name.startswith(_IMPORTABLE):
            return str(Path(self._folder, name))
        paths = (entry + name.removeprefix(_IMPORTABLE) for entry in self._search_path)
        return next(filter(os.path.exists, paths), "")

    def changed(self, dependencies: Mapping[str, tuple[str, str]]) -> Iterator[str]:
        """The names of those that are no longer as they were."""
        for name, (old_hash, old_stamp) in dependencies.items():
            path = self.path_of(name)
            if (stamp := stamp_of(path)) != old_stamp and hash_of(path, stamp) != old_hash:
                yield name


def in_words(name: str) -> str:
    if name.startswith(_OWN):
        return "sedbench's own code"
    return name.removeprefix(_IMPORTABLE)
