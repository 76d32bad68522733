"""What the harness needs to know of any kind of system."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from ....common.errors import SedbenchError
from .fingerprints import Fingerprint


class MistakeError(SedbenchError):
    """A system is named or set wrongly. Unlike a fault in a detector, this stops the command."""


@dataclass
class Kind(ABC):
    """Only `load` runs the user's code, and only the detector's own process calls it."""

    target: str
    """A name, a path, a module or a command line."""
    folder: Path
    settings: dict[str, Any]

    runs_code: ClassVar[bool] = True
    """Whether the spec can make sedbench run code that is not its own."""
    is_stateless: ClassVar[bool] = False

    @property
    def default_name(self) -> str:
        return Path(self.target).name

    @property
    def path(self) -> Path:
        """The file or folder that the spec names, if it names one."""
        return self.folder / Path(self.target).expanduser()

    @property
    def module(self) -> ModuleType | None:
        """Once it is loaded, the user's module, whose variables belong to the detector's state."""
        return None

    @property
    def needs_copy_for_tuning(self) -> bool:
        """Whether that is known before it is fitted, so that both fits can be made at once."""
        return False

    def check(self, classifies: bool) -> None:  # noqa: B027
        """Refuse a spec that cannot run."""

    def fingerprints(self) -> dict[str, str]:
        """A digest of each thing that makes this system what it is. Its name is not among them."""
        own = {
            f"its setting {name}": Fingerprint.of(value) for name, value in self.settings.items()
        }
        return {"its spec": self._spec_fingerprint()} | {k: f.digest for k, f in own.items()}

    def texts(self) -> list[str]:
        """The texts in its spec and settings. Any may be the path of a file that it reads."""
        return list(Fingerprint.of(self.settings).texts)

    @abstractmethod
    def load(self, scratch: Path) -> Any:
        """Import its code. Returns the detector, or a class or function that makes one."""

    def _spec_fingerprint(self) -> str:
        return f"{type(self).__name__} {self.target}"

    def _require_path(self) -> None:
        if not self.path.exists():
            raise MistakeError(f"{self.path} does not exist.")
