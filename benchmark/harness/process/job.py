"""What a detector's process is asked to do, and how far it came."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ....common.runtime.trust import Trust
from ...material import Material
from ..clips import AnyClip
from ..store.answers import StoredAnswer
from ..store.dependencies import Places
from ..store.fits import Fit, FitStore
from ..systems.python_kinds import PythonFile
from ..systems.system import System


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What all the jobs of a command share."""

    output: Path
    classifies: bool
    trust: Trust
    isolates_detectors: bool
    shares_features: bool = False
    """Whether several fits will use a pretrained encoder on the same audio."""

    @property
    def store(self) -> FitStore:
        return FitStore(self.output / ".sedbench" / "fits")

    @property
    def scratch(self) -> Path:
        return self.output / ".sedbench" / "scratch"


@dataclass(frozen=True, kw_only=True)
class Job:
    """Take up a `fit`, or else make one from the `material`, and then answer some clips."""

    name: str
    system: System
    seed: int
    conditions: Conditions
    log: Path
    fit: Fit | None = None
    material: Material | None = None
    keeps_model: bool = True
    """A copy that serves only for tuning is not kept. Its answers are."""
    clips: Sequence[AnyClip] = ()
    development: Sequence[AnyClip] = ()
    """These are answered too, if there is a decoder to tune or a setting to choose."""
    has_gpu: bool = False
    """Whether it runs where there is one, and while no other job of the command uses it."""

    @property
    def threads(self) -> int:
        return 1 if self.fit else self.system.threads


@dataclass
class Outcome:
    fit: Fit | None = None
    """The one that the job made."""
    answers: dict[str, StoredAnswer] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """What is wrong with each clip that could not be read, by its key."""
    written: set[str] = field(default_factory=set)
    """The files that the detector changed itself."""
    needs_gpu: bool = False
    """Nothing was done, since the job must first be given a GPU."""
    error: str | None = None


def fingerprints_of(system: System, seed: int, classifies: bool) -> dict[str, str]:
    """Digests of all that a fit depends on, except its material and the files that it reads."""
    return system.kind.fingerprints() | {
        "its threads": str(system.threads),
        "the seed": str(seed),
        "the task": "classification" if classifies else "detection",
    }


def places_of(system: System) -> Places:
    kind = system.kind
    return Places(kind.folder, kind.path.parent if isinstance(kind, PythonFile) else kind.folder)
