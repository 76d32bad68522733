"""What each metric is: its formula, its direction and its title.

A metric is named `<kind>_<measure>`. The kind says what counts as a hit, and the measure what is
made of the counts. Counts are summed before any ratio is taken, and a ratio over nothing is NaN.
A measure whose name ends in `_macro` is the mean over the classes for which it is defined.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]

KINDS = ("onset", "event", "segment", "intersection")
"""The ways in which events are matched."""
FRAME_METRICS = {"psds1": "PSDS 1", "psds2": "PSDS 2", "mpauc": "mpAUC"}
"""The titles of the metrics that need frame scores. Higher is better for each."""
TRADEOFF_METRICS = {
    "average_precision": "average precision",
    "recall_at_budget": "recall at the budget of false alarms",
    "false_alarms_at_recall": "false alarms per hour at the wanted recall",
}
"""These weigh hits against false alarms. Lower is better for the last."""
SWEPT_METRICS = FRAME_METRICS | TRADEOFF_METRICS
"""All that sweep the thresholds, and so have no value for a single scene."""
ALARMS_FOR_A_RATE = 10
"""With fewer, the 95 % interval of a rate reaches beyond half and twice its value."""


class Tally(NamedTuple):
    """Hits, false alarms and misses. A substitution is also a false alarm and a miss."""

    tp: Values
    fp: Values
    fn: Values
    substitutions: Values | int = 0
    """Within one class, nothing can be substituted."""

    @property
    def reference(self) -> Values:
        return self.tp + self.fn

    @property
    def estimate(self) -> Values:
        return self.tp + self.fp


class Measure(NamedTuple):
    title: str
    fraction: Callable[[Tally], tuple[Any, Values]]
    """Gives the numerator and the denominator."""
    is_error_rate: bool = False
    """Lower is better for these, and they can pass 1."""

    def of(self, tally: Tally) -> NDArray[np.float64]:
        return ratio(*self.fraction(tally))


MEASURES = {
    "f": Measure("F-score", lambda n: (2 * n.tp, n.reference + n.estimate)),
    "precision": Measure("precision", lambda n: (n.tp, n.estimate)),
    "recall": Measure("recall", lambda n: (n.tp, n.reference)),
    "er": Measure("error rate", lambda n: (n.fn + n.fp - n.substitutions, n.reference), True),
    "substitution_rate": Measure(
        "substitution rate", lambda n: (n.substitutions, n.reference), True
    ),
    "deletion_rate": Measure(
        "deletion rate", lambda n: (n.fn - n.substitutions, n.reference), True
    ),
    "insertion_rate": Measure(
        "insertion rate", lambda n: (n.fp - n.substitutions, n.reference), True
    ),
}


def ratio(numerator: Any, denominator: Any) -> NDArray[np.float64]:
    """Divide, with NaN where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
