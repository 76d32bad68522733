"""The tables inside a recipe."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, WrapValidator, field_validator

from ...common.limits import EVENTS_PER_SCENE
from ...common.scene_settings import TEXTURE_KEYS, TRACK_KEYS, SettingKey
from .how_to_read import HowToRead
from .settings import (
    RecipePath,
    RecipePaths,
    Table,
    as_list,
    checker,
    is_per_polyphony,
    resolve_path,
    resolve_paths,
    table_of_settings,
)

Weights = dict[str, Annotated[float, Field(gt=0)]]


class Track(table_of_settings(TRACK_KEYS, inherits=True)):
    name: str | None = None
    label: str | Weights | None = None
    """A class, classes with their weights, or else all classes alike."""


class Company(Table):
    """The scenes that one class leads: they have one event of it, and `count` of the `others`."""

    weight: float = Field(default=1, gt=0)
    count: Annotated[Any, checker(SettingKey("count", 0, EVENTS_PER_SCENE, is_whole=True))] = 0
    others: Weights = {}

    @field_validator("count")
    @classmethod
    def _is_no_factor(cls, count: Any) -> Any:
        if isinstance(count, list) or is_per_polyphony(count):
            raise ValueError("give a number or a distribution")
        return count


class Texture(table_of_settings(TEXTURE_KEYS)):
    name: str | None = None
    sounds: RecipePath
    label: str | None = None


class Backgrounds(HowToRead):
    """Recordings, of which only the event-free stretches are used if they have annotations."""

    audio: Annotated[list[RecipePath], BeforeValidator(as_list)]
    annotations: RecipePath | None = None
    margin: float = Field(default=0.25, ge=0, le=60)


class Recordings(HowToRead):
    """Annotated recordings. Without `annotations`, each has its file of events beside it."""

    audio: RecipePath
    annotations: RecipePath | None = None


class Imitation(HowToRead):
    annotations: RecipePath
    mode: Literal["instance", "abstract"]
    audio: RecipePath | None = None


class Distractors(Table):
    """Some classes of the recipe's own sounds, or those of another library."""

    sounds: RecipePaths | None = None
    classes: Annotated[list[str], BeforeValidator(as_list)] = []


class Air(Table):
    """The range is that for which ISO 9613-1 gives its accuracy."""

    temperature: float = Field(default=20, ge=-20, le=50)
    humidity: float = Field(default=70, ge=10, le=100)


def _distractors(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, str | Path | list | tuple):
        return given
    names = as_list(given)
    is_library = isinstance(given, str | Path) and resolve_path(given, info).exists()
    are_paths = any(isinstance(name, Path) or "/" in str(name) for name in names)
    if is_library or (are_paths and all(resolve_path(name, info).exists() for name in names)):
        return {"sounds": names}
    return {"classes": names} if names else None


def _paths_or_recordings(given: Any, _: Any, info: ValidationInfo) -> Any:
    """A plain union would report a mistake once for each of its forms."""
    if isinstance(given, dict | Recordings):
        return Recordings.model_validate(given, context=info.context)
    return None if given is None else resolve_paths(given, info)


PathsOrRecordings = Annotated[
    Path | list[Path] | Recordings | None, WrapValidator(_paths_or_recordings)
]
DistractorsOrNames = Annotated[Distractors | None, BeforeValidator(_distractors)]
BackgroundsOrPath = Annotated[
    Backgrounds, BeforeValidator(lambda v: {"audio": v} if isinstance(v, str | Path | list) else v)
]
