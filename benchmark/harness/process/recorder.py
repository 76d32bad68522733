"""Finds out which files a detector depends on, by watching what its process imports and opens."""

import ast
import importlib.metadata
import os
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from ....common.files import code_digest, version, visible_files
from ..store.dependencies import (
    ABSENT,
    Dependencies,
    Places,
    hash_of,
    is_installed,
    is_own_code,
    is_standard_library,
    stamp_of,
)

# The harness itself loads these, and they decide the samples that a detector gets.
_AUDIO_LIBRARIES = ("numpy", "soundfile", "soxr")
_OF_THE_SYSTEM = ("/proc/", "/sys/", "/etc/")
_OF_PYTHON = (".pyc", ".dist-info", ".egg-info", "__pycache__")
_LONGEST_PATH = 1000


class Recorder:
    """A file is a dependency if the detector reads or names it, and does not write it."""

    _active: ClassVar["Recorder | None"] = None

    def __init__(self, places: Places, output: Path) -> None:
        """Files in `.sedbench/` of the `output` folder never count as dependencies."""
        _install_hook()
        self._places, self._output = places, output
        self._ignored = (f"{output / '.sedbench'}{os.sep}", *_OF_THE_SYSTEM)
        self._modules_before = set(sys.modules)
        # The stamp that each had when it was first met.
        self._read: dict[str, str] = {}
        self._named: dict[str, str] = {}
        self._written: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        Recorder._active = self
        try:
            yield
        finally:
            Recorder._active = None

    def watch_named(self, texts: Iterable[str]) -> None:
        """Watch each of these texts that is the path of a file, or of a folder with all in it."""
        for path in _existing(texts, [Path.cwd()]):
            if path.is_file():
                self._name(path)
            elif not (Path.cwd().is_relative_to(path) or self._output.is_relative_to(path)):
                files = [Path(file) for _, file in visible_files(path)]
                for each in {path, *files, *(file.parent for file in files)}:
                    self._name(each)

    def watch_paths_in_code(self) -> None:
        """Watch the files that the user's modules name. Compiled libraries open them unseen."""
        for source in [Path(path) for path in self._read if _is_users_module(path)]:
            with suppress(SyntaxError, OSError, ValueError):
                nodes = ast.walk(ast.parse(source.read_bytes()))
                constants = (node.value for node in nodes if isinstance(node, ast.Constant))
                texts = {constant for constant in constants if isinstance(constant, str)}
                paths = list(_existing(texts, [Path.cwd(), source.parent]))
                paths += _existing(texts, [path for path in paths if path.is_dir()])
                for path in filter(Path.is_file, paths):
                    self._name(path)

    def dependencies(self, known: Dependencies) -> tuple[Dependencies, set[str]]:
        """The dependencies that are not `known` as they are, and the names of the files written."""
        for path in (path for _, path in self._modules()):
            self._read.setdefault(path, stamp_of(path))
        for path in [Path(path) for path in self._read if path.endswith("config.json")]:
            for weights in path.parent.glob("*.safetensors"):  # transformers reads them in Rust
                self._name(weights)
        found, written = {}, set()
        for path, first_stamp in (self._named | self._read).items():
            if self._is_ignored(path):
                continue
            name, stamp = self._places.name_of(path), stamp_of(path)
            # Compiled code, such as torch.save, writes unseen. So a change while the detector was
            # at work is its own doing, unless the file is one that it has read or learnt from.
            is_input = (path in self._read or name in known) and stamp != ABSENT
            if path in self._written or (
                stamp != first_stamp and (not is_input or Path(path).is_dir())
            ):
                written.add(name)
            elif stamp != first_stamp:
                found[name] = "edited while it was in use", ""
            elif name not in known or known[name][1] != stamp:
                content = hash_of(path, stamp)
                if name not in known or known[name][0] != content:
                    found[name] = content, stamp
        return found, written

    def versions(self) -> dict[str, str]:
        versions = {"python": platform.python_version(), "sedbench": version()}
        versions["sedbench_code"] = code_digest()[:12]
        packages = {name.partition(".")[0] for name, path in self._modules() if is_installed(path)}
        for name in sorted(packages - {"sedbench"}):
            with suppress(importlib.metadata.PackageNotFoundError, ValueError):
                stated = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
                versions[name] = str(stated or version(name))
        return versions

    def forget_user_modules(self) -> None:
        """Unload the user's modules, so that a later detector in this process imports them anew."""
        for name, path in list(self._modules()):
            if not (is_installed(path) or is_own_code(path)):
                del sys.modules[name]

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0]
        if event == "os.rename":
            path = arguments[1]
        if not isinstance(path, str | bytes | os.PathLike) or os.fsdecode(path).startswith("<"):
            return
        path = os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (it also removes "..")
        if event == "os.rename" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self._written.add(path)
        elif path not in self._read and not (event in _LISTINGS and _is_python_searching(path)):
            self._read[path] = stamp_of(path)

    def _name(self, path: Path) -> None:
        self._named.setdefault(str(path), stamp_of(str(path)))

    def _modules(self) -> Iterator[tuple[str, str]]:
        """The name and the file of each module that bears on the results."""
        for name, module in list(sys.modules.items()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(path, str):
                continue
            is_new = name not in self._modules_before
            bears = is_new or is_own_code(path) or name.partition(".")[0] in _AUDIO_LIBRARIES
            if bears and os.path.isabs(path) and not self._is_ignored(path):  # noqa: PTH117
                yield name, path

    def _is_ignored(self, path: str) -> bool:
        return (
            path.startswith(self._ignored)
            or is_standard_library(path)
            or any(mark in path for mark in _OF_PYTHON)
        )


_LISTINGS = {"os.listdir", "os.scandir"}
_EVENTS = {"open", "exec", "os.rename", "sqlite3.connect", *_LISTINGS}


@cache
def _install_hook() -> None:
    """Install the audit hook, once for the process, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and (recorder := Recorder._active):
            recorder.note(event, arguments)

    sys.addaudithook(hook)


def _is_python_searching(folder: str) -> bool:
    """Whether a folder is listed only to find a module or a package's metadata."""
    caller = sys._getframe(3).f_code.co_filename
    return caller.startswith("<frozen importlib") or folder in sys.path


def _is_users_module(path: str) -> bool:
    is_library = is_installed(path) or is_own_code(path) or is_standard_library(path)
    return path.endswith(".py") and not is_library


def _existing(texts: Iterable[str], folders: list[Path]) -> Iterator[Path]:
    for text in texts:
        if text.strip("./\\ ") and len(text) < _LONGEST_PATH:
            # Any text may come here, and unlike Path's methods these raise for none.
            paths = {os.path.normpath(folder / os.path.expanduser(text)) for folder in folders}  # noqa: PTH111
            yield from map(Path, filter(os.path.exists, paths))
