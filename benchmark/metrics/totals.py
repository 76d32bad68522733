"""Counts that add up over clips, and the metrics that follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...common.events import Indices
from .counts import Counts, Measures, error_rates, f_measures, mean_by
from .tolerances import Tolerances

Metrics = dict[str, float | None]
"""Fractions by `<kind>_<measure>`. None is undefined."""


@dataclass(frozen=True)
class Totals:
    labels: list[str]
    rules: Tolerances
    counts: dict[str, Counts]
    """By kind, for each class."""
    substitutions: dict[str, Indices]
    """By kind, as an array of one."""

    def __add__(self, other: Self) -> Self:
        """Add the totals of other clips, which must have the same classes."""
        return replace(
            self,
            counts={k: Counts(*np.add(own, other.counts[k])) for k, own in self.counts.items()},
            substitutions={k: n + other.substitutions[k] for k, n in self.substitutions.items()},
        )

    def pooled(self) -> Metrics:
        group = np.zeros(len(self.labels), np.int64)
        measures = measure_groups(self.counts, self.substitutions, group, 1, self.rules)
        return next(metric_rows(measures))

    def per_class(self) -> dict[str, Metrics]:
        measures: Measures = {}
        for kind, counts in self.counts.items():
            rates = error_rates(counts) if kind in self.substitutions else {}
            of_kind = f_measures(counts, self.rules.like_sed_eval) | rates
            measures |= {f"{kind}_{name}": values for name, values in of_kind.items()}
        return dict(zip(self.labels, metric_rows(measures)))


def measure_groups(
    counts: dict[str, Counts],
    substitutions: dict[str, Indices],
    group: Indices,
    groups: int,
    rules: Tolerances,
) -> Measures:
    """The metrics of each group, from counts that are each of one class in one group."""
    measures: Measures = {}
    for kind, of_classes in counts.items():
        total = of_classes.sum_by(group, groups)
        class_f = f_measures(of_classes, rules.like_sed_eval)["f"]
        overall = f_measures(total, rules.like_sed_eval)
        of_kind = {"f": overall["f"], "f_macro": mean_by(group, class_f, groups)} | overall
        if kind in substitutions:
            of_kind |= error_rates(total, substitutions[kind])
        measures |= {f"{kind}_{name}": values for name, values in of_kind.items()}
    return measures


def metric_rows(measures: Measures) -> Iterator[Metrics]:
    for values in np.column_stack(list(measures.values())):
        yield {name: x if x == x else None for name, x in zip(measures, values.tolist())}
