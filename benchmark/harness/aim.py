"""What tuning and sweeps try to do best at."""

from typing import NamedTuple

from ...common.measures import ALARMS_FOR_A_RATE, SWEPT_METRICS
from ...common.units import Seconds
from ..metrics.tolerances import Tolerances
from ..metrics.tradeoff import Goals


class Aim(NamedTuple):
    metric: str = "onset_f_macro"
    """`accuracy` for classifiers."""
    tolerances: Tolerances = Tolerances()
    goals: Goals = Goals()

    @property
    def kind(self) -> str:
        """The way in which events are matched, or the name of a swept metric."""
        return self.metric if self.metric in SWEPT_METRICS else self.metric.partition("_")[0]

    @property
    def least_tuning_seconds(self) -> Seconds:
        """A threshold for a rate of false alarms needs enough audio to hold some."""
        hours = ALARMS_FOR_A_RATE / self.goals.false_alarm_budget
        return 3600 * hours if self.metric == "recall_at_budget" else 0
