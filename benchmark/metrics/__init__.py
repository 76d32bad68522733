"""Metrics of sound event detection. The reference comes first in every function."""

from .counts import Counts
from .evaluation import KINDS, Evaluation, Match, count_by_class, evaluate
from .partial_auc import mpauc
from .polyphonic import SCENARIOS, Psds, psds, psds_from_operating_points
from .psd_roc import Curve, Scenario
from .totals import Metrics
from .tradeoff import Tradeoff
from .tradeoff_sweep import tradeoffs

__all__ = [
    "KINDS",
    "SCENARIOS",
    "Counts",
    "Curve",
    "Evaluation",
    "Match",
    "Metrics",
    "Psds",
    "Scenario",
    "Tradeoff",
    "count_by_class",
    "evaluate",
    "mpauc",
    "psds",
    "psds_from_operating_points",
    "tradeoffs",
]
