"""The part of a recipe that describes scenes.

A `setting` is a constant, a distribution, a list of a factor's levels, or a table with one of
those for each level of polyphony. Settings keep the form that they have in TOML.
"""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from ..common import limits
from ..common.audio import AudioFormat
from ..common.errors import suggestion
from .distributions import distribution
from .scene import LevelRule

POLYPHONY_LIMITS = {"mono": 1, "poly": None}


def is_per_polyphony(setting: Any) -> bool:
    return (
        isinstance(setting, dict)
        and bool(setting)
        and all(key in POLYPHONY_LIMITS or key.isdecimal() for key in setting)
    )


def _setting(
    low: float,
    high: float,
    *,
    whole: bool = False,
    word: Callable[[str, ValidationInfo], str] | None = None,
) -> AfterValidator:
    """Checks that all a setting can give lies in a range, or is a text that `word` accepts."""

    def check_value(value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str | Path) and word:
            return word(str(value), info)
        if isinstance(value, dict):
            if isinstance(value.get("choice"), list) and len(value) == 1 and value["choice"]:
                return {"choice": [check_number(each, info) for each in value["choice"]]}
            least, most = map(distribution(value), (0, 1))
            if not (isinstance(least, int | float) and low <= least <= most <= high):
                raise ValueError(
                    f"{value} can leave the range {low:g} to {high:g}. "
                    "truncnorm = [mean, sd, low, high] has bounds"
                )
            return value
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"expected a number, a list or a distribution, not {value!r}")
        if not low <= value <= high or (whole and value != int(value)):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{value} is not {kind} from {low:g} to {high:g}")
        return int(value) if value == int(value) else value

    def check_number(value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, dict):
            raise ValueError("a choice is between constants")
        return check_value(value, info)

    def check_levels(setting: Any, info: ValidationInfo) -> Any:
        if not isinstance(setting, list | tuple):
            return check_value(setting, info)
        levels = [check_value(level, info) for level in setting]
        if not levels or len(set(map(repr, levels))) < len(levels):
            raise ValueError("a factor needs at least one level, and none twice")
        return levels

    def check(setting: Any, info: ValidationInfo) -> Any:
        if is_per_polyphony(setting) and info.field_name != "polyphony":
            return {mode: check_levels(levels, info) for mode, levels in setting.items()}
        return None if setting is None else check_levels(setting, info)

    return AfterValidator(check)


def resolve_path(path: str | Path, info: ValidationInfo) -> Path:
    """A relative path starts from the recipe's folder."""
    folder = (info.context or {}).get("folder", Path())
    return Path(os.path.normpath(folder.absolute() / Path(path).expanduser()))


def _mode(word: str, _: ValidationInfo) -> str:
    if word.lower() not in POLYPHONY_LIMITS:
        raise ValueError(f"expected mono, poly or a number, not '{word}'")
    return word.lower()


def _response(word: str, info: ValidationInfo) -> str:
    return "none" if word.lower() == "none" else str(resolve_path(word, info))


RecipePath = Annotated[Path, AfterValidator(resolve_path)]
Time = Annotated[Any, _setting(0, limits.SCENE_SECONDS)]
Span = Annotated[Any, _setting(0.01, limits.SCENE_SECONDS)]
Count = Annotated[Any, _setting(0, limits.EVENTS_PER_SCENE, whole=True)]
PAIRED_KEYS = frozenset({"ebr", "pitch", "stretch", "reverb", "background", "fade", "level"})
"""The settings that change only the rendering. The others change the layout."""


class Table(BaseModel):
    """A table of a recipe. An unknown key is an error that offers the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'.{suggestion(str(key), cls.model_fields)}")
        return given


class EventSettings(Table):
    """What a track may set. Where it does not, the recipe's own value holds."""

    count: Count = None
    interval: Time = None
    start: Time = None
    end: Time = None
    ebr: Annotated[Any, _setting(-80, 80)] = None
    pitch: Annotated[Any, _setting(-24, 24)] = None
    stretch: Annotated[Any, _setting(0.25, 4)] = None
    max_length: Span = None
    fade: Time = None

    @model_validator(mode="after")
    def _one_kind_of_timing(self) -> Self:
        if self.count is not None and self.interval is not None:
            raise ValueError("give count or interval, not both")
        return self


class Track(EventSettings):
    name: str | None = None
    label: str | dict[str, Annotated[float, Field(gt=0)]] | None = None
    """A class, classes with their weights, or else all classes alike."""


class Texture(Table):
    name: str | None = None
    sounds: RecipePath
    label: str | None = None
    level: Annotated[Any, _setting(-120, 0)] = -40
    crossfade: Time = 1
    start: Time = 0
    end: Time = None


class Backgrounds(Table):
    """Recordings, of which only the event-free stretches are used if they have annotations."""

    audio: Annotated[list[RecipePath], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
    annotations: RecipePath | None = None
    margin: float = Field(default=0.25, ge=0, le=60)


class Imitation(Table):
    annotations: RecipePath
    mode: Literal["instance", "abstract"]
    audio: RecipePath | None = None


BackgroundsOrPath = Annotated[
    Backgrounds, BeforeValidator(lambda v: {"audio": v} if isinstance(v, str | Path | list) else v)
]


class SceneRecipe(EventSettings):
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

    sounds: RecipePath | None = None
    test_sounds: RecipePath | None = None
    test_share: float = Field(0.5, ge=0, le=1)
    rename: dict[str, str] = {}
    classes: list[str] | None = None
    backgrounds: BackgroundsOrPath | None = None
    test_backgrounds: BackgroundsOrPath | None = None

    duration: Span = 120
    start: Time = 0.5
    gap: Time = 0.1
    polyphony: Annotated[Any, _setting(1, limits.EVENTS_PER_SCENE, whole=True, word=_mode)] = None
    nec: Count = None
    reverb: Annotated[Any, _setting(0, 20, word=_response)] = None
    background: Annotated[Any, _setting(0, math.inf, word=lambda name, _: name)] = None
    tracks: list[Track] = []
    textures: list[Texture] = []
    imitate: Imitation | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.band and not 0 <= self.band[0] < self.band[1] <= self.sample_rate / 2:
            raise ValueError(f"band: give [low, high] within 0 to {self.sample_rate / 2:g} Hz")
        for split in self.replications:
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,30}", split):
                raise ValueError(f"replications: the split '{split}' needs a plain lower-case name")
        timed = self.count is not None or self.interval is not None
        if not (timed or self.tracks or self.imitate) and self.nec is None:
            raise ValueError("the scenes have no events: set nec, count, interval or [[tracks]]")
        for number, track in enumerate(self.tracks, 1):
            if not timed and track.count is None and track.interval is None:
                raise ValueError(f"track {number} needs a count or an interval")
        if self.test_sounds and not self.sounds:
            raise ValueError("test_sounds needs sounds to train on")
        if self.test_backgrounds and not self.backgrounds:
            raise ValueError("test_backgrounds needs backgrounds to train on")
        return self

    def training_settings(self) -> dict[str, Any]:
        """All that shapes training and development scenes, apart from the files that they use."""
        others = {
            "replications",
            "stems",
            "sounds",
            "backgrounds",
            "test_sounds",
            "test_backgrounds",
        }
        return self.model_dump(include=set(SceneRecipe.model_fields) - others)
