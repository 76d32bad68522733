"""The PSD-ROC: how many events are found at each rate of false alarms.

For each class and threshold, with rates per hour,

    eFPR = false alarms / total duration
           + alpha_ct * mean over other classes of (cross-triggers / duration of that class)

A class's curve is the best hit rate at or below each eFPR. Over classes,

    eTPR = mean - alpha_st * standard deviation

and PSDS is the mean of eTPR from 0 to `max_efpr`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.errors import SedbenchError
from ...common.units import Seconds
from .intersections import share_of
from .thresholds import Detections
from .timeline import Spans, Ticks

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Scenario:
    dtc: float
    gtc: float
    cttc: float = 0.3
    """The share of a false alarm that another class must cover to make it a cross-trigger."""
    alpha_ct: float = 0.0
    alpha_st: float = 1.0
    max_efpr: float = 100.0

    def __post_init__(self) -> None:
        if not all(0 < share <= 1 for share in (self.dtc, self.gtc, self.cttc)):
            raise SedbenchError("DTC, GTC and CTTC must be above 0 and at most 1.")
        if not (self.alpha_ct >= 0 and self.alpha_st >= 0 and 0 < self.max_efpr < np.inf):
            raise SedbenchError("The alphas cannot be negative, and max_efpr must be above 0.")


class Curve(NamedTuple):
    """A staircase: `etpr[i]` holds from `efpr[i]` on. The last point is at `max_efpr`."""

    efpr: Values
    etpr: Values

    @property
    def area(self) -> float:
        return float((self.etpr[:-1] * np.diff(self.efpr)).sum() / self.efpr[-1])

    def at(self, efpr: Values) -> Values:
        return self.etpr[np.searchsorted(self.efpr, efpr, side="right") - 1]

    def thinned(self, points: int) -> "Curve":
        if len(self.efpr) <= points:
            return self
        efpr = np.linspace(0, self.efpr[-1], points)
        return Curve(efpr, self.at(efpr))


class Steps(NamedTuple):
    """What one class gains as the threshold falls to each value."""

    threshold: NDArray[Any]
    hits: Values
    false_alarms: Values
    cross_triggers: Values
    """As their term of the eFPR."""


class Truth:
    """Each class's reference events in some clips, seen from the times that detections can have."""

    def __init__(self, events: list[Spans], times: Ticks, class_hours: Values) -> None:
        self._events = events
        self._times = times
        self._present = [label for label, spans in enumerate(events) if len(spans.start)]
        self._covered = np.zeros((len(times), len(self._present)), np.int64)
        """[times, present classes]: how much of the line before each time the class covers."""
        for column, label in enumerate(self._present):
            self._covered[:, column] = events[label].covered_until(times)
        others = max(1, len(events) - 1)
        self._trigger_rate = 1 / (others * class_hours[self._present])

    def steps(self, label: int, detections: Detections, scenario: Scenario) -> tuple[Steps, Ticks]:
        """The steps, each with a time within the clip that it comes from."""
        length = self._times[detections.end] - self._times[detections.start]
        relevant = np.zeros(len(length), bool)
        if label in self._present:
            own = self._covered[:, self._present.index(label)].copy()
            relevant = own[detections.end] - own[detections.start] >= share_of(length, scenario.dtc)
        false = np.flatnonzero(~relevant & (length > 0))
        alarms = detections.select(false)
        hits = self._hits(label, detections.select(np.flatnonzero(relevant)), scenario.gtc)
        triggers = np.zeros(len(hits))
        if scenario.alpha_ct:
            rates = self._cross_triggers(label, alarms, share_of(length[false], scenario.cttc))
            triggers = scenario.alpha_ct * alarms.changes(rates)
        gains = hits, alarms.changes(), triggers
        rows = np.flatnonzero(np.any(gains, axis=0) & (detections.thresholds > -np.inf))
        times = np.zeros(len(hits), np.int64)
        times[detections.born] = times[detections.dies] = self._times[detections.start]
        return Steps(detections.thresholds[rows], *(gain[rows] for gain in gains)), times[rows]

    def _cross_triggers(self, label: int, alarms: Detections, least: Ticks) -> Values:
        """What each false alarm adds to the mean rate of cross-triggers on the other classes."""
        overlap = self._covered.take(alarms.end, axis=0)
        overlap -= self._covered.take(alarms.start, axis=0)
        rate = self._trigger_rate * np.not_equal(self._present, label)
        return np.einsum("dc,c->d", overlap >= least[:, None], rate)

    def _hits(self, label: int, relevant: Detections, gtc: float) -> NDArray[Any]:
        """The change in the number of hits at each threshold."""
        events = self._events[label]
        start, end = self._times[relevant.start], self._times[relevant.end]
        first = np.searchsorted(events.end, start, side="right")
        last = np.searchsorted(events.start, end) - 1
        # The events between a detection's first and last lie wholly in it, and in no other.
        hits = relevant.changes(np.maximum(last - first - 1, 0))
        # Those two may be shared, so each one's cover is followed down the thresholds.
        row = np.concatenate((np.arange(len(first)), np.flatnonzero(last > first)))
        event = np.concatenate((first, last[last > first]))
        part = np.minimum(end[row], events.end[event]) - np.maximum(start[row], events.start[event])
        when = np.concatenate((relevant.born[row], relevant.dies[row]))
        event, part = np.tile(event, 2), np.concatenate((part, -part))
        # Unlike lexsort, these are numpy's fast sorts: an unstable one, and one of short integers.
        order = np.argsort(-relevant.thresholds[when])
        short = event[order].astype(np.min_scalar_type(len(events.start)))
        order = order[np.argsort(short, kind="stable")]
        # Every part is taken away again, so the running sum starts each event at 0.
        is_hit = np.cumsum(part[order]) >= share_of(events.length, gtc)[event[order]]
        return hits + np.bincount(when[order], np.diff(is_hit.astype(int), prepend=0), len(hits))


def condensed(steps: Sequence[Steps], duration: Seconds, max_efpr: float) -> Steps:
    """The same gains in order of falling threshold, with fewer steps.

    More clips only add to the eFPR. So where it is past `max_efpr` at several thresholds in a row,
    none of them can ever count, and the first may stand for them all.
    """
    threshold, *gains = map(np.concatenate, zip(*steps))
    order = np.argsort(-threshold)
    threshold = threshold[order]
    rows = np.flatnonzero(threshold != np.append(threshold[1:], np.float32(-np.inf)))
    totals = [np.cumsum(gain[order], dtype=float) for gain in gains]
    is_past = _efpr(totals[1], totals[2], duration)[rows] > max_efpr
    rows = np.delete(rows, 1 + np.flatnonzero(is_past[1:] & is_past[:-1]))
    return Steps(threshold[rows], *(np.diff(total[rows], prepend=0) for total in totals))


def class_curve(steps: Sequence[Steps], events: int, duration: Seconds, max_efpr: float) -> Curve:
    _, *gains = condensed(steps, duration, max_efpr)
    hits, false_alarms, cross_triggers = (np.append(0, np.cumsum(gain)) for gain in gains)
    # Rounding clears what sums of rates that cancel out leave behind.
    efpr = _efpr(false_alarms, cross_triggers, duration).round(9).clip(0)
    efpr, tpr = efpr[efpr < max_efpr], hits[efpr < max_efpr] / events
    order = np.lexsort((-tpr, efpr))
    return _staircase(efpr[order], np.maximum.accumulate(tpr[order]), max_efpr)


def final_efpr(steps: Sequence[Steps], duration: Seconds) -> float:
    """The rate of false alarms at the lowest threshold."""
    parts = (_efpr(part.false_alarms.sum(), part.cross_triggers.sum(), duration) for part in steps)
    return float(sum(parts))


def _efpr(false_alarms: Any, cross_triggers: Any, duration: Seconds) -> Any:
    return false_alarms * 3600 / duration + cross_triggers


def overall_curve(curves: Sequence[Curve], scenario: Scenario) -> Curve:
    efpr = np.unique(np.concatenate([curve.efpr[:-1] for curve in curves]))
    tpr = np.array([curve.at(efpr) for curve in curves])
    etpr = np.maximum(tpr.mean(axis=0) - scenario.alpha_st * tpr.std(axis=0), 0)
    return _staircase(efpr, etpr, scenario.max_efpr)


def _staircase(efpr: Values, tpr: Values, max_efpr: float) -> Curve:
    corners = np.diff(tpr, prepend=-1) != 0
    return Curve(np.append(efpr[corners], max_efpr), np.append(tpr[corners], tpr[-1]))
