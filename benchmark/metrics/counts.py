"""Counts of hits and errors, and their measures as `common/measures.py` defines them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.events import Indices
from ...common.measures import MEASURES, Tally, ratio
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
    tally = Tally(counts.tp, counts.fp, counts.fn)
    measures = {name: each.of(tally) for name, each in MEASURES.items() if not each.is_error_rate}
    if like_sed_eval:  # it goes through precision and recall, so it needs both
        measures["f"][(counts.reference == 0) | (counts.estimate == 0)] = np.nan
    return measures


def error_rates(counts: Counts, substitutions: Indices | None = None) -> Measures:
    """The error rates. For single classes give no `substitutions`, as a class can have none."""
    tally = Tally(counts.tp, counts.fp, counts.fn, 0 if substitutions is None else substitutions)
    rates = {name: each.of(tally) for name, each in MEASURES.items() if each.is_error_rate}
    if substitutions is None:
        del rates["substitution_rate"]
    return rates


def mean_by(group: Indices, values: NDArray[np.float64], groups: int) -> NDArray[np.float64]:
    """The mean of each group's values that are defined."""
    defined = ~np.isnan(values)
    total = np.bincount(group[defined], values[defined], groups)
    return ratio(total, np.bincount(group[defined], minlength=groups))
