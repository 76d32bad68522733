"""A system as a recipe gives it: a detector with its settings, under one name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, InstanceOf, ValidationInfo, model_validator

from ....common.errors import SedbenchError
from ....common.files import safe_name
from ....common.limits import SYSTEMS, check_limit
from ....simulator.recipe.settings import Table, resolve_path
from ...contract import is_detector
from ..renaming import Renaming
from .bundled_kinds import Bundled, SavedModel
from .kind import Kind
from .outside_kinds import FinishedOutputs
from .python_kinds import PickledObject
from .specs import kind_of

_MOST_SMOOTHING = 600


class Smoothing(Table):
    """What is done to the scores of a system with a fixed threshold. All are in seconds."""

    median: float = Field(0, ge=0, le=_MOST_SMOOTHING)
    gap: float = Field(0, ge=0, le=_MOST_SMOOTHING)
    min_duration: float = Field(0, ge=0, le=_MOST_SMOOTHING)


class System(Table):
    name: str = Field(min_length=1, max_length=60, pattern=r"^\S([^\x00-\x1f]*\S)?$")
    spec: str
    settings: dict[str, Any] = {}
    """Keyword arguments for the detector's class."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=2)]] | None = Field(
        None, min_length=1, max_length=1
    )
    """One setting with the values to try."""
    rename: dict[str, str] = {}
    """From the detector's labels to the study's classes."""
    threshold: float | Annotated[dict[str, float], Field(min_length=1)] | None = None
    """For all classes or for each, in place of tuning."""
    smoothing: Smoothing | None = None
    time_limit: float | None = Field(None, gt=0)
    fit_time_limit: float | None = Field(None, gt=0)
    threads: int = Field(1, ge=1, le=1024)
    memorises: bool | None = None
    folder: Path
    """Where the paths in its spec and settings start from."""
    pickled: InstanceOf[PickledObject] | None = Field(None, exclude=True, repr=False)
    is_variant: bool = Field(False, exclude=True)
    """Whether it is one value of a sweep."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: Any, info: ValidationInfo) -> Any:
        return {"folder": resolve_path(".", info)} | cls.table_of(given)

    @staticmethod
    def table_of(given: Any) -> dict[str, Any]:
        """The recipe's table for a system given as a table, as `[NAME=]SPEC` or as an object."""
        if isinstance(given, System):
            return dict(given)
        if isinstance(given, str):
            name, equals, spec = given.partition("=")
            given = {"name": name, "spec": spec} if equals and ":" not in name else {"spec": given}
        table = given if isinstance(given, dict) else {"spec": given}
        spec = table.get("spec")
        if is_detector(spec):
            name = spec.__name__ if isinstance(spec, type) else type(spec).__name__
            table = table | {"spec": f"object:{name}", "pickled": PickledObject.of(spec)}
        if not isinstance(table.get("spec"), str):
            raise ValueError(
                "a detector needs a spec, such as 'gmm' or 'my_detector.py:MyDetector'"
            )
        return {"name": kind_of(table["spec"], Path()).default_name} | table

    @staticmethod
    def check_all(systems: Sequence["System"], classifies: bool = False) -> None:
        """Refuse what cannot run, as far as that shows without running any of it."""
        if not systems:
            raise SedbenchError(
                "There is no detector. Give --detector, or list some in the recipe."
            )
        systems = [*systems, *(variant for system in systems for variant in system.variants)]
        check_limit("The number of systems", len(systems), SYSTEMS)
        names = [system.name.casefold() for system in systems]
        for system in systems:
            if names.count(system.name.casefold()) > 1:
                raise SedbenchError(f"Two systems are called '{system.name}'. Name one: NAME=SPEC.")
            if system.sweep and system.is_fixed:
                raise SedbenchError(f"{system.name} is finished, so no setting of it can be swept.")
            if problem := system._problem_with_decoding(classifies):
                raise SedbenchError(f"{system.name}: {problem}.")
            system.kind.check(classifies)

    def _problem_with_decoding(self, classifies: bool) -> str | None:
        has_threshold = self.threshold is not None
        if self.smoothing and not has_threshold:
            return "smoothing goes with a threshold. Without one, both are tuned"
        if has_threshold and (classifies or isinstance(self.kind, FinishedOutputs)):
            return "it has no frame scores for a threshold to act on"
        if self.rename and isinstance(self.kind, Bundled):
            return "it learns the study's own classes, so it has none to rename"
        return None

    def renaming(self, classes: Sequence[str] | None) -> Renaming | None:
        """How its labels become the study's classes, which may be unknown. None if they stay."""
        if isinstance(self.threshold, dict):
            return Renaming(self.rename, (*(classes or ()), *self.threshold))
        if self.rename:
            return Renaming(self.rename, None if classes is None else tuple(classes))
        return None

    @property
    def variants(self) -> list["System"]:
        """A system for each value of its sweep."""
        return [
            self.model_copy(
                update={
                    "name": f"{self.name} ({setting} {value})",
                    "settings": self.settings | {setting: value},
                    "sweep": None,
                    "is_variant": True,
                }
            )
            for setting, values in (self.sweep or {}).items()
            for value in values
        ]

    @property
    def is_fixed(self) -> bool:
        """Whether it was trained elsewhere, so that a repeat cannot train it again."""
        return isinstance(self.kind, SavedModel | FinishedOutputs)

    @property
    def kind(self) -> Kind:
        return kind_of(self.spec, self.folder, self.settings, self.pickled)

    @property
    def file_name(self) -> str:
        return safe_name(self.name)
