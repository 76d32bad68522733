"""A long score table, read into one score for each scene and system."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np

from ..common.errors import SedbenchError, listing, suggestion
from ..common.files import PathLike
from ..common.limits import SYSTEMS, check_limit
from ..common.tables import column_key
from .arrays import Floats, Indices
from .columns import Columns
from .factors import Factor, cells, first_rows, plain_levels
from .metric import DEFAULT_METRICS, Metric, is_metric_name

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "PathLike | DataFrame"

_NEVER_FACTORS = ("system", "scene", "layout", "replication")
_OF_RECORDINGS = ("recording", "fold", "acoustic_scene", "label", "predicted")
_PAPER_FACTORS = ("polyphony", "ebr", "nec")
_MOST_FACTORS = 12
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Scores:
    metric: Metric
    systems: list[str]
    values: Floats
    """[scene, system]. NaN where the metric is undefined."""
    scene: Factor
    subject: Factor
    """What is drawn independently: the layout, the recording, or else the scene."""
    factors: dict[str, Factor]
    columns: Columns
    rows: Indices
    """[scene, system]: where each value stands in `columns`."""
    notes: list[str]
    """What the reader should know about how the table was read."""

    def where(self, levels: Mapping[str, Sequence[str]]) -> Self:
        """The scenes at these levels of some factors. Factors left with one level are dropped."""
        if not levels:
            return self
        kept = np.all([self.factors[name].among(some) for name, some in levels.items()], axis=0)
        factors = [factor.at(kept) for factor in self.factors.values()]
        return replace(
            self,
            values=self.values[kept],
            scene=self.scene.at(kept),
            subject=self.subject.at(kept),
            factors={factor.name: factor for factor in factors if len(factor) > 1},
            rows=self.rows[kept],
        )

    def is_paired(self, factor: Factor) -> bool:
        return factor.varies_within(self.subject)

    def of_scenes(self, name: str) -> Factor:
        """A column that says something about each scene."""
        return _of_scenes(self.columns, Factor.of(name, self.columns.filled(name)), self.rows)

    def undefined(self) -> SedbenchError | None:
        """The complaint about empty cells, if there are any."""
        empty = np.argwhere(np.isnan(self.values))
        if not len(empty):
            return None
        scene, system = empty[0].tolist()
        more = f", and in {len(empty) - 1:,} more cells" if len(empty) > 1 else ""
        return self.columns.error(
            self.rows.item(scene, system),
            f"{self.metric.name} is empty or NaN for system '{self.systems[system]}' on scene "
            f"'{self.scene.level(scene)}'{more}. Fill it in, remove the scene or the system, or "
            "choose another --metric.",
        )


def read_scores(
    source: Source,
    *,
    metric: str | None = None,
    exclude: Sequence[str] = (),
    factors: Sequence[str] | None = None,
) -> Scores:
    """Read a file or a data frame with a row for each system and scene."""
    columns = open_scores(source)
    return scores_from(columns, metric, exclude, factors)


def open_scores(source: Source) -> Columns:
    if isinstance(source, str | os.PathLike):
        return Columns(source)
    return Columns("The data frame", source.to_csv(sep="\t", index=any(source.index.names)))


def scores_from(
    columns: Columns, metric: str | None, exclude: Sequence[str], factors: Sequence[str] | None
) -> Scores:
    if not len(columns):
        raise SedbenchError(f"{columns.path} has no scores.")
    notes = _exclude(columns, exclude)
    system, scene = (Factor.of(name, columns.filled(name)) for name in ("system", "scene"))
    check_limit(f"{columns.path}: the number of systems", len(system), SYSTEMS)
    rows = _grid(columns, scene, system)
    name = _name(columns, metric or _default_metric(columns))
    values = columns.numbers(name)[rows]
    defined = values[~np.isnan(values)]
    scene = scene.at(rows[:, 0])
    scores = Scores(
        Metric.of(name, defined.min(initial=0), defined.max(initial=0)),
        *(system.levels, values, scene, scene, {}, columns, rows, notes),
    )
    for subject in ("recording", "layout"):
        if subject in columns:
            scores = replace(scores, subject=scores.of_scenes(subject))
    found = _find_factors(scores) if factors is None else _named_factors(scores, factors)
    found = sorted((factor for factor in found if len(factor) > 1), key=_priority)
    check_limit(f"{columns.path}: the number of factors", len(found), _MOST_FACTORS)
    scores = replace(scores, factors={factor.name: factor for factor in found})
    if found or scores.subject.name == "layout":
        _check_versions(scores, chosen=factors is not None)
    return scores


def _exclude(columns: Columns, exclude: Sequence[str]) -> list[str]:
    systems = set(columns.filled("system"))
    for name in exclude:
        if name not in systems:
            raise SedbenchError(
                f"{columns.path} has no system '{name}' to exclude.{suggestion(name, systems)}"
            )
    if not exclude:
        return []
    if systems <= set(exclude):
        raise SedbenchError(f"Every system of {columns.path} is excluded.")
    columns.keep("system", list(systems - set(exclude)))
    return [f"Left out on request: {', '.join(exclude)}."]


def _grid(columns: Columns, scene: Factor, system: Factor) -> Indices:
    """The row of each scene and system. There must be exactly one."""
    cell = cells([scene, system], len(columns))
    first = first_rows(cell)
    for row in np.flatnonzero(first[cell] != np.arange(len(cell)))[:1].tolist():
        raise columns.error(
            row,
            f"system '{system.level(row)}' on scene '{scene.level(row)}' is repeated from line "
            f"{columns.line(first[cell].item(row))}. Keep one, or give the scenes different names.",
        )
    if missing := len(scene) * len(system) - len(first):
        short = np.bincount(scene.codes).argmin()
        absent = np.setdiff1d(np.arange(len(system)), system.codes[scene.codes == short])[0]
        more = f", and {missing - 1:,} more rows are missing" if missing > 1 else ""
        raise SedbenchError(
            f"{columns.path}: the row for system '{system.levels[absent]}' on scene "
            f"'{scene.levels[short]}' is missing{more}. Every system needs every scene."
        )
    return first.reshape(len(scene), len(system))


def _default_metric(columns: Columns) -> str:
    metrics = [key for key in columns.names if is_metric_name(key)]
    preferred = [name for name in DEFAULT_METRICS if name in columns]
    if preferred or len(metrics) == 1:
        return (preferred or metrics)[0]
    others = [name for key, name in columns.names.items() if key not in _NEVER_FACTORS]
    raise SedbenchError(
        f"{columns.path} has no column called score. Choose one with --metric: "
        f"{listing(metrics or others, most=20) or 'it has none to choose from'}."
    )


def _name(columns: Columns, name: str) -> str:
    """Our own names in our spelling, and the user's in theirs."""
    key = column_key(name)
    return key if key in _PAPER_FACTORS or is_metric_name(key) else columns.names.get(key, name)


def _named_factors(scores: Scores, names: Sequence[str]) -> list[Factor]:
    columns, factors = scores.columns, []
    for name in dict.fromkeys(_name(columns, name) for name in names):
        if column_key(name) in ("system", "scene", "layout", column_key(scores.metric.name)):
            raise SedbenchError(f"The column '{name}' cannot be a factor.")
        if any(columns.texts(name)):
            factor = Factor.of(name, plain_levels(columns.filled(name)))
            check_limit(f"{columns.path}: levels of the factor {name}", len(factor), _MOST_LEVELS)
            factors.append(_of_scenes(columns, factor, scores.rows))
    return factors


def _find_factors(scores: Scores) -> list[Factor]:
    columns, names = scores.columns, []
    recorded = scores.subject.name == "recording" or "predicted" in columns
    reserved = (*_NEVER_FACTORS, column_key(scores.metric.name), *_OF_RECORDINGS * recorded)
    for key, name in columns.names.items():
        if key in reserved or key.startswith("measured_"):
            continue
        if is_metric_name(key):
            continue
        factor = Factor.of(name, plain_levels(columns.texts(name)))
        codes = factor.codes[scores.rows]
        if len(factor) == 1:
            continue
        if (codes != codes[:, :1]).any(axis=1).mean() > 0.5:
            reason = "it differs between systems on the same scene"
        elif len(factor) > _MOST_LEVELS or (len(factor) == len(codes) and len(scores.subject) > 2):
            reason = f"it has {len(factor):,} different values"
        elif recorded:
            reason = "recordings are no designed study, unless --factor says so"
        else:
            names.append(name)
            continue
        scores.notes.append(f"The column '{name}' is not taken as a factor: {reason}.")
    return _named_factors(scores, names)


def _of_scenes(columns: Columns, factor: Factor, rows: Indices) -> Factor:
    codes = factor.codes[rows]
    for scene, system in np.argwhere(codes != codes[:, :1])[:1]:
        row, first = rows.item(scene, system), rows.item(scene, 0)
        raise columns.error(
            row,
            f"{factor.name} is '{factor.level(row)}', but line {columns.line(first)} has "
            f"'{factor.level(first)}' for the same scene.",
        )
    return factor.at(rows[:, 0])


def _priority(factor: Factor) -> tuple[int, int, str]:
    """Where factors do not cross, the later one is analysed within the levels of the earlier."""
    known = factor.name in _PAPER_FACTORS
    return _PAPER_FACTORS.index(factor.name) if known else 3, len(factor), factor.name


def _check_versions(scores: Scores, chosen: bool) -> None:
    """Each layout has one scene in each condition under which layouts like it are rendered."""
    subject, count = scores.subject, len(scores.scene)
    paired = [factor for factor in scores.factors.values() if scores.is_paired(factor)]
    version = cells(paired, count)
    cell = cells([subject, *paired], count)
    first = first_rows(cell)

    def condition(scene: int) -> str:
        return "".join(f" at {factor.name} {factor.level(scene)}" for factor in paired)

    for scene in np.flatnonzero(first[cell] != np.arange(count))[:1].tolist():
        problem = (
            f"{subject.name} '{subject.level(scene)}' is repeated{condition(scene)}, in scenes "
            f"'{scores.scene.level(first[cell].item(scene))}' and '{scores.scene.level(scene)}'"
        )
        if not chosen:
            raise SedbenchError(
                f"{scores.columns.path}: {problem}. Add a column that tells them apart."
            )
        scores.notes.append(f"Scenes that no chosen factor tells apart are averaged: {problem}.")

    present = np.zeros((len(subject), version.max() + 1), bool)
    present[subject.codes, version] = True

    def gaps(group: Indices) -> Indices:
        expected = np.zeros((group.max() + 1, present.shape[1]), bool)
        expected[group, version] = True
        return np.argwhere(expected[group[first_rows(subject.codes)]] & ~present)

    # The levels of a paired factor may depend on a layout factor, as those of nec do.
    groups = [factor.codes for factor in scores.factors.values() if not scores.is_paired(factor)]
    for layout, absent in min(map(gaps, [np.zeros(count, np.intp), *groups]), key=len)[:1]:
        raise SedbenchError(
            f"{scores.columns.path}: the scene of {subject.name} '{subject.levels[layout]}'"
            f"{condition(first_rows(version).item(absent))} is missing. Add it, or remove the "
            f"{subject.name}."
        )
