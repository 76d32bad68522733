"""The rows of tradeoffs.csv and tradeoff_curves.csv."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...common.measures import TRADEOFF_METRICS
from ..metrics.tradeoff import Goals, Tradeoff

CLASS_COLUMNS = (
    *("label", "events", "hours", "false_alarm_budget", "wanted_recall"),
    *(f"{name}{end}" for name in TRADEOFF_METRICS for end in ("", "_low", "_high")),
)
CURVE_COLUMNS = "label", "threshold", "recall", "precision", "false_alarms_per_hour"

_CURVE_POINTS = 200


def class_rows(
    classes: Mapping[str, Tradeoff], resampled: Mapping[str, Tradeoff], goals: Goals
) -> list[list[Any]]:
    """A row for each class. It has 95 % percentile intervals if the clips were resampled."""
    rows = []
    for label, own in classes.items():
        row = [label, own.events, own.hours, goals.false_alarm_budget, goals.wanted_recall]
        draws = resampled[label].figures(goals) if resampled else [np.empty(0)] * 3
        for value, drawn in zip(own.figures(goals).tolist(), draws):
            drawn = drawn[~np.isnan(drawn)]
            ends = np.quantile(drawn, [0.025, 0.975], method="nearest") if len(drawn) else ()
            row += [plain(each) for each in (value, *ends, None, None)[:3]]
        rows.append(row)
    return rows


def curve_rows(classes: Mapping[str, Tradeoff], has_scores: bool) -> list[list[Any]]:
    """The thresholds at which recall reaches a new height."""
    rows = []
    for label, own in classes.items():
        (rising,) = np.nonzero(np.diff(np.maximum.accumulate(own.hits), prepend=0))
        spread = np.linspace(0, len(rising) - 1, min(len(rising), _CURVE_POINTS)).round()
        columns = own.thresholds, own.recall, own.precision, own.false_alarms_per_hour
        for threshold, *point in np.column_stack(columns)[rising[spread.astype(int)]].tolist():
            rows.append([label, threshold if has_scores else None, *point])
    return rows


def plain(value: float | None) -> float | None:
    """A recall that is never reached has no rate of false alarms."""
    return float(value) if value is not None and np.isfinite(value) else None
