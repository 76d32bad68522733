"""Repeated-measures ANOVA for any mix of within and between factors.

Sums of squares are type III, so groups count equally whatever their size. The results are those
of R's afex and car, and the marginal means are those of emmeans on the multivariate model.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from ..arrays import Floats, Indices, mean_by
from .distributions import ALPHA
from .estimates import ROUNDING, Estimates

Levels = Mapping[str, list[str]]


class Effect(NamedTuple):
    """A row of an ANOVA table. What is undefined is NaN."""

    effect: str
    df1: int
    df2: float
    F: float
    p: float
    mauchly_w: float
    mauchly_p: float
    eps_gg: float
    p_gg: float
    eps_hf: float
    eta2_partial: float
    eta2_generalised: float

    @property
    def is_correctable(self) -> bool:
        """Whether sphericity can fail. With a single contrast within subjects, it cannot."""
        return not math.isnan(self.eps_gg)

    @property
    def is_spherical(self) -> bool:
        """Whether sphericity can be assumed.

        It is not assumed where Mauchly's test is undefined.
        """
        return not self.is_correctable or self.mauchly_p >= ALPHA

    @property
    def is_significant(self) -> bool:
        return (self.p_gg if self.is_correctable else self.p) < ALPHA


class _Error(NamedTuple):
    """The error term of one within-subject effect."""

    squares: float
    mauchly_w: float = math.nan
    mauchly_p: float = math.nan
    eps_gg: float = math.nan
    eps_hf: float = math.nan


class RepeatedMeasures:
    """A fitted model.

    `scores` has an axis for subjects and one for each within factor. `group` is each subject's
    combination of between levels, counted with the last factor fastest. All must occur.
    """

    def __init__(self, scores: Floats, within: Levels, between: Levels, group: Indices) -> None:
        self.within, self.between = dict(within), dict(between)
        self.sizes = np.bincount(group)
        self.df = len(scores) - len(self.sizes)
        self._means = mean_by(group, scores)
        self._residuals = scores - self._means[group]
        self._negligible = ROUNDING**2 * float(np.sum(scores**2))

    @property
    def levels(self) -> dict[str, list[str]]:
        return self.between | self.within

    def effect(self, *factors: str) -> Effect:
        name = ":".join(factor for factor in self.levels if factor in factors)
        return next(effect for effect in self.effects if effect.effect == name)

    @cached_property
    def effects(self) -> list[Effect]:
        return [
            self._effect(between, within)
            for within in _terms(self.within)
            for between in _terms(self.between)
            if between or within
        ]

    def estimates(self, factor: str, at: Mapping[str, str] | None = None) -> Estimates:
        """The means of a factor's levels, at given levels of others and averaged over the rest."""
        groups, cells = self._weights(factor, at)
        means = groups @ self._means.reshape(len(self._means), -1) @ cells
        residuals = self._residuals.reshape(len(self._residuals), -1) @ cells
        spread = np.sqrt(groups**2 @ (1 / self.sizes) / max(self.df, 1))
        if factor in self.within:
            deviations = residuals * spread
        else:  # different subjects, so independent means
            deviations = np.diag(spread * np.linalg.norm(residuals))
        return Estimates(self.levels[factor], means.ravel(), deviations, self.df)

    def _weights(self, factor: str, at: Mapping[str, str] | None) -> tuple[Floats, Floats]:
        """The weights of the groups and of the cells, for each level of the factor."""

        def weights(factors: Levels) -> Floats:
            rows = []
            for name, levels in factors.items():
                each = np.eye(len(levels))
                if name == factor:
                    rows.append(each)
                elif at and name in at:
                    rows.append(each[[levels.index(at[name])]])
                else:
                    rows.append(each.mean(axis=0, keepdims=True))
            return _kronecker(rows)

        return weights(self.between), weights(self.within).T

    def _effect(self, between: list[str], within: list[str]) -> Effect:
        estimate, error = self._standardised(self._means, between, within), self._error(within)
        squares = np.float64(total if (total := estimate @ estimate) > self._negligible else 0)
        df1 = estimate.size
        df2 = self.df * math.prod(len(self.within[factor]) - 1 for factor in within)
        with np.errstate(divide="ignore", invalid="ignore"):
            f = float(squares / error.squares * df2 / df1)
            partial = float(squares / (squares + error.squares))
            generalised = float(squares / (squares + np.sum(self._residuals**2)))
        p, p_gg = (float(fdtrc(df1 * eps, df2 * eps, f)) for eps in (1, error.eps_gg))
        return Effect(
            *(":".join(between + within), df1, df2, f, p, error.mauchly_w, error.mauchly_p),
            *(error.eps_gg, p_gg, error.eps_hf, partial, generalised),
        )

    def _standardised(self, means: Floats, between: list[str], within: list[str]) -> Floats:
        """An effect's contrasts of the group means, scaled so that their squares add up to its SS.

        SS = trace of (LM)' (L diag(1/n) L')^-1 (LM), for group means M and contrasts L.
        """
        groups = _kronecker(
            [
                _helmert(len(levels))[slice(1, None) if name in between else slice(1)]
                for name, levels in self.between.items()
            ]
        )
        root = np.linalg.cholesky(groups / self.sizes @ groups.T)
        return np.linalg.solve(root, groups @ self._contrasts(_rotated(means), within)).ravel()

    def _contrasts(self, rotated: Floats, within: list[str]) -> Floats:
        part = (slice(None), *(slice(1, None) if f in within else 0 for f in self.within))
        return rotated[part].reshape(len(rotated), -1)

    @cached_property
    def _rotated_residuals(self) -> Floats:
        return _rotated(self._residuals)

    def _error(self, within: list[str]) -> _Error:
        """Sphericity, from the eigenvalues of the contrasts' error matrix."""
        residuals = self._contrasts(self._rotated_residuals, within)
        squares, n, d = float(np.sum(residuals**2)), self.df, residuals.shape[1]
        if squares <= self._negligible:
            return _Error(0)
        if d == 1:
            return _Error(squares)
        shares = np.linalg.svd(residuals / math.sqrt(squares), compute_uv=False) ** 2
        gg = 1 / (d * float(np.sum(shares**2)))
        room = d * (n - d * gg)
        hf = min(1, ((n + 1) * d * gg - 2) / room) if room > 1e-9 else 1
        if d > n or shares[-1] < 1e-20:
            return _Error(squares, eps_gg=gg, eps_hf=hf)
        log_w = float(np.log(d * shares).sum())
        p = _mauchly_p(log_w, n, d, cells=self._means[0].size)
        return _Error(squares, math.exp(log_w), p, gg, hf)


def _mauchly_p(log_w: float, n: int, d: int, cells: int) -> float:
    """The chi-squared approximation with its second-order term, in the form that R uses."""
    rho = 1 - (2 * d**2 + d + 2) / (6 * d * n)
    weight = (d + 2) * (d - 1) * (d - 2) * (2 * d**3 + 6 * d**2 + 3 * cells + 2)
    weight /= 288 * (n * d * rho) ** 2
    df = d * (d + 1) / 2 - 1
    first, second = chdtrc([df, df + 4], max(0, -n * rho * log_w))
    return min(1, float(first + weight * (second - first)))


def _terms(factors: Levels) -> Iterator[list[str]]:
    """Every subset of the factors that vary, the empty one first."""
    names = [name for name, levels in factors.items() if len(levels) > 1]
    for chosen in product((False, True), repeat=len(names)):
        yield [name for name, is_in in zip(names, reversed(chosen)) if is_in]


@cache
def _helmert(size: int) -> Floats:
    """An orthonormal basis: the mean, then contrasts."""
    rows = np.tri(size, k=-1) - np.diag(np.arange(size))
    rows[0] = 1
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _rotated(scores: Floats) -> Floats:
    """Put each within factor's axis into its Helmert basis, in which every effect is a slice."""
    for size in scores.shape[1:]:
        scores = np.moveaxis(scores, 1, -1) @ _helmert(size).T
    return scores


def _kronecker(matrices: list[Floats]) -> Floats:
    return np.asarray(reduce(np.kron, matrices, np.ones((1, 1))), float)
