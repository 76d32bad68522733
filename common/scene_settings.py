"""The keys of a recipe that may be a constant, a distribution or a factor.

Each is declared here alone. Recipes are checked, layouts drawn and reports worded from this table.
Its order is that of the factors in scenes' names and tables, and of the draws for each event.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

from .limits import EVENTS_PER_SCENE, SCENE_SECONDS

CLEAN = "clean"
"""The channel that does nothing, and the condition in which no factor is changed."""
CONDITION = "condition"
"""The one factor of a recipe whose paired factors are changed one at a time."""
SOUNDS_PER_CLASS = "sounds_per_class"
"""The one factor that changes the training, and not the test scenes."""


@dataclass(frozen=True)
class SettingKey:
    name: str
    low: float
    high: float
    unit: str = ""
    default: Any = None
    """At the top of a recipe, or in a texture. A track inherits the recipe's value."""
    is_paired: bool = False
    """Whether it changes only the rendering, so that all its levels share a layout."""
    is_whole: bool = False
    words: Literal["none", "modes", "paths", "names", "channels"] = "none"
    """Which texts it takes beside numbers."""
    in_tracks: bool = False
    drawn_per_event: bool = False
    always_a_factor: bool = False
    """The challenge names its scenes by these, so they count as factors even with one level."""
    in_methods: bool = False
    """Whether the methods paragraph gives its value when it is no factor."""


_TIME: dict[str, Any] = {"low": 0, "high": SCENE_SECONDS, "unit": "s"}
_SPAN: dict[str, Any] = _TIME | {"low": 0.01}
_COUNT: dict[str, Any] = {"low": 0, "high": EVENTS_PER_SCENE, "is_whole": True, "in_methods": True}
_OF_EACH_EVENT: dict[str, Any] = {"in_tracks": True, "drawn_per_event": True, "in_methods": True}

SCENE_KEYS = (
    SettingKey(
        "polyphony",
        1,
        EVENTS_PER_SCENE,
        is_whole=True,
        words="modes",
        in_methods=True,
        always_a_factor=True,
    ),
    SettingKey("nec", **_COUNT, always_a_factor=True),
    SettingKey("duration", **_SPAN, default=120),
    SettingKey("gap", **_TIME, default=0.1),
    SettingKey("count", **_COUNT, in_tracks=True),
    SettingKey("interval", **_TIME, in_tracks=True),
    SettingKey("probability", 0, 1, in_tracks=True, in_methods=True),
    SettingKey("start", **_TIME, default=0.5, in_tracks=True),
    SettingKey("end", **_TIME, in_tracks=True),
    SettingKey("ebr", -80, 80, "dB", is_paired=True, always_a_factor=True, **_OF_EACH_EVENT),
    SettingKey("pitch", -24, 24, "semitones", is_paired=True, **_OF_EACH_EVENT),
    SettingKey("stretch", 0.25, 4, is_paired=True, **_OF_EACH_EVENT),
    SettingKey("fade", **_TIME, is_paired=True, **_OF_EACH_EVENT),
    SettingKey("max_length", **_SPAN, is_paired=True, **_OF_EACH_EVENT),
    SettingKey("distance", 0.01, 10_000, "m", is_paired=True, in_tracks=True, in_methods=True),
    SettingKey("reverb", 0, 20, "s", is_paired=True, words="paths", in_methods=True),
    SettingKey("background", 0, math.inf, is_paired=True, words="names"),
    SettingKey("distractor_count", **_COUNT, is_paired=True),
    SettingKey("distractor_ebr", -80, 80, "dB", is_paired=True, in_methods=True),
    SettingKey("channel", 0, 0, is_paired=True, words="channels", in_methods=True),
)
TRACK_KEYS = tuple(key for key in SCENE_KEYS if key.in_tracks)
TEXTURE_KEYS = (
    SettingKey("level", -120, 0, "dB", default=-40, is_paired=True),
    SettingKey("crossfade", **_TIME, default=1),
    SettingKey("start", **_TIME, default=0),
    SettingKey("end", **_TIME),
)
