"""The answer in a form for programs, and the check that one system has not become worse."""

import math
from typing import Any, Literal, NamedTuple

from scipy.special import stdtrit

from ..common.errors import SedbenchError, suggestion
from .comparison import Comparison
from .statistics.agreement import agreement
from .statistics.distributions import ALPHA


class Check(NamedTuple):
    """One system against the baseline. The loss is positive where the system is worse."""

    system: str
    baseline: str
    margin: float
    loss: float
    low: float
    high: float
    """The 95 % interval is that of this pair alone, since it was named beforehand."""

    @property
    def verdict(self) -> Literal["worse", "not_worse", "undecided"]:
        if self.low > self.margin:
            return "worse"
        return "not_worse" if self.high <= self.margin else "undecided"

    def sentence(self, comparison: Comparison) -> str:
        metric = comparison.metric
        relation = {"worse": "is", "not_worse": "is not", "undecided": "may or may not be"}
        return (
            f"{self.system} {relation[self.verdict]} worse than {self.baseline} by more than "
            f"{metric.amount(self.margin)}. It loses {metric.change(self.loss)} (95 % interval "
            f"{metric.interval(self.low, self.high)})."
        )


def check_system(comparison: Comparison, system: str, margin: float) -> Check:
    systems, baseline = comparison.scores.systems, comparison.baseline
    if system not in systems:
        raise SedbenchError(f"There is no system '{system}' to check.{suggestion(system, systems)}")
    if baseline is None and len(systems) == 2:
        (baseline,) = set(systems) - {system}
    if baseline is None or baseline == system:
        raise SedbenchError(f"Name the system to check '{system}' against with --baseline.")
    if not (margin >= 0 and comparison.metric.admits(margin)):
        raise SedbenchError(f"The margin is {margin:g}. {comparison.metric.advice_on_units}")
    if not comparison.overall.has_errors:
        raise SedbenchError("With a single score for each system, nothing can be checked.")
    pair = comparison.overall.pair(baseline, system)
    loss, half = pair.difference * comparison.metric.sign, pair.se * stdtrit(pair.df, 1 - ALPHA / 2)
    return Check(system, baseline, margin, loss, float(loss - half), float(loss + half))


def verdict(comparison: Comparison, check: Check | None) -> dict[str, Any]:
    """The content of verdict.json. Values are in the table's own units, and None is undefined."""
    ranked = comparison.ranked
    pairs = [comparison.overall.pair(a, b) for i, a in enumerate(ranked) for b in ranked[i + 1 :]]
    return {
        "metric": comparison.metric.name,
        "better": comparison.metric.better,
        "covers_training": comparison.is_repeated,
        "ranking": [
            _defined(standing._asdict())
            | {"repeats": comparison.repeats_of(standing.system).tolist()}
            for standing in comparison.ranking
        ],
        "pairs": [_defined(pair._asdict()) | {"differs": pair.differs} for pair in pairs],
        "real": comparison.real and _real(comparison, comparison.real),
        "failures": list(comparison.run.info.failures),
        "check": check and check._asdict() | {"verdict": check.verdict},
    }


def _real(simulated: Comparison, real: Comparison) -> dict[str, Any]:
    return {
        "ranking": [_defined(standing._asdict()) for standing in real.ranking],
        "agreement": _defined(agreement(simulated.overall, real.overall)._asdict()),
    }


def _defined(row: dict[str, Any]) -> dict[str, Any]:
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in row.items()
    }
