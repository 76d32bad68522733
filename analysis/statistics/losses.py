"""What each system loses under each condition, against the same layouts when they are clean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from scipy.special import stdtrit

from .distributions import ALPHA
from .estimates import Estimates


class Loss(NamedTuple):
    """The intervals are Bonferroni's, so all of a study's hold together."""

    system: str
    condition: str
    clean: float
    loss: float
    se: float
    df: float
    low: float
    high: float

    @property
    def is_significant(self) -> bool:
        return self.low > 0 or self.high < 0


def losses(clean: Estimates, conditions: Mapping[str, Estimates], sign: float) -> list[Loss]:
    """`sign` is 1 where a higher score is better, and else -1."""
    level = 1 - ALPHA / (2 * len(conditions) * len(clean.names))
    found = []
    for condition, own in conditions.items():
        for score, (system, change, se, df, *_) in zip(
            clean.values.tolist(), _minus(clean, own).means
        ):
            loss, margin = sign * change, se * float(stdtrit(df, level))
            found.append(Loss(system, condition, score, loss, se, df, loss - margin, loss + margin))
    return found


def _minus(first: Estimates, second: Estimates) -> Estimates:
    """The differences between two sets of estimates, which must have the same subjects."""
    seeds = (
        first.seeds
        and second.seeds
        and first.seeds._replace(deviations=first.seeds.deviations - second.seeds.deviations)
    )
    values, deviations = first.values - second.values, first.deviations - second.deviations
    return replace(first, values=values, deviations=deviations, seeds=seeds)
