"""The part of a recipe that describes scenes. Its settings are in `common/scene_settings.py`."""

import re
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...common import limits
from ...common.audio import AudioFormat
from ...common.scene_settings import SCENE_KEYS
from ..scene import LevelRule
from .settings import RecipePath, RecipePaths, as_list, table_of_settings
from .tables import (
    Air,
    BackgroundsOrPath,
    Company,
    DistractorsOrNames,
    Imitation,
    PathsOrRecordings,
    Recordings,
    Texture,
    Track,
)

_SELECTS_MATERIAL = object()
"""Marks a key that shapes no scene by its own value, but only by the files that it selects."""


_COUNTING_KEYS: dict[str, Any] = {
    "nec": None,
    "count": None,
    "interval": None,
    "tracks": [],
    "cooccurrence": {},
}
Excerpt = Literal["start", "random"]


class TrainingKeys(table_of_settings(SCENE_KEYS, inherits=True)):
    """The keys that differ for training and development scenes."""

    level: LevelRule | None = None
    tracks: list[Track] | None = None
    cooccurrence: dict[str, Company] | None = None
    overlap: bool | None = None
    over_edges: bool | None = None
    excerpt: Excerpt | None = None
    one_at_a_time: bool | None = None


class SceneRecipe(table_of_settings(SCENE_KEYS)):
    seed: int = Field(0, ge=0, lt=2**32)
    sample_rate: int = Field(44100, ge=1000, le=384_000)
    format: AudioFormat = "wav16"
    stems: bool = False
    level: LevelRule = "rms"
    band: tuple[float, float] | None = None
    replications: Annotated[
        dict[str, Annotated[int, Field(ge=0, le=limits.SCENES)]],
        BeforeValidator(lambda v: {"dev": 1, "test": v} if isinstance(v, int) else v),
    ] = {"dev": 1, "test": 3}

    sounds: Annotated[PathsOrRecordings, _SELECTS_MATERIAL] = None
    test_sounds: Annotated[PathsOrRecordings, _SELECTS_MATERIAL] = None
    test_recordings: Annotated[
        Recordings | None,
        BeforeValidator(lambda v: {"audio": v} if isinstance(v, str | Path) else v),
        _SELECTS_MATERIAL,
    ] = None
    """By default, the test's share of the recordings that the sounds are cut from."""
    leave_out: Annotated[list[str], BeforeValidator(as_list), _SELECTS_MATERIAL] = []
    test_share: Annotated[float, _SELECTS_MATERIAL] = Field(0.5, ge=0, le=1)
    split_file: Annotated[RecipePath | None, _SELECTS_MATERIAL] = None
    rename: Annotated[dict[str, str], _SELECTS_MATERIAL] = {}
    classes: Annotated[list[str] | None, _SELECTS_MATERIAL] = None
    backgrounds: Annotated[BackgroundsOrPath | None, _SELECTS_MATERIAL] = None
    test_backgrounds: Annotated[BackgroundsOrPath | None, _SELECTS_MATERIAL] = None
    own_sounds: Annotated[
        dict[str, Annotated[float, Field(gt=0, lt=1)] | RecipePaths], _SELECTS_MATERIAL
    ] = {}
    """For splits other than the test: a share of the training sounds, or folders."""
    distractors: Annotated[DistractorsOrNames, _SELECTS_MATERIAL] = None
    training: Annotated[TrainingKeys | None, _SELECTS_MATERIAL] = None

    overlap: bool = False
    """Whether events of one class may overlap."""
    over_edges: bool = False
    excerpt: Excerpt = "start"
    one_at_a_time: bool = False
    """Whether each paired factor is varied alone, with the others at their first level."""
    reference_distance: float = Field(1, ge=0.01, le=10_000)
    air: Air = Air()

    tracks: list[Track] = []
    cooccurrence: dict[str, Company] = {}
    textures: list[Texture] = []
    imitate: Imitation | None = None

    @model_validator(mode="before")
    @classmethod
    def _start_at_the_edge(cls, given: Any) -> Any:
        return (
            {"start": 0} | given if isinstance(given, dict) and given.get("over_edges") else given
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_events()
        try:
            self.for_training()._check_events()
        except ValueError as error:
            raise ValueError(f"training: {error}") from None
        if unknown := [
            name for name in self.own_sounds if name == "test" or name not in self.replications
        ]:
            raise ValueError(
                f"own_sounds: '{unknown[0]}' must be a split of replications, other than test"
            )
        if self.band and not 0 <= self.band[0] < self.band[1] <= self.sample_rate / 2:
            raise ValueError(f"band: give [low, high] within 0 to {self.sample_rate / 2:g} Hz")
        for split in self.replications:
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,30}", split):
                raise ValueError(f"replications: the split '{split}' needs a plain lower-case name")
        if self.test_sounds and not self.sounds:
            raise ValueError("test_sounds needs sounds to train on")
        if self.test_backgrounds and not self.backgrounds:
            raise ValueError("test_backgrounds needs backgrounds to train on")
        return self

    def _check_events(self) -> None:
        if any(table.has("count") and table.has("interval") for table in (self, *self.tracks)):
            raise ValueError("give count or interval, not both")
        if not (
            self.has("count", "interval", "nec") or self.tracks or self.imitate or self.cooccurrence
        ):
            raise ValueError("the scenes have no events: set nec, count, interval or [[tracks]]")
        for number, track in enumerate(self.tracks, 1):
            if not self.has("count", "interval") and not track.has("count", "interval"):
                raise ValueError(f"track {number} needs a count or an interval")
        if not self.distractors and (
            self.setting("distractor_count") or self.has("distractor_ebr")
        ):
            raise ValueError("distractor_count and distractor_ebr need distractors")

    def for_training(self) -> Self:
        """The recipe as it holds for every split but the test."""
        changes = {key: value for key, value in self.training or () if value is not None}
        if changes.keys() & _COUNTING_KEYS:  # these say together which events there are
            changes = _COUNTING_KEYS | changes
        if changes.get("over_edges"):
            changes = {"start": 0} | changes
        return self.model_copy(update=changes | {"training": None})

    @property
    def has_two_sides(self) -> bool:
        """If not, all the material serves training, or all serves the test."""
        return bool(self.test_sounds) or 0 < self.test_share < 1

    @property
    def takes_pauses_as_backgrounds(self) -> bool:
        """Sounds that are cut from recordings are heard over those recordings' own ambience."""
        return isinstance(self.sounds, Recordings) and not (self.backgrounds or self.textures)

    def with_sorted_levels(self) -> Self:
        """The same conditions, in an order that does not depend on how the levels were typed."""
        if self.one_at_a_time:  # there, the first level has a meaning
            return self
        tables = {
            "tracks": [track.with_sorted_levels() for track in self.tracks],
            "textures": [texture.with_sorted_levels() for texture in self.textures],
        }
        return super().with_sorted_levels().model_copy(update=tables)

    def scene_shape(self) -> dict[str, Any]:
        """The keys that decide what one scene sounds like, given its files. Paths are left out."""
        fields = SceneRecipe.model_fields
        keys = {key for key, field in fields.items() if _SELECTS_MATERIAL not in field.metadata}
        return _without_folders(self.model_dump(include=keys - {"replications", "stems"}))


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    is_path = isinstance(value, str | Path) and PurePath(value).is_absolute()
    return PurePath(value).name if is_path else value
