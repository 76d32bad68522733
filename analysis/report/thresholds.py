"""The EBR at which a system reaches a score, and the distance up to which it keeps it."""

import math
from collections.abc import Callable, Mapping
from operator import itemgetter

from ..comparison import Comparison
from ..statistics.designs import Design
from ..statistics.psychometric import Curve
from .document import Blocks, Row, Table
from .figures import curves_figure
from .plotting import picture
from .wording import fixed, joined


def ebr_sweep(comparison: Comparison, layout: Design) -> Blocks:
    curves = comparison.curves
    score = _criterion(comparison)
    levels = _levels(comparison, "ebr")
    yield picture(
        "psychometric",
        "Psychometric curves: scores with 95 % intervals, and the closest curve that never falls. "
        f"The dashed line and its band mark the EBR at which it reaches {score}.",
        curves_figure(comparison, "ebr", layout, curves),
    )
    yield Table(
        "thresholds",
        f"The EBR at which each system reaches {score} within the sweep, from "
        f"{levels[0]} to {levels[-1]} dB. A system with a lower threshold bears more noise.",
        [_row(curves[name]) for name in comparison.ranked],
        _columns(comparison, "ebr", "Threshold (dB)"),
    )


def distance_sweep(comparison: Comparison, layout: Design) -> Blocks:
    curves, score = comparison.ranges, _criterion(comparison)
    columns = _columns(comparison, "distance", "Range (m)")
    yield picture(
        "distance",
        "Scores by distance with 95 % intervals, and the closest curve that never rises. The "
        f"dashed line and its band mark the distance at which it falls to {score}.",
        curves_figure(comparison, "distance", layout, curves),
    )
    rows = [_row(curves[name]) for name in comparison.ranked]
    yield Table("ranges", f"The distance up to which each system keeps {score}.", rows, columns)
    if by_class := comparison.class_ranges:
        yield Table(
            "class_ranges",
            "The detection range of each class, by its own F.",
            [
                {"label": label} | _row(own[i])
                for label, own in by_class.items()
                for i in comparison.order
            ],
            {"Class": itemgetter("label"), **columns},
            folded=len(by_class) * len(rows) > 24,
        )


def range_sentence(comparison: Comparison) -> str:
    shown = _shown(comparison, "distance")
    each = [
        f"{shown(comparison.ranges[name].threshold)} m for {name}" for name in comparison.ranked
    ]
    score = _criterion(comparison)
    return f"The detection range, within which the score is at least {score}, is {joined(each)}."


def _row(curve: Curve) -> dict[str, object]:
    return {key: value for key, value in curve._asdict().items() if key != "fitted"}


def _columns(
    comparison: Comparison, factor: str, title: str
) -> Mapping[str, Callable[[Row], object]]:
    shown = _shown(comparison, factor)
    return {
        "System": itemgetter("system"),
        "Best score": lambda row: comparison.metric.score(row["best"]),
        title: lambda row: shown(row["threshold"]),
        "95 % interval": lambda row: (
            f"{shown(row['low'])} to {shown(row['high'])}" if row["low"] < row["high"] else ""
        ),
    }


def _shown(comparison: Comparison, factor: str) -> Callable[[float], str]:
    first, *_, last = _levels(comparison, factor)

    def shown(value: float) -> str:
        outside = f"below {first}" if value < 0 else f"above {last}"
        return outside if math.isinf(value) else fixed(value, 1)

    return shown


def _levels(comparison: Comparison, factor: str) -> list[str]:
    return comparison.scores.factors[factor].levels


def _criterion(comparison: Comparison) -> str:
    assert comparison.criterion is not None
    return comparison.metric.score(comparison.criterion)
