"""A score as a function of EBR or of distance, and the level at which it reaches a given value.

The curve is the closest one that never falls with EBR, or never rises with distance (isotonic
regression), joined by straight lines. Unlike a logistic curve it cannot misfit a system with a
chance floor or an uneven rise. The score to reach is the same for all systems, or else a poor one
would seem to bear noise well.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..arrays import Floats, sum_by
from ..factors import Factor
from ..inputs.class_counts import ClassCounts, measured
from .designs import Design
from .distributions import ALPHA

SWEEP_LEVELS = {"ebr": 5, "distance": 3}
"""With fewer levels, a study is no sweep."""


class Curve(NamedTuple):
    system: str
    best: float
    threshold: float
    """It is -inf where it lies below all the levels, and inf where it lies above them."""
    low: float
    high: float
    fitted: Floats


def is_sweep(design: Design, name: str = "ebr") -> bool:
    if name not in design.factors:
        return False
    factor = design.scores.factors[name]
    is_usable = factor.is_numeric and (name == "ebr" or float(factor.levels[0]) > 0)
    return is_usable and len(factor) >= SWEEP_LEVELS[name] and design.scores.metric.sign > 0


def psychometric_curves(design: Design, criterion: float, name: str = "ebr") -> list[Curve]:
    factor = design.scores.factors[name]
    bands = [
        [(m.mean, m.low, m.high) for m in design.per_level[name, at].means] for at in factor.levels
    ]
    return [
        _curve(system, factor, band, criterion)
        for system, band in zip(design.scores.systems, np.transpose(bands, (1, 2, 0)))
    ]


def class_curves(
    design: Design, counts: ClassCounts, criterion: float, name: str
) -> dict[str, list[Curve]]:
    """Each class's F for each system, pooled at each level. Its error is the jackknife's."""
    scores = design.scores
    factor = design.scores.factors[name]
    subjects = len(design.subject)
    by_system = np.moveaxis(sum_by(scores.models.system, np.moveaxis(counts.values, 1, 0)), 0, 1)
    own = np.zeros((subjects, len(factor), *by_system.shape[1:]))
    np.add.at(own, (design.subject.codes, factor.codes), by_system)
    total = own.sum(axis=0)
    f, without_one = (np.nan_to_num(measured("f", each)) for each in (total, total - own))
    margin = np.sqrt((subjects - 1) * without_one.var(axis=0)) * stdtrit(
        subjects - 1, 1 - ALPHA / 2
    )
    bands = np.transpose([f, f - margin, f + margin], (3, 2, 0, 1))
    occurs = total[..., [0, 2]].sum(axis=(0, 1, 3)) > 0
    return {
        label: [
            _curve(system, factor, band, criterion)
            for system, band in zip(scores.systems, of_class)
        ]
        for label, of_class, is_real in zip(counts.labels, bands, occurs)
        if is_real
    }


def _curve(system: str, factor: Factor, band: Floats, criterion: float) -> Curve:
    """A threshold's interval holds the levels at which the score's interval holds the criterion.

    `band` is [(mean, low, high), level].
    """
    from scipy.optimize import isotonic_regression  # slow to import, and few studies are sweeps

    levels, rises = np.array(factor.levels, float), factor.name == "ebr"

    def crossing(scores: Floats) -> float:
        if np.isnan(scores).any():
            return math.nan
        fitted = isotonic_regression(scores, increasing=rises).x
        if rises:
            return float(np.interp(criterion, fitted, levels, left=-math.inf, right=math.inf))
        # Between distances, the level falls with the logarithm.
        at = np.interp(-criterion, -fitted, np.log(levels), left=-math.inf, right=math.inf)
        return float(np.exp(at) if math.isfinite(at) else at)

    threshold, *ends = map(crossing, band)
    fitted = isotonic_regression(band[0], increasing=rises).x
    low, high = ends[::-1] if rises else ends
    return Curve(system, float(fitted.max()), threshold, low, high, fitted)
