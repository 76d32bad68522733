"""Hits, false alarms and misses for each scene, model and class."""

from dataclasses import dataclass

import numpy as np

from ...common.measures import MEASURES, Tally, ratio
from ..arrays import Floats, sum_by
from ..factors import Factor
from .columns import Columns
from .scores import Scores


@dataclass(frozen=True)
class ClassCounts:
    kind: str
    labels: list[str]
    values: Floats
    """[scene, model, class, (tp, fp, fn)]"""

    def pooled(self, scores: Scores) -> tuple[list[str], Floats]:
        """The reference's classes, and their counts over all scenes as [system, class, 3]."""
        totals = sum_by(scores.models.system, self.values.sum(axis=0))
        # A label that only some system gave is no class of the study.
        in_reference = np.flatnonzero(totals[..., [0, 2]].sum(axis=(0, 2)))
        return [self.labels[index] for index in in_reference], totals[:, in_reference]


def read_class_counts(columns: Columns, scores: Scores) -> ClassCounts | None:
    """The counts behind the table's metric, or else those of onset matching.

    There are none unless every model has some.
    """
    kind = scores.metric.kind if f"{scores.metric.kind}_tp" in columns else "onset"
    counts = np.column_stack([columns.numbers(f"{kind}_{name}") for name in ("tp", "fp", "fn")])
    if len(bad := np.flatnonzero(~(counts >= 0).all(axis=1))):
        raise columns.error(bad.item(0), "a count is empty or negative.")
    scene, model = scores.locate(columns)
    known = (scene >= 0) & (model >= 0)
    if len(set(model[known].tolist())) < len(scores.models.names):
        return None
    label = Factor.of("label", columns.filled("label")).at(known)
    values = np.zeros((*scores.models.values.shape, len(label), 3))
    np.add.at(values, (scene[known], model[known], label.codes), counts[known])
    return ClassCounts(kind, label.levels, values)


def measured(measure: str, counts: Floats) -> Floats:
    """A measure of counts [..., (tp, fp, fn)], with no substitutions."""
    return MEASURES[measure].of(Tally(*np.moveaxis(counts, -1, 0)))


def class_mean(values: Floats) -> Floats:
    """The mean over the classes for which the value is defined."""
    return ratio(np.nansum(values, axis=-1), np.sum(~np.isnan(values), axis=-1))
