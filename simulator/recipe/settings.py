"""The forms that a value in a recipe may take.

A setting is a constant, a distribution, a list of a factor's levels, or a table with one of those
for each level of polyphony. Settings keep the form that they have in TOML.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    create_model,
    model_validator,
)

from ...common.errors import suggestion
from ...common.scene_settings import SettingKey
from .channels import parse_channel
from .distributions import distribution

POLYPHONY_LIMITS = {"mono": 1, "poly": None}


def is_per_polyphony(given: Any) -> bool:
    return (
        isinstance(given, dict)
        and bool(given)
        and all(key in POLYPHONY_LIMITS or key.isdecimal() for key in given)
    )


def as_list(given: Any) -> list[Any]:
    """A key's one value, or its several."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def constants(value: Any) -> Iterator[Any]:
    """Every constant in a value of nested tables and lists."""
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from constants(part)
    elif value is not None:
        yield value


def checker(key: SettingKey) -> AfterValidator:
    """Checks that all a setting can give lies in its range, or is one of its words."""
    low, high, word = key.low, key.high, _WORDS.get(key.words)

    def check_value(value: Any, info: ValidationInfo) -> Any:
        if key.words == "channels":
            return parse_channel(value, lambda path: resolve_path(path, info))
        if isinstance(value, str | Path) and word:
            return word(value, info)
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
        if not low <= value <= high or (key.is_whole and value != int(value)):
            kind = "a whole number" if key.is_whole else "a number"
            raise ValueError(f"{value} is not {kind} from {low:g} to {high:g}")
        return int(value) if value == int(value) else value

    def check_number(value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, dict):
            raise ValueError("a choice is between constants")
        return check_value(value, info)

    def check_levels(given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, list | tuple):
            return check_value(given, info)
        levels = [check_value(level, info) for level in given]
        if not levels or len(set(map(repr, levels))) < len(levels):
            raise ValueError("a factor needs at least one level, and none twice")
        return levels

    def check(given: Any, info: ValidationInfo) -> Any:
        if is_per_polyphony(given) and info.field_name != "polyphony":
            return {mode: check_levels(levels, info) for mode, levels in given.items()}
        return None if given is None else check_levels(given, info)

    return AfterValidator(check)


class OptionText(str):
    """A text from an option. As a path it starts from the working folder, not from the recipe's."""


def resolve_path(path: Any, info: ValidationInfo) -> Any:
    """A relative path starts from the recipe's folder."""
    if not isinstance(path, str | Path):
        return path  # pydantic says what is wrong with it
    folder = Path() if isinstance(path, OptionText) else (info.context or {}).get("folder", Path())
    return Path(os.path.normpath(folder.absolute() / Path(path).expanduser()))


def _mode(word: str | Path, _: ValidationInfo) -> str:
    if str(word).lower() not in POLYPHONY_LIMITS:
        raise ValueError(f"expected mono, poly or a number, not '{word}'")
    return str(word).lower()


def _response(word: str | Path, info: ValidationInfo) -> str:
    return "none" if str(word).lower() == "none" else str(resolve_path(word, info))


_WORDS = {"modes": _mode, "paths": _response, "names": lambda name, _: str(name)}

RecipePath = Annotated[Path, BeforeValidator(resolve_path)]


def resolve_paths(given: Any, info: ValidationInfo) -> Any:
    paths = [resolve_path(path, info) for path in as_list(given)]
    if not paths or not all(isinstance(path, Path) for path in paths):
        raise ValueError(f"expected a path or a list of paths, not {given!r:.60}")
    return paths if len(paths) > 1 else paths[0]


RecipePaths = Annotated[Path | list[Path], BeforeValidator(resolve_paths)]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(f"unknown key '{key}'.{suggestion(key, known)}")
        self.key = key


class Table(BaseModel):
    """A table of a recipe. An unknown key is an error that offers the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise UnknownKeyError(str(key), cls.model_fields)
        return given


class SettingsTable(Table):
    """A table that has a field for each of its `setting_keys`."""

    setting_keys: ClassVar[Sequence[SettingKey]] = ()

    def setting(self, name: str) -> Any:
        return getattr(self, name)

    def has(self, *names: str) -> bool:
        """Whether any of these settings has a value."""
        return any(self.setting(name) is not None for name in names)

    def with_sorted_levels(self) -> Self:
        keys = (key.name for key in self.setting_keys)
        return self.model_copy(update={name: sorted_levels(self.setting(name)) for name in keys})


def table_of_settings(keys: Sequence[SettingKey], inherits: bool = False) -> type[SettingsTable]:
    """A base class with these settings. In a table that `inherits`, they have no defaults."""
    fields: dict[str, Any] = {
        key.name: (Annotated[Any, checker(key)], None if inherits else key.default) for key in keys
    }
    table = create_model("Settings", __base__=SettingsTable, **fields)
    table.setting_keys = keys
    return table


def sorted_levels(value: Any) -> Any:
    """A setting with the levels of its factor in one fixed order: numbers, then the others."""

    def order(level: Any) -> tuple[bool, Any]:
        is_number = isinstance(level, int | float)
        return not is_number, level if is_number else str(level)

    if is_per_polyphony(value):
        return {mode: sorted_levels(value[mode]) for mode in sorted(value)}
    return sorted(value, key=order) if isinstance(value, list) else value
