"""Which columns of a score table are the factors of a study, and whether the study is whole."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...common.errors import SedbenchError
from ...common.formats.cells import column_key
from ...common.limits import check_limit
from ..arrays import Indices
from ..factors import PAPER_FACTORS, Factor, cells, first_rows, plain_levels
from ..metric import is_metric_name
from .scores import IDENTIFIERS, Scores, column_name

_OF_RECORDINGS = ("recording", "fold", "acoustic_scene", "label", "predicted")
_NEVER_FACTORS = ("system", "scene", "layout", "repeat", "seed")
_MOST_FACTORS = 12
_MOST_LEVELS = 100


def with_factors(scores: Scores, names: Sequence[str] | None) -> Scores:
    """Add the named factors, or else all that the table has. A column of one level is none."""
    found = _find_factors(scores) if names is None else _named_factors(scores, names)
    found = sorted((factor for factor in found if len(factor) > 1), key=_priority)
    check_limit(f"{scores.columns.path}: the number of factors", len(found), _MOST_FACTORS)
    scores = replace(scores, factors={factor.name: factor for factor in found})
    if scores.is_designed:
        _check_versions(scores, chosen=names is not None)
    return scores


def _named_factors(scores: Scores, names: Sequence[str]) -> list[Factor]:
    columns, factors = scores.columns, []
    for name in dict.fromkeys(column_name(columns, name) for name in names):
        if column_key(name) in (*_NEVER_FACTORS, column_key(scores.metric.name)):
            raise SedbenchError(f"The column '{name}' cannot be a factor.")
        if any(columns.texts(name)):
            factor = Factor.of(name, plain_levels(columns.filled(name)))
            check_limit(f"{columns.path}: levels of the factor {name}", len(factor), _MOST_LEVELS)
            factors.append(scores.of_scenes(factor))
    return factors


def _find_factors(scores: Scores) -> list[Factor]:
    columns, names = scores.columns, []
    reserved = {*IDENTIFIERS, column_key(scores.metric.name)}
    if scores.is_of_recordings:
        reserved.update(_OF_RECORDINGS)
    for key, name in columns.names.items():
        if key in reserved or key.startswith("measured_") or is_metric_name(key):
            continue
        factor = Factor.of(name, plain_levels(columns.texts(name)))
        codes = factor.codes[scores.rows]
        if len(factor) == 1:
            continue
        if (codes != codes[:, :1]).any(axis=1).mean() > 0.5:
            reason = "it differs between systems on the same scene"
        elif len(factor) > _MOST_LEVELS or (len(factor) == len(codes) and len(scores.subject) > 2):
            reason = f"it has {len(factor):,} different values"
        elif scores.is_of_recordings:
            reason = "recordings are no designed study, unless --factor says so"
        else:
            names.append(name)
            continue
        scores.notes.append(f"The column '{name}' is not taken as a factor: {reason}.")
    return _named_factors(scores, names)


def _priority(factor: Factor) -> tuple[int, int, str]:
    """Where factors do not cross, the later one is analysed within the levels of the earlier."""
    known = factor.name in PAPER_FACTORS
    return PAPER_FACTORS.index(factor.name) if known else 3, len(factor), factor.name


def _check_versions(scores: Scores, chosen: bool) -> None:
    """Each layout has one scene in each condition under which layouts like it are rendered."""
    subject, count = scores.subject, len(scores.scene)
    paired = [factor for factor in scores.factors.values() if scores.is_paired(factor)]
    version = cells(paired, count)
    cell = cells([subject, *paired], count)
    first = first_rows(cell)

    def condition(scene: int) -> str:
        return "".join(f" at {factor.name} {factor.level(scene)}" for factor in paired)

    if (is_repeated := first[cell] != np.arange(count)).any():
        scene = int(is_repeated.argmax())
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
    missing = min(map(gaps, [np.zeros(count, np.intp), *groups]), key=len)
    if len(missing):
        layout, absent = missing[0]
        raise SedbenchError(
            f"{scores.columns.path}: the scene of {subject.name} '{subject.levels[layout]}'"
            f"{condition(first_rows(version).item(absent))} is missing. Add it, or remove the "
            f"{subject.name}."
        )
