"""Each class's average precision, recall and rate of false alarms, over all of a run's repeats."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaincinv, stdtrit

from ..common.labels import name_key
from ..common.measures import ALARMS_FOR_A_RATE, TRADEOFF_METRICS
from .arrays import Floats
from .comparison import Comparison


class Figure(NamedTuple):
    """With its 95 % interval. A rate is infinite where the wanted recall is never reached."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tradeoffs:
    false_alarm_budget: float
    wanted_recall: float
    hours: float
    """Of one repeat's test audio."""
    swept: dict[tuple[str, str], dict[str, Figure]]
    """By system and class, then by metric. Each is at the threshold that is best on the test."""
    as_tuned: dict[tuple[str, str], tuple[float, Figure]]
    """The recall, and the false alarms per hour, at the threshold that the system has."""

    @classmethod
    def of(cls, comparison: Comparison) -> Self | None:
        table = comparison.run.table("tradeoffs.csv", comparison.ranked)
        if table is None:
            return None
        rows: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row, key in enumerate(zip(table.texts("system"), table.texts("label"))):
            rows[key].append(row)
        columns = {
            name: np.column_stack([table.numbers(name + end) for end in ("", "_low", "_high")])
            for name in TRADEOFF_METRICS
        }
        is_redrawn = comparison.scores.repeat is not None
        swept = {
            key: {name: _over_repeats(own[at], is_redrawn) for name, own in columns.items()}
            for key, at in rows.items()
        }
        hours = table.numbers("hours")
        per_repeat = dict(zip(table.texts("repeat"), hours.tolist()))
        as_tuned = _as_tuned(comparison, per_repeat, list(rows))
        budget, recall = (table.numbers(n).item(0) for n in ("false_alarm_budget", "wanted_recall"))
        return cls(budget, recall, float(hours.mean()), swept, as_tuned)

    def hours_needed(self, false_alarms_per_hour: float) -> float | None:
        """The test audio that such a rate takes, if that is more than there is."""
        needed = ALARMS_FOR_A_RATE / false_alarms_per_hour if false_alarms_per_hour else math.inf
        return needed if needed > self.hours * 1.001 else None


def _over_repeats(rows: Floats, is_redrawn: bool) -> Figure:
    """`rows` are [repeat, (value, low, high)], with intervals from resampling that repeat."""
    values = rows[:, 0]
    if np.isnan(values).any():
        return Figure(math.inf, math.nan, math.nan)
    mean = float(values.mean())
    if is_redrawn and len(values) > 1:
        half = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
        return Figure(mean, max(0, mean - half), mean + half)
    low, high = float(rows[:, 1].min()), float(rows[:, 2].max())
    return Figure(mean, low, math.inf if math.isnan(high) and not math.isnan(low) else high)


def _as_tuned(
    comparison: Comparison, hours: dict[str, float], keys: list[tuple[str, str]]
) -> dict[tuple[str, str], tuple[float, Figure]]:
    table = comparison.run.table("class_scores.csv", comparison.ranked)
    if table is None:
        return {}
    counts = np.column_stack([table.numbers(f"intersection_{n}") for n in ("tp", "fp", "fn")])
    totals: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(3))
    for system, label, row in zip(table.texts("system"), table.texts("label"), counts):
        totals[system, name_key(label)] += row
    found = {}
    for system, label in keys:
        hits, alarms, misses = totals[system, name_key(label)].tolist()
        repeats = len(comparison.repeats_of(system))
        heard = sum(list(hours.values())[:repeats])
        if not comparison.scores.repeat:  # the same audio again is no more evidence
            alarms, heard = alarms / repeats, heard / repeats
        if hits + misses:
            found[system, label] = hits / (hits + misses), _poisson_rate(alarms, heard)
    return found


def _poisson_rate(count: float, hours: float) -> Figure:
    """Garwood's exact interval."""
    low = float(gammaincinv(count, 0.025)) if count else 0.0
    return Figure(count / hours, low / hours, float(gammaincinv(count + 1, 0.975)) / hours)
