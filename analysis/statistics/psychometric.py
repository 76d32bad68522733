"""Each system's score as a function of EBR, and the EBR at which it reaches half its best.

The curve is the closest one that never falls (isotonic regression), joined by straight lines.
Unlike a logistic curve it cannot misfit a system with a chance floor or an uneven rise.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from ..arrays import Floats, mean_by
from .bootstrap import resampled_weights
from .designs import Design
from .distributions import ALPHA

SWEEP_LEVELS = 5
"""With fewer levels of EBR, a study is no sweep."""


class Curve(NamedTuple):
    system: str
    best: float
    threshold: float
    """NaN where the sweep does not cross half of `best`."""
    low: float
    """Minus infinity where the interval reaches below the sweep."""
    high: float
    fitted: Floats


def is_sweep(design: Design) -> bool:
    if "ebr" not in design.factors:
        return False
    ebr = design.scores.factors["ebr"]
    return ebr.is_numeric and len(ebr) >= SWEEP_LEVELS and design.scores.metric.sign > 0


def psychometric_curves(design: Design) -> list[Curve]:
    """Intervals are percentiles over resampled layouts, widened as a t interval would be."""
    from scipy.optimize import isotonic_regression

    scores, ebr = design.scores, design.scores.factors["ebr"]
    levels, paired = np.array(ebr.levels, float), scores.is_paired(ebr)
    observed, resampled, count = [], [], len(design.subject)
    for code, level in enumerate(ebr.levels):
        at = scores.where({"ebr": [level]})
        layouts = mean_by(at.subject.codes, at.values)
        # Levels that share their layouts must also share the draws.
        blocks = resampled_weights(len(layouts), seed=0 if paired else code)
        resampled.append(np.concatenate([block @ layouts for block in blocks]) / len(layouts))
        observed.append(design.per_level["ebr", level].values)
        resampled[-1] += observed[-1] - layouts.mean(axis=0)  # unequal groups count equally
        count = min(count, len(layouts))
    tail = ndtr(stdtrit(design.model.df, ALPHA / 2) * math.sqrt(count / max(count - 1, 1)))
    curves = []
    for system, means, draws in zip(
        scores.systems, np.transpose(observed), np.transpose(resampled)
    ):
        fitted = isotonic_regression(means).x
        threshold, low, high = _half_way(levels, fitted), math.nan, math.nan
        if math.isinf(threshold):
            threshold = math.nan
        elif count > 1:
            again = [_half_way(levels, isotonic_regression(draw).x) for draw in draws]
            low, high = np.quantile(again, [tail, 1 - tail], method="nearest").tolist()
        curves.append(Curve(system, float(fitted[-1]), threshold, low, high, fitted))
    return curves


def _half_way(levels: Floats, curve: Floats) -> float:
    """Infinite where the crossing lies outside the sweep, with the sign of that side."""
    if curve[-1] <= 0:
        return math.inf
    return float(np.interp(curve[-1] / 2, curve, levels, left=-math.inf))
