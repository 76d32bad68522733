"""A long score table, read into one score for each scene and system.

A `repeat` column says that the whole study was done again, so each repeat has scenes of its own.
A `seed` column says that each system was trained several times, and tested on the same scenes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...common.errors import SedbenchError, listing, suggestion
from ...common.formats.cells import column_key
from ...common.limits import SYSTEMS, check_limit
from ..arrays import Flags, Floats, Indices, mean_by
from ..direction import settle_direction
from ..factors import PAPER_FACTORS, Factor, cells, first_rows
from ..metric import DEFAULT_METRICS, Metric, is_metric_name
from .columns import Columns
from .repetition import Repetition

IDENTIFIERS = ("system", "scene", "layout", "replication", "repeat", "seed")


@dataclass(frozen=True)
class Models:
    """The trained models. A system has one for each of its seeds, or else a single one."""

    names: list[str]
    system: Indices
    """Rising, so a system's models stand together."""
    values: Floats
    """[scene, model]. NaN where the metric is undefined."""
    rows: Indices
    """[scene, model]: where each value stands in the table."""

    @property
    def first(self) -> Indices:
        """Each system's first model."""
        return first_rows(self.system)

    def at(self, scenes: Flags) -> Self:
        return replace(self, values=self.values[scenes], rows=self.rows[scenes])


@dataclass(frozen=True)
class Scores:
    metric: Metric
    systems: list[str]
    models: Models
    scene: Factor
    subject: Factor
    """What is drawn independently within a repeat: the layout, the recording, or else the scene."""
    repeat: Factor | None
    """None unless the study was done more than once, each time with new scenes."""
    factors: dict[str, Factor]
    columns: Columns
    repetition: Repetition
    notes: list[str]
    """What the reader should know about how the table was read."""

    @property
    def has_seeds(self) -> bool:
        return len(self.models.names) > len(self.systems)

    @property
    def values(self) -> Floats:
        """[scene, system], as the mean over a system's seeds."""
        values = self.models.values
        return mean_by(self.models.system, values.T).T if self.has_seeds else values

    @property
    def rows(self) -> Indices:
        """[scene, system]: where the first model's value stands in `columns`."""
        return self.models.rows[:, self.models.first]

    @property
    def is_of_classifiers(self) -> bool:
        return "predicted" in self.columns and "label" in self.columns

    @property
    def is_of_recordings(self) -> bool:
        return self.subject.name == "recording" or "predicted" in self.columns

    @property
    def is_designed(self) -> bool:
        return bool(self.factors) or self.subject.name == "layout"

    def where(self, levels: Mapping[str, Sequence[str]]) -> Self:
        """The scenes at these levels of some factors. Factors left with one level are dropped."""
        if not levels:
            return self
        return self.at(np.all([self.factors[n].among(some) for n, some in levels.items()], axis=0))

    def at(self, scenes: Flags) -> Self:
        factors = [factor.at(scenes) for factor in self.factors.values()]
        return replace(
            self,
            models=self.models.at(scenes),
            scene=self.scene.at(scenes),
            subject=self.subject.at(scenes),
            repeat=self.repeat and self.repeat.at(scenes),
            factors={factor.name: factor for factor in factors if len(factor) > 1},
        )

    def of_repeat(self, index: int) -> Self:
        """One repeat as a study of its own, with each system's first seed."""
        part = self.at(self.repeat.codes == index) if self.repeat else self
        first, models = part.models.first, part.models
        single = Models(self.systems, np.arange(len(first)), models.values[:, first], part.rows)
        return replace(part, models=single, repeat=None)

    def locate(self, columns: Columns) -> tuple[Indices, Indices]:
        """The scene and the model of each row of another table, or -1."""
        return (
            self.repetition.locate_scenes(columns, self.scene.levels),
            self.repetition.locate_models(columns, self.models.names),
        )

    def is_paired(self, factor: Factor) -> bool:
        return factor.varies_within(self.subject)

    def column(self, name: str) -> Factor:
        """A column that says something about each scene."""
        return self.of_scenes(Factor.of(name, self.columns.filled(name)))

    def of_scenes(self, factor: Factor) -> Factor:
        """Turn a level for each row into a level for each scene. A scene's rows must agree."""
        rows = self.rows
        if len(odd := np.argwhere(factor.codes[rows] != factor.codes[rows[:, :1]])):
            scene, system = odd[0]
            row, first = rows.item(scene, system), rows.item(scene, 0)
            raise self.columns.error(
                row,
                f"{factor.name} is '{factor.level(row)}', but line {self.columns.line(first)} has "
                f"'{factor.level(first)}' for the same scene.",
            )
        return factor.at(rows[:, 0])

    def empty_cells(self) -> str:
        """A sentence that names them, if there are any."""
        empty = np.argwhere(np.isnan(self.models.values))
        if not len(empty):
            return ""
        scene, model = empty[0].tolist()
        more = f", and in {len(empty) - 1:,} more cells" if len(empty) > 1 else ""
        return (
            f"{self.columns.path}, line {self.columns.line(self.models.rows.item(scene, model))}: "
            f"{self.metric.name} is empty or NaN for system '{self.models.names[model]}' on scene "
            f"'{self.scene.level(scene)}'{more}."
        )

    def check_defined(self) -> None:
        if empty := self.empty_cells():
            raise SedbenchError(
                f"{empty} Fill it in, remove the scene or the system, or choose another --metric."
            )


def read_scores(columns: Columns, metric: str | None, better: str | None) -> Scores:
    """The scores of a table. Their factors are added later, by `with_factors`."""
    if not len(columns):
        raise SedbenchError(f"{columns.path} has no scores.")
    if "scene" not in columns and ("seed" in columns or "repeat" in columns):
        columns = columns.with_column("scene", "all")  # one score for each training, as in papers
    repetition = Repetition.of(columns)
    system = Factor.of("system", columns.filled("system"))
    check_limit(f"{columns.path}: the number of systems", len(system), SYSTEMS)
    model = repetition.models(columns, system)
    scene = Factor.of("scene", repetition.keys(columns, "scene"))
    rows = _grid(columns, scene, model)
    name = column_name(columns, metric or _default_metric(columns))
    values = columns.numbers(name)[rows]
    defined = values[~np.isnan(values)]
    scene = scene.at(rows[:, 0])
    scores = Scores(
        metric=Metric.of(
            name, defined.min(initial=0), defined.max(initial=0), settle_direction(name, better)
        ),
        systems=system.levels,
        models=Models(model.levels, system.codes[rows[0]], values, rows),
        scene=scene,
        subject=scene,
        repeat=None,
        factors={},
        columns=columns,
        repetition=repetition,
        notes=list(columns.notes),
    )
    for subject in ("recording", "layout"):
        if subject in columns:
            factor = Factor.of(subject, repetition.keys(columns, subject))
            scores = replace(scores, subject=scores.of_scenes(factor))
    if repetition.repeats:
        repeat = replace(scores.column(repetition.repeats), name="repeat")
        scores = replace(scores, repeat=repeat)
    return scores


def without_systems(columns: Columns, exclude: Sequence[str]) -> Columns:
    systems = set(columns.filled("system"))
    for name in exclude:
        if name not in systems:
            raise SedbenchError(
                f"{columns.path} has no system '{name}' to exclude.{suggestion(name, systems)}"
            )
    if exclude and systems <= set(exclude):
        raise SedbenchError(f"Every system of {columns.path} is excluded.")
    return columns.where("system", list(systems - set(exclude)))


def _grid(columns: Columns, scene: Factor, model: Factor) -> Indices:
    """The row of each scene and model. There must be exactly one."""
    cell = cells([scene, model], len(columns))
    first = first_rows(cell)
    if len(repeated := np.flatnonzero(first[cell] != np.arange(len(cell)))):
        row = repeated.item(0)
        raise columns.error(
            row,
            f"system '{model.level(row)}' on scene '{scene.level(row)}' is repeated from line "
            f"{columns.line(first[cell].item(row))}. Keep one. If they are from several trainings, "
            "add a column seed, or a column repeat if the scenes were also drawn again.",
        )
    if missing := len(scene) * len(model) - len(first):
        short = np.bincount(scene.codes).argmin()
        absent = np.setdiff1d(np.arange(len(model)), model.codes[scene.codes == short])[0]
        more = f", and {missing - 1:,} more rows are missing" if missing > 1 else ""
        raise SedbenchError(
            f"{columns.path}: the row for system '{model.levels[absent]}' on scene "
            f"'{scene.levels[short]}' is missing{more}. Every system needs every scene."
        )
    return first.reshape(len(scene), len(model))


def _default_metric(columns: Columns) -> str:
    metrics = [key for key in columns.names if is_metric_name(key)]
    preferred = [name for name in DEFAULT_METRICS if name in columns]
    if preferred or len(metrics) == 1:
        return (preferred or metrics)[0]
    others = [name for key, name in columns.names.items() if key not in IDENTIFIERS]
    raise SedbenchError(
        f"{columns.path} has no column called score. Choose one with --metric: "
        f"{listing(metrics or others, most=20) or 'it has none to choose from'}."
    )


def column_name(columns: Columns, name: str) -> str:
    """Our own names in our spelling, and the user's in theirs."""
    key = column_key(name)
    return key if key in PAPER_FACTORS or is_metric_name(key) else columns.names.get(key, name)
