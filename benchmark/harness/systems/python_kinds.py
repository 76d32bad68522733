"""Systems that are the user's Python code."""

import importlib
import importlib.metadata
import importlib.util
import os
import pickle
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import cloudpickle

from ....common.errors import suggestion
from ....common.files import digest
from ...contract import is_detector
from ...detectors.catalogue import BUNDLED
from .fingerprints import Fingerprint
from .kind import Kind, MistakeError

_IMPORTER = """\
__file__ = {path!r}
with open(__file__, "rb") as _source:
    exec(compile(_source.read(), __file__, "exec"))
del _source
"""


def entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    found = importlib.metadata.entry_points(group="sedbench.detectors")
    return {entry.name: entry for entry in found}


class EntryPoint(Kind):
    """A name that an installed package has registered."""

    def check(self, classifies: bool) -> None:
        if self.target.endswith(".py"):
            raise MistakeError(
                f"Say which class of {self.target} is the detector: {self.target}:ClassName"
            )
        if self.target in (known := entry_points()):
            return
        if os.path.isdir(self.path):  # noqa: PTH112 (Path's method raises for some texts)
            raise MistakeError(f"{self.target} is a folder. Give it as model:PATH or outputs:PATH.")
        hint = suggestion(self.target, [*BUNDLED, *known])
        raise MistakeError(f"There is no detector '{self.target}'.{hint}")

    def load(self, scratch: Path) -> Any:
        return entry_points()[self.target].load()

    def _spec_fingerprint(self) -> str:
        return entry_points()[self.target].value


@dataclass
class PythonModule(Kind):
    """`module:Class`."""

    attribute: str = ""
    _module: ModuleType | None = field(default=None, init=False)

    @property
    def default_name(self) -> str:
        return self.attribute

    @property
    def module(self) -> ModuleType | None:
        return self._module

    def load(self, scratch: Path) -> Any:
        self._module = module = self._import(scratch)
        if not hasattr(module, self.attribute):
            classes = [name for name, value in vars(module).items() if is_detector(value)]
            hint = suggestion(self.attribute, classes)
            raise MistakeError(f"{self.target} has no '{self.attribute}'.{hint}")
        return getattr(module, self.attribute)

    def _import(self, scratch: Path) -> ModuleType:
        # The user's folder comes last, so that their files cannot hide a library.
        sys.path.append(str(self.folder))
        return importlib.import_module(self.target)

    def _spec_fingerprint(self) -> str:
        return f"{self.target}:{self.attribute}"


class PythonFile(PythonModule):
    """`file.py:Class`."""

    def check(self, classifies: bool) -> None:
        self._require_path()

    def texts(self) -> list[str]:
        return [self.target, *super().texts()]

    def _import(self, scratch: Path) -> ModuleType:
        """Import the file under a name that the detector's own child processes can import too."""
        sys.path.append(str(self.path.parent))
        name = self.path.stem
        found = None if "." in name or name in sys.modules else importlib.util.find_spec(name)
        if not (found and found.origin and Path(found.origin).resolve() == self.path.resolve()):
            # Its own name is a library's, or no module's. So a small module of ours leads to it.
            name = f"sedbench_plugin_{digest(self.path.name)[:8]}"
            (scratch / f"{name}.py").write_text(_IMPORTER.format(path=str(self.path)), "utf-8")
            sys.path.append(str(scratch))
        spec = importlib.util.spec_from_file_location(name, self.path)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        # Not through the bytecode cache, which misses an edit made within the same second.
        exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(module))
        return module

    def _spec_fingerprint(self) -> str:
        return f"{Path(os.path.normpath(self.target)).as_posix()}:{self.attribute}"


@dataclass(frozen=True)
class PickledObject:
    """A detector or its class, as it was when it was handed over."""

    content: bytes
    fingerprint: Fingerprint

    @classmethod
    def of(cls, detector: Any) -> Self:
        return cls(cloudpickle.dumps(detector), Fingerprint.of(detector))


@dataclass
class PythonObject(Kind):
    """A class or an object that was passed to a function of sedbench."""

    pickled: PickledObject | None = None

    def check(self, classifies: bool) -> None:
        if not self.pickled:
            raise MistakeError(f"{self.target} was a Python object. Give it again, or its file.")

    def texts(self) -> list[str]:
        assert self.pickled
        return [*self.pickled.fingerprint.texts, *super().texts()]

    def load(self, scratch: Path) -> Any:
        assert self.pickled
        return pickle.loads(self.pickled.content)

    def fingerprints(self) -> dict[str, str]:
        assert self.pickled
        return super().fingerprints() | {"its code or state": self.pickled.fingerprint.digest}

    def _spec_fingerprint(self) -> str:
        return "object"
