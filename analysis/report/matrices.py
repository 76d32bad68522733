"""Figures that are shaded grids."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ...common.measures import ratio
from ..arrays import Floats
from ..comparison import Comparison
from .plotting import INK, name_columns, name_rows, panels, short

_MOST_NUMBERED = 20
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f4f8fb", "#7fb6d9", "#08467c"])
_SIGNS = LinearSegmentedColormap.from_list("signs", ["#f6cf8a", "#f4f5f7", "#2a76ad"])


def pairs_figure(comparison: Comparison) -> Figure:
    names, metric = comparison.ranked, comparison.metric
    figure, (axes,) = panels(min(0.27 * len(names) + 0.5, 7.5))
    verdicts = np.full((len(names), len(names)), np.nan)
    texts = np.full(verdicts.shape, "", object)
    for row, column in np.argwhere(~np.eye(len(names), dtype=bool)):
        pair = comparison.overall.pair(names[row], names[column])
        verdicts[row, column] = pair.differs * np.sign(column - row)
        texts[row, column] = metric.number(pair.difference, "+") + ("*" if pair.differs else "")
    _shade(axes, (verdicts + 1) / 2, texts.tolist(), _SIGNS)
    name_rows(axes, names)
    name_columns(axes, names, upright=len(names) > _MOST_NUMBERED)
    if len(names) > 40:
        axes.tick_params(labelsize=300 / len(names))
    return figure


def classes_figure(systems: Sequence[str], labels: Sequence[str], scores: Floats) -> Figure:
    figure, (axes,) = panels(0.24 * len(systems) + 0.4)
    _shade(axes, scores, _percentages(scores), _SHADES)
    name_rows(axes, systems)
    name_columns(axes, labels, upright=len(labels) > _MOST_NUMBERED)
    return figure


def confusions_figure(
    rows: Sequence[str], columns: Sequence[str], counts: Mapping[str, Floats]
) -> Figure:
    """A panel for each system. Each row of its counts is shown as shares of that row."""
    across = min(len(counts), 2 if len(counts) in (2, 4) or len(columns) > 16 else 3)
    if len(counts) > 9 and len(columns) <= 13:
        across += 1
    height = (0.2, 0.16, 0.135, 0.11)[across - 1] * len(rows) + 0.3
    figure, all_axes = panels(height, len(counts), across)
    for index, (axes, (system, matrix)) in enumerate(zip(all_axes, counts.items())):
        shares = ratio(matrix, matrix.sum(axis=1, keepdims=True))
        texts = _percentages(np.where(matrix > 0, shares, np.nan)) if len(counts) < 5 else []
        _shade(axes, shares, texts, _SHADES, size=(7, 6, 5.5, 5)[across - 1])
        axes.set(xticks=[], title=short(system, 24))
        name_rows(axes, rows, shown=index % across == 0)
        if index >= len(counts) - across:
            name_columns(axes, columns, upright=True)
        axes.tick_params(labelsize=6.5)
    figure.supylabel("reference", size="medium")
    figure.supxlabel("system's answer", size="medium")
    return figure


def _percentages(shares: Floats) -> list[list[str]]:
    return [["" if np.isnan(share) else f"{100 * share:.0f}" for share in row] for row in shares]


def _shade(
    axes: Axes,
    shades: Floats,
    texts: Sequence[Sequence[str]],
    colours: LinearSegmentedColormap,
    size: float = 7,
) -> None:
    """Shades run from 0 to 1, and NaN stays white."""
    rows, columns = shades.shape
    x, y = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(x, y, shades, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.4)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if max(rows, columns) > _MOST_NUMBERED:
        return
    size = min(size, 90 / columns)
    for row, cells in enumerate(texts):
        for column, text in enumerate(cells):
            if text:
                ink = "white" if shades[row, column] > 0.68 else INK
                axes.text(
                    column, row, text, ha="center", va="center", size=size, c=ink, in_layout=False
                )
