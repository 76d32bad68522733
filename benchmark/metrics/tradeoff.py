"""Hits against false alarms as the threshold falls, and the figures that follow from that.

Events are matched by intersection, as for `intersection_f`: a detection is a false alarm unless
events of its class cover the share DTC of it, and an event is a hit if the other detections cover
the share GTC of it. At each threshold, for one class,

    recall    = hits / events
    precision = hits / (hits + false alarms)

Average precision is the mean, over recall from 0 to 1, of the best precision at that recall or
above. A system that gives events has a single threshold. A system's figure is the mean over its
classes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import SedbenchError
from ...common.measures import ratio
from .psd_roc import Values

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Goals:
    false_alarm_budget: float = 10
    """For each class, per hour."""
    wanted_recall: float = 0.8

    def __post_init__(self) -> None:
        if not 0 < self.false_alarm_budget < np.inf:
            raise SedbenchError("The budget of false alarms per hour must be above 0.")
        if not 0 < self.wanted_recall <= 1:
            raise SedbenchError(
                f"The wanted recall must be above 0 and at most 1, not {self.wanted_recall:g}."
            )


class Tradeoff(NamedTuple):
    """One class's counts where its scores are at least each threshold.

    The counts may have a leading axis of resamples, and the figures then have it too.
    """

    thresholds: Values
    """Falling."""
    hits: Values
    false_alarms: Values
    events: Any
    hours: Any

    @property
    def recall(self) -> Values:
        return ratio(self.hits, np.expand_dims(self.events, -1))

    @property
    def precision(self) -> Values:
        return np.nan_to_num(ratio(self.hits, self.hits + self.false_alarms))

    @property
    def false_alarms_per_hour(self) -> Values:
        return self.false_alarms / np.expand_dims(self.hours, -1)

    def average_precision(self) -> Values:
        # Recall can fall again, where a low threshold joins detections into one that is too long.
        order = np.argsort(-self.precision, axis=-1, kind="stable")
        precision, recall = (
            np.take_along_axis(v, order, -1) for v in (self.precision, self.recall)
        )
        gained = np.diff(np.maximum.accumulate(recall, axis=-1), axis=-1, prepend=0)
        return np.sum(gained * precision, axis=-1)

    def recall_at(self, false_alarms_per_hour: float) -> Values:
        """The best that any threshold gives within that budget."""
        is_within = self.false_alarms_per_hour <= false_alarms_per_hour + _ROUNDING
        return np.max(self.recall * is_within, axis=-1, initial=0)

    def false_alarms_at(self, recall: float) -> Values:
        """The fewest per hour with which any threshold reaches that recall, or else infinity."""
        reaches = self.recall >= recall - _ROUNDING
        return np.min(self.false_alarms_per_hour, axis=-1, initial=np.inf, where=reaches)

    def figures(self, goals: Goals) -> Values:
        """The values of TRADEOFF_METRICS, in that order.

        They are NaN if the class has no events.
        """
        figures = [
            self.average_precision(),
            self.recall_at(goals.false_alarm_budget),
            self.false_alarms_at(goals.wanted_recall),
        ]
        return np.where(self.events > 0, figures, np.nan)

    def threshold_for(self, metric: str, goals: Goals) -> float | None:
        """A threshold that scores must pass to meet a goal. None if nothing is ever found.

        Where a range of thresholds does equally well, this is its middle, since new audio will
        differ a little either way.
        """
        if not self.hits.any():
            return None
        rate, recall = self.false_alarms_per_hour, self.recall
        if metric == "recall_at_budget":
            has_overspent = np.maximum.accumulate(rate) > goals.false_alarm_budget + _ROUNDING
            if has_overspent[0]:
                return float(self.thresholds[0])
            merit = np.where(has_overspent, -1, recall)
        else:
            reaches = recall >= min(goals.wanted_recall, recall.max()) - _ROUNDING
            merit = np.where(reaches, -rate, -np.inf)
        first = int(merit.argmax())
        end = first + int(np.argmin(np.append(merit[first:] == merit[first], False)))
        lowest = self.thresholds[min(end, len(merit) - 1)]
        below_first = np.nextafter(np.float32(self.thresholds[first]), np.float32(-np.inf))
        return float(min((self.thresholds[first] + lowest) / 2, below_first))


def mean_figures(classes: Mapping[str, Tradeoff], goals: Goals) -> Values:
    """[metric, ...]: the mean over the classes that have events."""
    figures = np.array([each.figures(goals) for each in classes.values()])
    return ratio(np.nansum(figures, axis=0), np.sum(~np.isnan(figures), axis=0))
