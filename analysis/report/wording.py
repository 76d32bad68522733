"""Results in the form that papers use."""

import math
from collections.abc import Sequence

from ...common.scene_settings import SOUNDS_PER_CLASS
from ..metric import Metric
from ..statistics.anova import Effect
from ..statistics.estimates import Pair

_NAMES = {"ebr": "EBR", SOUNDS_PER_CLASS: "training sounds per class"}
_GLOSSES = {"ebr": "event-to-background ratio", "nec": "events per class"}


def fixed(value: float, decimals: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}"


def fraction(value: float) -> str:
    """A number that cannot exceed 1, written without its leading zero."""
    return "< .001" if value < 0.001 else fixed(value, 3).removeprefix("0")


def p_value(p: float, name: str = "p") -> str:
    return f"{name} {'' if p < 0.001 else '= '}{fraction(p)}"


def statistic(value: float) -> str:
    return fixed(value, 2 if value < 10 else 1)


def f_test(effect: Effect, corrected: bool = True) -> str:
    """F(9, 144) = 12.3, p_gg < .001"""
    if math.isnan(effect.F):
        return "nothing varies, so F is undefined"
    if math.isinf(effect.F):
        return "the effect is the same for every subject, so F is infinite"
    corrected = corrected and effect.is_correctable
    p = p_value(effect.p_gg, "p_gg") if corrected else p_value(effect.p)
    return f"F({effect.df1}, {effect.df2:.10g}) = {statistic(effect.F)}, {p}"


def lead(pair: Pair, metric: Metric) -> str:
    """How far apart two means are, with the interval: 4.1 points (95 % interval 2.0 to 6.2)."""
    pair = pair.starting_with(pair.a if pair.difference >= 0 else pair.b)
    return f"{metric.gap(pair.difference)} (95 % interval {metric.interval(pair.low, pair.high)})"


def joined(names: Sequence[str], most: int = 15) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def factor_name(name: str) -> str:
    return _NAMES.get(name, name)


def factor_gloss(name: str, *details: str) -> str:
    """A factor's name in words, with its abbreviation and any details in brackets."""
    aside = "; ".join([factor_name(name), *details] if name in _GLOSSES else details)
    return _GLOSSES.get(name, factor_name(name)) + (f" ({aside})" if aside else "")
