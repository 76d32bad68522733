"""What a number in a recipe may be drawn from.

A distribution is its quantile function. A layout keeps the quantile that it drew for an event, so
the event has the same rank at every level of a paired factor.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate
from statistics import NormalDist
from typing import Any, TypeAlias

from ...common.errors import suggestion

Distribution: TypeAlias = Callable[[float], Any]

_GREATEST_POISSON_MEAN = 10_000


def uniform(low: float, high: float) -> Distribution:
    _require(low <= high, "low must not exceed high")
    return lambda quantile: low + quantile * (high - low)


def normal(mean: float, sd: float) -> Distribution:
    return truncnorm(mean, sd, -math.inf, math.inf)


def truncnorm(mean: float, sd: float, low: float, high: float) -> Distribution:
    _require(sd > 0 and low < high, "sd must be positive, and low below high")
    curve = NormalDist(mean, sd)
    # Five deviations bound every draw, so that a recipe can be checked before it is used.
    first, last = curve.cdf(max(low, mean - 5 * sd)), curve.cdf(min(high, mean + 5 * sd))
    _require(first < last, "low and high are too far from the mean")
    return lambda quantile: min(max(curve.inv_cdf(first + quantile * (last - first)), low), high)


def lognormal(mean: float, sd: float) -> Distribution:
    """`mean` and `sd` are those of the values, and not of their logarithms."""
    _require(mean > 0 and sd > 0, "mean and sd must be positive")
    variance = math.log1p((sd / mean) ** 2)
    logarithm = normal(math.log(mean) - variance / 2, math.sqrt(variance))
    return lambda quantile: math.exp(logarithm(quantile))


def exponential(mean: float) -> Distribution:
    _require(mean > 0, "mean must be positive")
    return lambda quantile: -mean * math.log1p(-quantile * (1 - 1e-7))


def poisson(mean: float) -> Distribution:
    _require(
        0 < mean <= _GREATEST_POISSON_MEAN, f"mean must be above 0, up to {_GREATEST_POISSON_MEAN}"
    )
    counts = range(math.ceil(mean + 6 * math.sqrt(mean) + 6))
    chances = [math.exp(n * math.log(mean) - mean - math.lgamma(n + 1)) for n in counts]
    return weighted(counts, chances)


def choice(*values: Any) -> Distribution:
    return weighted(values, [1] * len(values))


def weighted(values: Sequence[Any], weights: Sequence[float]) -> Distribution:
    _require(bool(values), "needs at least one value")
    bounds = list(accumulate(weights))
    return lambda quantile: values[bisect(bounds, quantile * bounds[-1], hi=len(values) - 1)]


DISTRIBUTIONS: dict[str, Callable[..., Distribution]] = {
    make.__name__: make
    for make in (uniform, normal, truncnorm, lognormal, exponential, poisson, choice)
}


def distribution(value: Any) -> Distribution:
    """The distribution of a constant, or of a table such as `{uniform = [-6, 6]}`."""
    if not isinstance(value, dict):
        return lambda _: value
    _require(len(value) == 1, "a distribution has one name, as in {uniform = [-6, 6]}")
    ((name, arguments),) = value.items()
    if name not in DISTRIBUTIONS:
        raise ValueError(f"unknown distribution '{name}'.{suggestion(name, DISTRIBUTIONS)}")
    make = DISTRIBUTIONS[name]
    try:
        return make(*(arguments if isinstance(arguments, list) else [arguments]))
    except (TypeError, OverflowError):
        names = make.__code__.co_varnames[: make.__code__.co_argcount]
        raise ValueError(f"{name} takes the numbers [{', '.join(names)}]") from None


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
