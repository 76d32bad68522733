"""Reading a recipe: a bundled one, a TOML file or a table, as options change it."""

import copy
import tomllib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import BeforeValidator, Field, PositiveInt, ValidationError, model_validator

from ..benchmark.harness import Aim, System
from ..benchmark.metrics.evaluation import metric_names
from ..benchmark.metrics.tolerances import Tolerances
from ..benchmark.metrics.tradeoff import Goals
from ..common.errors import SedbenchError, as_sentence, suggestion
from ..common.files import PathLike, read_text
from ..common.limits import REPEATS
from ..common.measures import SWEPT_METRICS
from ..simulator.recipe.scene_recipe import SceneRecipe
from ..simulator.recipe.settings import OptionText, RecipePath, Table, UnknownKeyError, as_list

Detectors: TypeAlias = Sequence[Any] | Mapping[str, Any]
"""Specs, tables or detector objects, in a list or by name."""
RecipeLike: TypeAlias = PathLike | Mapping[str, Any]


class Comparing(Table):
    """The keys that say which systems to run, and how to compare them."""

    description: str = ""
    detectors: Annotated[list[System], BeforeValidator(lambda given: listed(given))] = []
    repeats: int = Field(5, ge=1, le=REPEATS)
    time_limit: float | None = Field(None, gt=0)
    fit_time_limit: float | None = Field(None, gt=0)
    metric: str = "onset_f_macro"
    collar: float = Tolerances.collar
    offset_ratio: float = Tolerances.offset_ratio
    dtc: float = Tolerances.dtc
    gtc: float = Tolerances.gtc
    false_alarm_budget: float = Goals.false_alarm_budget
    wanted_recall: float = Goals.wanted_recall
    scored_classes: Annotated[list[str], BeforeValidator(as_list)] = []
    baseline: str | None = None
    exclude: list[str] = []

    @model_validator(mode="after")
    def _check_tolerances(self) -> Self:
        _ = self.aim
        return self

    @property
    def tolerances(self) -> Tolerances:
        return Tolerances(self.collar, self.offset_ratio, self.scored_segment, self.dtc, self.gtc)

    @property
    @abstractmethod
    def scored_segment(self) -> float:
        """The segment of the metrics. Cross-validation has another key for it than a run has."""

    @property
    def aim(self) -> Aim:
        return Aim(self.metric, self.tolerances, Goals(self.false_alarm_budget, self.wanted_recall))

    def systems(self) -> list[System]:
        """The detectors, with the recipe's time limits where they have none of their own."""
        keys = "time_limit", "fit_time_limit"
        return [
            system.model_copy(update={k: getattr(system, k) or getattr(self, k) for k in keys})
            for system in self.detectors
        ]

    def check_comparison(self, classifies: bool = False) -> None:
        """Refuse now what would fail only after the long steps."""
        System.check_all(self.detectors, classifies)
        metrics = ["accuracy"] if classifies else [*metric_names(), *SWEPT_METRICS]
        if self.metric not in metrics:
            hint = suggestion(self.metric, metrics)
            raise SedbenchError(f"metric: there is no '{self.metric}'.{hint}")
        names = [system.name for system in self.detectors]
        for key, named in ("baseline", [self.baseline]), ("exclude", self.exclude):
            if unknown := [name for name in named if name and name not in names]:
                hint = suggestion(unknown[0], names)
                raise SedbenchError(f"{key}: no system is called '{unknown[0]}'.{hint}")


class Recipe(SceneRecipe, Comparing):
    synthesis_seed: int = Field(0, ge=0)
    challenge: Literal["none", "sounds", "scenes"] = "none"
    """Which official data of DCASE 2016 stand in for the paths that are not given."""
    test_scenes: RecipePath | None = None
    sounds_per_class: Annotated[list[PositiveInt], BeforeValidator(as_list)] = []
    """How many training sounds the systems get. Several numbers make a factor."""
    segment: float = Tolerances.segment

    @property
    def scored_segment(self) -> float:
        return self.segment

    @property
    def synthetic_parts(self) -> list[str]:
        backgrounds = self.backgrounds or self.textures or self.takes_pauses_as_backgrounds
        given = {"sounds": self.sounds, "backgrounds": backgrounds}
        return [part for part, value in given.items() if not value]


Kind = TypeVar("Kind", bound=Comparing)


def bundled_recipes() -> dict[str, dict[str, Any]]:
    files = resources.files(f"{__name__.partition('.')[0]}.recipes").iterdir()
    return {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text("utf-8"))
        for file in sorted(files, key=lambda file: file.name.removesuffix(".toml"))
        if file.name.endswith(".toml")
    }


def load_recipe(
    recipe: RecipeLike,
    *,
    detectors: Detectors | None = None,
    add_detectors: Detectors = (),
    **settings: Any,
) -> Recipe:
    """Read and check a recipe, without running it.

    Args:
        recipe: A TOML file, the name of a bundled recipe, or a dict of the same keys.
        detectors: The systems to run in place of the recipe's. Each is a spec, a dict, a class or
            an object. Give a list, or a dict by name.
        add_detectors: Systems to run as well as the recipe's.
        settings: Keys that replace those of the recipe. A dot in a key leads into a table.

    Returns:
        The recipe, with an attribute for each key.
    """
    return load_table(Recipe, recipe, detectors, add_detectors, settings)


def recipe_from_text(text: str, folder: Path) -> Recipe:
    """The recipe that this text would be as a file in that folder."""
    return Recipe.model_validate(tomllib.loads(text), context={"folder": folder})


def comparison_in(recipe: RecipeLike) -> dict[str, Any] | None:
    """The table of a recipe that names its systems and says nothing of scenes, or else None."""
    table, folder, _ = _read(recipe)
    if not table.keys() <= {"segment", *Comparing.model_fields}:
        return None
    try:
        systems = map(System.table_of, listed(table.get("detectors", [])))
        return table | {"detectors": [{"folder": folder.absolute()} | each for each in systems]}
    except ValueError:
        return None  # loading it will say what is wrong


def load_table(
    kind: type[Kind],
    recipe: RecipeLike,
    detectors: Detectors | None,
    add_detectors: Detectors,
    settings: Mapping[str, Any],
) -> Kind:
    table, folder, name = _read(recipe)
    try:
        own = [System.table_of(each) for each in listed(table.get("detectors", []))]
        given = [
            System.table_of(each) for each in (*listed(detectors or ()), *listed(add_detectors))
        ]
        table["detectors"] = ([] if detectors else own) + [_from_option(t, own) for t in given]
        # What a recipe says of a system that is left out no longer applies.
        dropped = [
            t["name"] for t in own if all(t["name"] != u["name"] for u in table["detectors"])
        ]
        if table.get("baseline") in dropped:
            del table["baseline"]
        if isinstance(table.get("exclude"), list):
            table["exclude"] = [system for system in table["exclude"] if system not in dropped]
        for key, value in settings.items():
            if value is not None:
                _assign(table, key, value)
        return kind.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        raise SedbenchError(_explained(error, kind, name, settings)) from None
    except ValueError as error:
        raise SedbenchError(f"{name}: detectors: {error}.") from None


def _from_option(given: dict[str, Any], own: list[dict[str, Any]]) -> dict[str, Any]:
    """An option may name one of the recipe's systems. Its other paths start from here."""
    named = [t for t in own if t["name"] == given["spec"]]
    if named:
        return named[0] | given | {"spec": named[0]["spec"]}
    return {"folder": Path.cwd()} | given


def parse_settings(assignments: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is TOML, where quotes around words may be left out."""
    settings = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise SedbenchError(f"--set takes KEY=VALUE, not '{assignment}'.")
        settings[key] = _parse_value(text)
    return settings


def _parse_value(text: str) -> Any:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    if text.startswith("[") and text.endswith("]"):
        return [_parse_value(part.strip()) for part in text[1:-1].split(",")]
    return text


def _read(recipe: RecipeLike) -> tuple[dict[str, Any], Path, str]:
    """The recipe's table over the one that it extends, its folder, and its name for messages."""
    bundled = bundled_recipes()
    if isinstance(recipe, Mapping):
        table, folder, name = copy.deepcopy(dict(recipe)), Path(), "The recipe"
    elif (path := Path(recipe).expanduser()).is_file():
        try:
            table = tomllib.loads(read_text(path))
            folder = path.parent
            name = str(path)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = " Put a Windows path in 'single quotes'." if "\\" in read_text(path) else ""
            raise SedbenchError(f"{path}: this is not valid TOML: {error}.{hint}") from None
    elif str(recipe) in bundled:
        table, folder, name = bundled[str(recipe)], Path(), str(recipe)
    else:
        raise SedbenchError(
            f"'{recipe}' is neither a file nor a bundled recipe.{suggestion(str(recipe), bundled)}"
        )
    while "extends" in table:
        parent = str(table.pop("extends"))
        if parent not in bundled:
            raise SedbenchError(
                f"{name}: extends: no bundled '{parent}'.{suggestion(parent, bundled)}"
            )
        inherited = bundled.pop(parent)
        if "detectors" in table:  # the baseline was one of the detectors that these replace
            inherited.pop("baseline", None)
        table = inherited | table
    return table, folder, name


def _assign(table: dict[str, Any], key: str, value: Any) -> None:
    *path, last = key.split(".")
    if key == "replications" and isinstance(value, int) and isinstance(table.get(key), dict):
        path, last = [key], "test" if "test" in table[key] else next(iter(table[key]), "test")
    if path == ["replications"] and not isinstance(table.get("replications"), dict):
        table["replications"] = {"dev": 1, "test": table.get("replications", 3)}
    target: Any = table
    for part in path:
        if isinstance(target, list):
            target = _named(target, part, key)
        elif isinstance(target, dict):
            if "backgrounds" in part and isinstance(target.get(part), str | Path | list):
                target[part] = {"audio": target[part]}
            target = target.setdefault(part, {})
    if not isinstance(target, dict):
        raise SedbenchError(f"Cannot set {key}: '{path[-1]}' is not a table.")
    target[last] = value if key.startswith("detectors") else _as_option(value)


def _named(tables: list[Any], name: str, key: str) -> Any:
    """A table of a list by its name, its label or its number from 1."""
    known = {
        str(alias): table
        for number, table in enumerate(tables, 1)
        if isinstance(table, dict)
        for alias in (number, table.get("name") or table.get("label") or number)
    }
    if name not in known:
        raise SedbenchError(f"Cannot set {key}: there is no '{name}'.{suggestion(name, known)}")
    return known[name]


def _as_option(value: Any) -> Any:
    """The value with its texts marked, as a path in an option starts from the working folder."""
    if isinstance(value, list | tuple):
        return [_as_option(each) for each in value]
    if isinstance(value, dict):
        return {key: _as_option(each) for key, each in value.items()}
    return OptionText(value) if isinstance(value, str | Path) else value


def listed(detectors: Any) -> list[Any]:
    """One detector, several, or several by name, as a list."""
    if isinstance(detectors, Mapping) and "spec" not in detectors:
        return [System.table_of(each) | {"name": name} for name, each in detectors.items()]
    return list(detectors) if isinstance(detectors, list | tuple) else [detectors]


def _explained(
    error: ValidationError, kind: type[Comparing], recipe: str, settings: Mapping[str, Any]
) -> str:
    first = error.errors()[0]
    parts = [str(part + 1 if isinstance(part, int) else part) for part in first["loc"]]
    problem, key = first["msg"].removeprefix("Value error, "), ".".join(parts)
    if isinstance(unknown := first.get("ctx", {}).get("error"), UnknownKeyError):
        if parts and unknown.key in kind.model_fields:
            problem = f"'{unknown.key}' belongs to the whole recipe. Put it above any [table]"
        elif not parts and unknown.key in System.model_fields.keys() - {"name", "folder"}:
            problem = f"'{unknown.key}' belongs to one system. Put it in its [[detectors]] table"
        parts.append(unknown.key)
    elif first["type"] not in ("value_error", "missing"):
        problem += f", not {first['input']!r:.60}"
    source = "Options" if settings.get(".".join(parts)) is not None else recipe
    return as_sentence(f"{source}: {key}{': ' if key else ''}{problem}")
