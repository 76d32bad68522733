"""Figures of scores with their intervals."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...common.formats.cells import parse_number
from ..arrays import Floats
from ..comparison import Comparison
from ..factors import describe, unit
from ..metric import Metric
from ..statistics.designs import Design
from ..statistics.estimates import Estimates
from ..statistics.psychometric import Curve
from .plotting import (
    BLUE,
    FAINT,
    GREY,
    INK,
    RED,
    dashes,
    legend,
    marker,
    name_columns,
    name_rows,
    panels,
    short,
    stripe_rows,
)
from .wording import factor_name


class Panel(NamedTuple):
    scope: str
    overall: Estimates
    levels: Mapping[str, Estimates]


def ranking_figure(comparison: Comparison) -> Figure:
    ranking, metric = comparison.ranking, comparison.metric
    figure, (axes,) = panels(0.22 * len(ranking) + 0.1)
    values = _with_intervals(comparison.overall, metric)[:, comparison.order]
    _dots(axes, np.arange(len(ranking), dtype=float), values, 0)
    for row, system in enumerate(comparison.ranked if comparison.is_repeated else ()):
        repeats = comparison.repeats_of(system) * metric.scale
        axes.plot(repeats, np.full(len(repeats), row + 0.27), ".", color=GREY, markersize=2.5)
    name_rows(axes, comparison.ranked)
    _draw_baseline(axes, comparison, comparison.overall)
    if comparison.overall.has_errors and len(ranking) > 1:
        beside = axes.get_yaxis_transform()
        for row, standing in enumerate(ranking):
            axes.text(1.01, row, short(standing.group), transform=beside, va="center")
    axes.tick_params(axis="y", length=0)
    axes.grid()
    axes.set_xlabel(metric.heading)
    return figure


def levels_figure(comparison: Comparison, factor: str, drawn: Sequence[Panel]) -> Figure:
    """In each panel, a row for each system and a mark for each level."""
    levels, metric = comparison.scores.factors[factor].levels, comparison.metric
    rows = np.arange(len(comparison.ranking))
    most = max(len(panel.levels) for panel in drawn)
    height = (0.1 + 0.075 * most) * len(rows) + 0.4
    figure, all_axes = panels(height, len(drawn), 2, sharex=True)
    handles = {}
    for index, (axes, panel) in enumerate(zip(all_axes, drawn)):
        for place, (level, estimates) in enumerate(panel.levels.items()):
            values = _with_intervals(estimates, metric)[:, comparison.order]
            offset = (place - (len(panel.levels) - 1) / 2) * 0.75 / most
            handles[level] = _dots(axes, rows + offset, values, levels.index(level))
        stripe_rows(axes, len(rows))
        name_rows(axes, comparison.ranked, shown=index % 2 == 0)
        _draw_baseline(axes, comparison, panel.overall)
        axes.set_title(short(panel.scope or "all scenes"))
    shown = [level for level in levels if level in handles]
    names = [describe(factor, level) for level in shown]
    legend(figure, [handles[level] for level in shown], names, beside=False)
    figure.supxlabel(metric.heading, size="medium")
    return figure


def lines_figure(comparison: Comparison, factor: str, drawn: Sequence[Panel]) -> Figure:
    """For a numeric factor: in each panel, a line for each system."""
    systems, metric = comparison.ranked, comparison.metric
    figure, all_axes = panels(max(2.4, 0.17 * min(len(systems), 25)), len(drawn), 2, sharey=True)
    handles = {}
    for axes, panel in zip(all_axes, drawn):
        levels = np.array([parse_number(level) for level in panel.levels])
        is_geometric = levels.min() > 0 and levels.max() >= 8 * levels.min() and len(levels) > 2
        x = np.log(levels) if is_geometric else levels
        values = np.stack([_with_intervals(each, metric) for each in panel.levels.values()])
        # The systems stand a little apart, so that their intervals do not hide each other.
        apart = np.diff(x).min(initial=np.ptp(x) or 1) * min(0.03, 0.3 / len(systems))
        for place, (system, index) in enumerate(zip(systems, comparison.order)):
            mean, low, high = values[:, :, index].T
            own = x + apart * (place - (len(systems) - 1) / 2)
            axes.vlines(own, low, high, color=marker(place)["color"], linewidth=0.6, alpha=0.6)
            (handles[system],) = axes.plot(own, mean, ms=3.5, **dashes(place) | marker(place))
        step = 1 + len(x) // 12
        axes.set_xticks(x[::step], list(panel.levels)[::step])
        units = unit(factor, list(panel.levels)).strip()
        axes.set(
            title=short(panel.scope), xlabel=factor_name(factor) + (f" ({units})" if units else "")
        )
        axes.grid(axis="y")
    figure.supylabel(metric.heading, size="medium")
    legend(figure, list(handles.values()), list(handles), beside=True)
    return figure


def curves_figure(
    comparison: Comparison, factor: str, design: Design, curves: Mapping[str, Curve]
) -> Figure:
    """A panel for each system, for a factor with many levels."""
    metric, levels = comparison.metric, design.scores.factors[factor]
    x = np.array(levels.levels if levels.is_numeric else range(len(levels)), float)
    values = np.stack(
        [_with_intervals(design.per_level[factor, at], metric) for at in levels.levels]
    )
    count = len(comparison.ranking)
    figure, all_axes = panels(1.5, count, 3 if count < 10 else 4, sharex=True, sharey=True)
    for axes, system, index in zip(all_axes, comparison.ranked, comparison.order):
        mean, low, high = values[:, :, index].T
        axes.vlines(x, low, high, color=BLUE, linewidth=0.8)
        axes.plot(x, mean, "o", color=BLUE, markersize=3)
        if curve := curves.get(system):
            axes.plot(x, curve.fitted * metric.scale, color=INK, zorder=1)
            if math.isfinite(curve.threshold):
                axes.axvspan(*np.clip([curve.low, curve.high], x[0], x[-1]), color=FAINT, zorder=0)
                axes.axvline(curve.threshold, color=RED, linestyle="--", linewidth=0.9)
        if not levels.is_numeric:
            name_columns(axes, levels.levels, upright=True)
        axes.set_title(short(system, 24))
        axes.grid(axis="y")
        if factor == "distance" and curves:
            axes.set_xscale("log")
            axes.set_xticks(x, levels.levels)
            axes.minorticks_off()
    figure.supxlabel(
        {"ebr": "EBR (dB)", "distance": "distance (m)"}.get(factor, factor), size="medium"
    )
    figure.supylabel(metric.heading, size="medium")
    return figure


def sweep_figure(
    metric: Metric, setting: str, values: Mapping[str, Any], estimates: Estimates
) -> Figure:
    """`values` are by the name of the system that has each. They are spaced evenly."""
    figure, (axes,) = panels(1.8)
    order = [estimates.names.index(name) for name in values]
    mean, low, high = _with_intervals(estimates, metric)[:, order]
    axes.vlines(range(len(mean)), low, high, color=BLUE, linewidth=0.8)
    axes.plot(mean, "o-", color=BLUE)
    name_columns(axes, list(map(str, values.values())))
    axes.grid(axis="y")
    axes.set(xlabel=setting, ylabel=metric.heading)
    return figure


def cost_figure(comparison: Comparison, costs: Mapping[str, float]) -> Figure:
    figure, (axes,) = panels(2.6)
    values = _with_intervals(comparison.overall, comparison.metric)
    handles = {}
    for place, (system, index) in enumerate(zip(comparison.ranked, comparison.order)):
        if system in costs:
            mean, low, high = values[:, index]
            axes.vlines(costs[system], low, high, color=marker(place)["color"], linewidth=0.9)
            (handles[system],) = axes.plot(costs[system], mean, ls="", ms=6, **marker(place))
    decades = np.log10(list(costs.values()))
    axes.set_xscale("log")
    axes.set_xlim(10 ** np.floor(decades.min() - 0.05), 10 ** np.ceil(decades.max() + 0.05))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid()
    axes.set(xlabel="seconds on one core per second of audio", ylabel=comparison.metric.heading)
    legend(figure, list(handles.values()), list(handles), beside=True)
    return figure


def roc_figure(systems: Sequence[str], curves: Mapping[str, Mapping[str, Floats]]) -> Figure:
    """`curves` has each system's [(efpr, etpr), point] for each scenario."""
    figure, all_axes = panels(2.4, len(curves), 2, sharey=True)
    handles = {}
    for axes, (scenario, points) in zip(all_axes, curves.items()):
        for place, system in enumerate(systems):
            if system in points:
                (handles[system],) = axes.step(*points[system], where="post", **dashes(place))
        axes.set(title=short(scenario), xlabel="false alarms per hour", xlim=(0, 100))
        axes.grid()
    all_axes[0].set_ylabel("effective true positive rate")
    legend(figure, list(handles.values()), list(handles), beside=True)
    return figure


def tradeoff_figure(systems: Sequence[str], curves: Mapping[str, Mapping[str, Floats]]) -> Figure:
    """`curves` has each system's [(recall, precision), point] for each class."""
    across = 2 if len(curves) < 5 else 4
    figure, all_axes = panels(4.8 / across, len(curves), across, sharex=True, sharey=True)
    handles = {}
    for axes, (label, points) in zip(all_axes, curves.items()):
        for place, system in enumerate(systems):
            recall, precision = 100 * points[system]
            look = dashes(place) | (marker(place) if len(recall) == 1 else {})
            (line,) = axes.step(recall, precision, where="pre", **look)
            handles.setdefault(system, line)
        axes.set(title=short(label, 20), xlim=(0, 103), ylim=(0, 103))
        axes.set(xticks=(0, 50, 100), yticks=(0, 50, 100))
        axes.grid()
    figure.supxlabel("recall (%)", size="medium")
    figure.supylabel("precision (%)", size="medium")
    legend(figure, list(handles.values()), list(handles), beside=False)
    return figure


def simulated_and_real_figure(simulated: Comparison, real: Comparison) -> Figure:
    figure, (axes,) = panels(2.6)
    metric, handles = simulated.metric, {}
    for place, system in enumerate(simulated.ranked):
        if system in real.ranked:
            (x, *across), (y, *up) = (
                _with_intervals(each.overall, metric)[:, each.scores.systems.index(system)]
                for each in (simulated, real)
            )
            axes.plot(across, [y, y], [x, x], up, color=marker(place)["color"], linewidth=0.9)
            (handles[system],) = axes.plot(x, y, ls="", ms=6, **marker(place))
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    axes.plot(*[[min(ends), max(ends)]] * 2, color=GREY, linestyle="--", linewidth=0.8, zorder=1)
    axes.grid()
    axes.set(xlabel="in simulated scenes", ylabel="in real recordings", title=metric.heading)
    legend(figure, list(handles.values()), list(handles), beside=True)
    return figure


def _with_intervals(estimates: Estimates, metric: Metric) -> Floats:
    """[(mean, low, high), system], in the units shown."""
    values = np.array([(mean.mean, mean.low, mean.high) for mean in estimates.means]).T
    return values.clip(*metric.bounds) * metric.scale


def _dots(axes: Axes, rows: Floats, values: Floats, style: int) -> Line2D:
    mean, low, high = values
    axes.hlines(rows, low, high, color=marker(style)["color"], linewidth=1)
    return axes.plot(mean, rows, linestyle="", markersize=4, **marker(style))[0]


def _draw_baseline(axes: Axes, comparison: Comparison, estimates: Estimates) -> None:
    if comparison.baseline is not None:
        score = estimates.values[estimates.names.index(comparison.baseline)]
        axes.axvline(score * comparison.metric.scale, color=GREY, linestyle="--", linewidth=0.8)
