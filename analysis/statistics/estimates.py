"""Estimated means with their joint uncertainty, and every pairwise comparison among them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..arrays import Floats
from .distributions import (
    ALPHA,
    holm,
    studentized_range_critical,
    studentized_range_sf,
    t_two_sided,
)

ROUNDING = 1e-12
"""Relative to the scores, what is smaller than this is taken for zero."""


class Mean(NamedTuple):
    name: str
    mean: float
    se: float
    df: int
    low: float
    high: float


class Pair(NamedTuple):
    """a - b. `p` and the interval are Tukey-Kramer's, and hold for all pairs at once."""

    a: str
    b: str
    difference: float
    se: float
    df: int
    p: float
    p_holm: float
    p_unadjusted: float
    low: float
    high: float

    @property
    def differs(self) -> bool:
        """The headline's rule. Tukey-Kramer alone is too liberal without sphericity."""
        return self.p < ALPHA and self.p_holm < ALPHA

    def starting_with(self, name: str) -> "Pair":
        if name == self.a:
            return self
        return self._replace(
            a=self.b, b=self.a, difference=-self.difference, low=-self.high, high=-self.low
        )


@dataclass(frozen=True)
class Estimates:
    names: list[str]
    values: Floats
    deviations: Floats
    """Any matrix D for which D'D is the covariance of `values`."""
    df: int

    @cached_property
    def means(self) -> list[Mean]:
        se = self._standard_errors(self.deviations)
        margin = se * stdtrit(self.df, 1 - ALPHA / 2)
        return [
            Mean(name, mean, error, self.df, mean - half, mean + half)
            for name, mean, error, half in zip(
                self.names, self.values.tolist(), se.tolist(), margin.tolist()
            )
        ]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each pair has its own error term, as in emmeans on the multivariate model."""
        count = len(self.names)
        if count < 2:
            return []
        a, b = np.triu_indices(count, 1)
        # Subtracting columns keeps the precision that subtracting covariances would lose.
        gaps = (self.deviations[:, i + 1 :] - self.deviations[:, [i]] for i in range(count - 1))
        se = np.concatenate([self._standard_errors(gap) for gap in gaps])
        difference = self._denoised(self.values[a] - self.values[b])
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(difference == 0, 0, np.abs(difference) / se)
        unadjusted = t_two_sided(t, self.df)
        tukey = studentized_range_sf(t * math.sqrt(2), count, self.df)
        margin = se * studentized_range_critical(count, self.df) / math.sqrt(2)
        numbers = [tukey, holm(unadjusted), unadjusted, difference - margin, difference + margin]
        return [
            Pair(self.names[i], self.names[j], gap, error, self.df, *rest)
            for i, j, gap, error, rest in zip(
                a, b, difference.tolist(), se.tolist(), np.transpose(numbers).tolist()
            )
        ]

    def pair(self, a: str, b: str) -> Pair:
        return self._pairs_by_names[frozenset((a, b))].starting_with(a)

    @cached_property
    def _pairs_by_names(self) -> dict[frozenset[str], Pair]:
        return {frozenset((pair.a, pair.b)): pair for pair in self.pairs}

    def _standard_errors(self, deviations: Floats) -> Floats:
        se = self._denoised(np.linalg.norm(deviations, axis=0))
        return se if self.df else np.full_like(se, np.nan)

    def _denoised(self, values: Floats) -> Floats:
        return np.where(np.abs(values) <= ROUNDING * np.abs(self.values).max(), 0, values)
