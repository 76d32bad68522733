"""Counts of hits and errors, and the measures that follow from them.

    precision = TP / estimated        recall = TP / reference
    F = 2 TP / (reference + estimated)
    ER = (substitutions + deletions + insertions) / reference

Counts are summed before any ratio is taken. A ratio over nothing is NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.events import Indices
from .timeline import sum_by

Measures = dict[str, NDArray[np.float64]]


class Counts(NamedTuple):
    """Hits, and how many events or active segments there are on each side."""

    tp: Indices
    reference: Indices
    estimate: Indices

    @property
    def fp(self) -> Indices:
        return self.estimate - self.tp

    @property
    def fn(self) -> Indices:
        return self.reference - self.tp

    def sum_by(self, group: Indices, groups: int) -> "Counts":
        return Counts(*(sum_by(group, column, groups) for column in self))


def f_measures(counts: Counts, like_sed_eval: bool) -> Measures:
    tp, reference, estimate = counts
    f = ratio(2 * tp, reference + estimate)
    if like_sed_eval:  # it goes through precision and recall, so it needs both
        f[(reference == 0) | (estimate == 0)] = np.nan
    return {"f": f, "precision": ratio(tp, estimate), "recall": ratio(tp, reference)}


def error_rates(counts: Counts, substitutions: Indices | None = None) -> Measures:
    """Within one class nothing can be substituted."""
    swapped = 0 if substitutions is None else substitutions
    errors = {
        "er": counts.fn + counts.fp - swapped,
        "substitution_rate": substitutions,
        "deletion_rate": counts.fn - swapped,
        "insertion_rate": counts.fp - swapped,
    }
    return {name: ratio(n, counts.reference) for name, n in errors.items() if n is not None}


def mean_by(group: Indices, values: NDArray[np.float64], groups: int) -> NDArray[np.float64]:
    """The mean of each group's values that are defined."""
    defined = ~np.isnan(values)
    total = np.bincount(group[defined], values[defined], groups)
    return ratio(total, np.bincount(group[defined], minlength=groups))


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> NDArray[np.float64]:
    undefined = np.full(len(numerator), np.nan)
    return np.divide(numerator, denominator, out=undefined, where=denominator > 0)
