"""What the report reads of run.json and tolerances.json."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

from ...common.errors import SedbenchError
from ...common.files import check_format, read_json

Model = TypeVar("Model", bound=BaseModel)


class Failure(BaseModel):
    error: str = ""
    log: str | None = None


class Recipe(BaseModel, extra="allow"):
    """A resolved recipe."""

    metric: str | None = None
    baseline: str | None = None
    exclude: list[str] | None = None
    seed: Any = None
    duration: Any = None
    sample_rate: Any = None
    level: str | None = None
    band: tuple[float, float] | None = None
    tracks: list[dict[str, Any]] = []
    scored_classes: list[str] = []


class Side(BaseModel):
    """What the training scenes were made of, or the test scenes."""

    sounds: int
    sounds_in_use: int | None = None
    backgrounds: list[str]


class Repeat(BaseModel):
    """A repeat that is finished."""

    id: str
    """Of its results. The run.json in its folder has the same."""
    test: str
    """A digest of its test audio."""
    test_backgrounds: list[str] = []


class Sweep(BaseModel):
    setting: str
    values: dict[str, Any]
    """By the name of the system that has each."""
    chosen: list[str]
    """The system that did best on the development scenes of each repeat."""


class Levels(BaseModel):
    """Of one factor."""

    training: list[str]
    test: list[str]


class Tolerances(BaseModel):
    collar: float
    offset_ratio: float
    segment: float
    dtc: float
    gtc: float
    convention: str


class RunInfo(BaseModel):
    id: str = ""
    labels: list[str] = []
    training: Side | None = None
    test: Side | None = None
    decoders: dict[str, Any] = {}
    versions: dict[str, Any] = {}
    recipe: Recipe = Recipe()
    factors: list[str] | None = None
    levels: dict[str, Levels] = {}
    conditions: list[str] | None = None
    """In the recipe's order, where factors were changed one at a time."""
    synthetic: list[str] = []
    given_thresholds: list[str] = []
    """The systems that came with their thresholds, which this study did not tune."""
    unknown_material: list[str] = []
    failures: dict[str, Failure] = {}
    planned_repeats: int = 1
    repeats: list[Repeat] = []
    sweeps: dict[str, Sweep] = {}

    def decoders_of(self, system: str) -> list[Any]:
        """A system's decoder, or in cross-validation one for each fold. Events need none."""
        return [
            decoder
            for name, decoder in self.decoders.items()
            if system in (name, name.rpartition("/")[0])
        ]

    def renamed(self, new_names: Mapping[str, str]) -> "RunInfo":
        """The same information, with new names for some systems."""

        def new(name: str) -> str:
            return new_names.get(name, name)

        sweeps = {
            new(name): Sweep(
                setting=sweep.setting,
                values={new(system): value for system, value in sweep.values.items()},
                chosen=list(map(new, sweep.chosen)),
            )
            for name, sweep in self.sweeps.items()
        }
        changes = {
            "sweeps": sweeps,
            "decoders": {new(name): decoder for name, decoder in self.decoders.items()},
            "given_thresholds": list(map(new, self.given_thresholds)),
            "unknown_material": list(map(new, self.unknown_material)),
        }
        return self.model_copy(update=changes)


class Summary(RootModel[dict[str, dict[str, float | None]]]):
    pass


def read_model(model: type[Model], path: Path, is_versioned: bool = True) -> Model:
    content = read_json(path)
    if is_versioned:
        check_format(content.get("format_version"), path)
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise SedbenchError(f"{path}: {key}: {first['msg']}.") from None
