"""Estimated means with their joint uncertainty, and every pairwise comparison among them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from ..arrays import Floats, Indices, mean_by, sum_by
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
    df: float
    low: float
    high: float


class Pair(NamedTuple):
    """a - b. `p` and the interval are Tukey-Kramer's, and allow for the number of pairs."""

    a: str
    b: str
    difference: float
    se: float
    df: float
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


class SeedSpread(NamedTuple):
    """How far each trained model lies from the mean of its system's seeds."""

    deviations: Floats
    """[model, ...], scaled so that the squares of a system's add up to the variance of its mean."""
    system: Indices

    @classmethod
    def of(cls, values: Floats, system: Indices) -> Self:
        seeds = np.bincount(system)[system]
        centred = values - mean_by(system, values)[system]
        return cls((centred.T / np.sqrt(np.maximum(seeds * (seeds - 1), 1))).T, system)

    def variance(self, deviations: Floats) -> tuple[Floats, Floats]:
        """The variance of each column of deviations, and its degrees of freedom by Welch."""
        parts, df = sum_by(self.system, deviations**2), np.maximum(np.bincount(self.system) - 1, 1)
        total = parts.sum(axis=0)
        shares = parts / np.where(total > 0, total, 1)
        return total, 1 / np.where(total > 0, (shares.T**2 / df).sum(axis=1), 1)


def combined_df(*parts: tuple[Floats | float, Floats | float]) -> Floats:
    """For a sum of (variance, df) parts, as Cochran and Cox weight their critical values.

    Satterthwaite's squared weights call twins different too often when a part has few seeds.
    """
    total = sum(np.asarray(variance) for variance, _ in parts)
    weighted = sum(variance / np.maximum(df, 1e-9) for variance, df in parts)
    return np.where(total > 0, total, 1) / np.where(total > 0, weighted, 1)


@dataclass(frozen=True)
class Estimates:
    names: list[str]
    values: Floats
    deviations: Floats
    """Any matrix D for which D'D is the covariance of `values` over the subjects."""
    df: int
    seeds: SeedSpread | None = None
    """What training again adds to that, where the subjects do not already include it."""

    @classmethod
    def of_samples(cls, names: list[str], samples: Floats) -> Self:
        """The means of independent samples [sample, name]."""
        count, means = len(samples), samples.mean(axis=0)
        scale = math.sqrt(max(1, count * (count - 1)))
        return cls(names, means, (samples - means) / scale, count - 1)

    def over_seeds(self, systems: list[str], system: Indices) -> "Estimates":
        """Combine the estimates of each system's trained models into one for the system."""
        values, deviations = mean_by(system, self.values), mean_by(system, self.deviations.T).T
        if len(systems) == len(system):
            return Estimates(systems, values, deviations, self.df)
        own = SeedSpread.of(self.values, system).deviations
        spread = SeedSpread(np.eye(len(systems))[system] * own[:, np.newaxis], system)
        return Estimates(systems, values, deviations, self.df, spread)

    @property
    def has_errors(self) -> bool:
        """Whether there is anything to estimate an error from."""
        return self.df > 0 or self.seeds is not None

    @cached_property
    def means(self) -> list[Mean]:
        se, df = self._errors(*self._variances(lambda deviations: deviations))
        margin = se * stdtrit(df, 1 - ALPHA / 2)
        return [
            Mean(name, mean, error, freedom, mean - half, mean + half)
            for name, mean, error, freedom, half in zip(
                self.names, self.values.tolist(), se.tolist(), df.tolist(), margin.tolist()
            )
        ]

    @cached_property
    def pair_variances(self) -> tuple[Floats, Floats, Floats]:
        """For each pair: the variance from subjects, that from seeds, and the latter's df."""
        # Subtracting columns keeps the precision that subtracting covariances would lose.
        parts = [
            self._variances(lambda each, i=i: each[:, i + 1 :] - each[:, [i]])
            for i in range(len(self.names))
        ]
        subjects, seeds, df = map(np.concatenate, zip(*parts))
        return subjects, seeds, df

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every pair of systems. Each has its own error term, as in emmeans' multivariate model."""
        count = len(self.names)
        if count < 2:
            return []
        a, b = np.triu_indices(count, 1)
        se, df = self._errors(*self.pair_variances)
        difference = self._denoised(self.values[a] - self.values[b])
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(difference == 0, 0, np.abs(difference) / se)
        unadjusted = t_two_sided(t, df)
        tukey = np.empty(len(t))
        margin = np.empty(len(t))
        for freedom in np.unique(df).tolist():
            own = df == freedom
            tukey[own] = studentized_range_sf(t[own] * math.sqrt(2), count, freedom)
            margin[own] = se[own] * studentized_range_critical(count, freedom) / math.sqrt(2)
        numbers = [tukey, holm(unadjusted), unadjusted, difference - margin, difference + margin]
        return [
            Pair(self.names[i], self.names[j], gap, error, freedom, *rest)
            for i, j, gap, error, freedom, rest in zip(
                a, b, difference.tolist(), se.tolist(), df.tolist(), np.transpose(numbers).tolist()
            )
        ]

    def pair(self, a: str, b: str) -> Pair:
        return self._pairs_by_names[frozenset((a, b))].starting_with(a)

    @cached_property
    def _pairs_by_names(self) -> dict[frozenset[str], Pair]:
        return {frozenset((pair.a, pair.b)): pair for pair in self.pairs}

    def _variances(self, contrasts: Callable[[Floats], Floats]) -> tuple[Floats, Floats, Floats]:
        subjects = np.sum(contrasts(self.deviations) ** 2, axis=0)
        if self.seeds is None:
            return subjects, np.zeros_like(subjects), np.ones_like(subjects)
        return subjects, *self.seeds.variance(contrasts(self.seeds.deviations))

    def _errors(self, subjects: Floats, seeds: Floats, seed_df: Floats) -> tuple[Floats, Floats]:
        """Standard errors, and their degrees of freedom."""
        se = self._denoised(np.sqrt(subjects + seeds))
        if self.seeds is None:
            df: Any = np.full(len(se), self.df)
            return (se if self.df else np.full_like(se, np.nan)), df
        df = combined_df((subjects, max(self.df, 1)), (seeds, seed_df))
        # Rounded down to two digits, so that many pairs share the work on Tukey's distribution.
        step = 10 ** (np.floor(np.log10(df)) - 1)
        return se, np.round(np.floor(df / step + 1e-6) * step, 1)

    def _denoised(self, values: Floats) -> Floats:
        return np.where(np.abs(values) <= ROUNDING * np.abs(self.values).max(), 0, values)
