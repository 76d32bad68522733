"""A recipe's factors, the conditions that they make, and the names of scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ...common.errors import SedbenchError
from ...common.files import safe_name
from ...common.limits import SCENES, check_limit
from ...common.scene_settings import CLEAN, CONDITION
from .channels import Channel
from .distributions import Distribution, distribution
from .scene_recipe import SceneRecipe
from .settings import SettingsTable, is_per_polyphony
from .tables import Texture, Track

Condition: TypeAlias = dict[str, Any]
"""A level for each of some factors."""


@dataclass(frozen=True)
class Setting:
    """A recipe's value for a key, and the name that it has as a factor."""

    name: str
    value: Any
    paired: bool
    always_a_factor: bool = False

    def levels(self, condition: Condition) -> list[Any]:
        value = self.value
        if is_per_polyphony(value):
            mode = str(condition.get("polyphony", "poly"))
            if mode not in value:
                raise SedbenchError(f"{self.name} has no value for polyphony = {mode}.")
            value = value[mode]
        return value if isinstance(value, list) else [value]

    def check_names(self) -> None:
        """Levels name files, so they must differ by more than a folder or letter case."""
        for mode in self.value if is_per_polyphony(self.value) else ["poly"]:
            names = [level_name(level) for level in self.levels({"polyphony": mode})]
            if len({str(name).casefold() for name in names}) < len(names):
                raise SedbenchError(f"Two levels of {self.name} have the same name: {names}.")

    def at(self, condition: Condition) -> Distribution:
        return distribution(condition.get(self.name, self.value))

    @property
    def is_factor(self) -> bool:
        if isinstance(self.value, dict):
            return is_per_polyphony(self.value)
        return isinstance(self.value, list) or (self.always_a_factor and self.value is not None)


Settings: TypeAlias = dict[str, Setting]


class Design:
    """The settings of a recipe, its tracks and its textures, and the factors among them."""

    def __init__(self, recipe: SceneRecipe, models: Sequence[str] = ()) -> None:
        self.scene = _settings(recipe, "")
        self.scene["model"] = Setting("model", list(models) or None, paired=False)
        self.tracks = [
            self._inherit(_settings(track, _prefix(track, number)))
            for number, track in enumerate(recipe.tracks, 1)
        ]
        self.textures = [
            _settings(texture, _prefix(texture, number))
            for number, texture in enumerate(recipe.textures, 1)
        ]
        factors: Settings = {}
        for settings in (self.scene, *self.tracks, *self.textures):
            for setting in settings.values():
                if setting.is_factor and factors.setdefault(setting.name, setting) is not setting:
                    raise SedbenchError(f"Two factors are called {setting.name}. Name each track.")
        for factor in factors.values():
            factor.check_names()
        self.layout_factors = [factor for factor in factors.values() if not factor.paired]
        self.paired_factors = [factor for factor in factors.values() if factor.paired]
        self.layout_conditions = _cross(self.layout_factors, {})
        self._one_at_a_time = recipe.one_at_a_time
        self.paired_names = (
            [CONDITION] if recipe.one_at_a_time else [f.name for f in self.paired_factors]
        )
        """The columns that tell a layout's versions apart."""

    @property
    def factor_names(self) -> list[str]:
        return [factor.name for factor in self.layout_factors] + self.paired_names

    def versions(self, layout: Condition) -> list[Condition]:
        """The conditions under which a layout is rendered."""
        if not self._one_at_a_time:
            return _cross(self.paired_factors, layout)
        first = layout | {factor.name: factor.levels(layout)[0] for factor in self.paired_factors}
        versions = [first | {CONDITION: CLEAN}]
        for factor in self.paired_factors:
            for level in factor.levels(layout)[1:]:
                name = (
                    str(level)
                    if isinstance(level, Channel)
                    else f"{factor.name}({level_name(level)})"
                )
                if any(name == version[CONDITION] for version in versions):
                    raise SedbenchError(
                        f"one_at_a_time: two conditions are called '{name}'. "
                        f"Put the unchanged level of {factor.name} first."
                    )
                versions.append(first | {factor.name: level, CONDITION: name})
        return versions

    def extreme_versions(self, versions: list[Condition]) -> list[int]:
        """Some of a layout's versions, among which are its loudest and its quietest.

        A channel comes after the gain, and a peak is greatest at one end of a range of EBRs.
        """
        enough: dict[str, list[Any]] = {}
        for factor in self.paired_factors:
            levels = factor.levels(versions[0])
            is_ebr = factor.name.rpartition("_")[2] == "ebr" and not self._one_at_a_time
            if factor.name == "channel":
                enough[factor.name] = levels[:1]
            elif is_ebr and all(isinstance(level, int | float) for level in levels):
                enough[factor.name] = [min(levels), max(levels)]
        return [
            index
            for index, version in enumerate(versions)
            if all(version[name] in levels for name, levels in enough.items())
        ]

    def scene_name(self, split: str, replication: int, condition: Condition) -> str:
        """A name in the style of the challenge, such as test_1_ebr_-6_nec_2_poly_0."""
        parts = [split, str(replication)]
        for name in (*self.paired_names, *(f.name for f in reversed(self.layout_factors))):
            if name in condition:
                level = level_name(condition[name])
                is_mode = name == "polyphony" and level in ("mono", "poly")
                parts.append(f"poly_{level == 'poly':d}" if is_mode else f"{name}_{level}")
        return safe_name("_".join(parts))

    def _inherit(self, own: Settings) -> Settings:
        settings = self.scene | {key: each for key, each in own.items() if each.value is not None}
        if own["count"].value is not None or own["interval"].value is not None:
            settings |= {"count": own["count"], "interval": own["interval"]}
        return settings


def level_name(level: Any) -> str | int | float:
    """A level as it stands in tables and file names."""
    if isinstance(level, Channel):
        return level.name
    if isinstance(level, dict):
        ((name, arguments),) = level.items()
        listed = arguments if isinstance(arguments, list) else [arguments]
        return f"{name}({','.join(str(level_name(argument)) for argument in listed)})"
    return Path(level).stem if isinstance(level, str) and Path(level).is_absolute() else level


def _settings(table: SettingsTable, prefix: str) -> Settings:
    return {
        key.name: Setting(
            prefix + key.name,
            table.setting(key.name),
            key.is_paired,
            always_a_factor=key.always_a_factor and not prefix,
        )
        for key in table.setting_keys
    }


def _prefix(track: Track | Texture, number: int) -> str:
    label = track.label if isinstance(track.label, str) else None
    return f"{track.name or label or type(track).__name__.lower() + str(number)}_"


def _cross(factors: Sequence[Setting], given: Condition) -> list[Condition]:
    def extended(conditions: list[Condition], factor: Setting) -> Iterator[Condition]:
        for condition in conditions:
            for level in factor.levels(condition):
                yield condition | {factor.name: level}

    conditions = [given]
    for factor in factors:
        size = len(conditions) * len(factor.levels(conditions[0]))
        check_limit("The number of conditions", size, SCENES / 100)
        conditions = list(extended(conditions, factor))
    return conditions
