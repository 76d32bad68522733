"""The look that all figures share, and their way into the report."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .document import Picture

WIDTH = 7.0
"""Inches: both columns of a paper."""
INK, GREY, FAINT = "#1c2430", "#6b7380", "#e4e7eb"
# Okabe and Ito's colours. Shapes and dashes repeat whatever a colour says.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
_COLOURS = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", INK)
_MARKERS = "os^Dv<>PX*hp"
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_LONGEST_NAME = 32
# Of Linux, macOS and Windows, for the characters that DejaVu lacks.
_CJK_FONTS = ("Droid Sans Fallback", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")

_STYLE = {
    "text.parse_math": False,  # a system may be called $x$
    "figure.dpi": 200,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@contextmanager
def house_style() -> Iterator[None]:
    installed = set(fontManager.get_font_names())
    fonts = {"font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)]}
    with matplotlib.style.context(["default", _STYLE, fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def panels(
    height: float, count: int = 1, across: int = 1, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, in rows that are `height` inches high."""
    across = min(across, count)
    rows = -(-count // across)
    figure = Figure(figsize=(WIDTH, height * rows + 0.7))
    FigureCanvasAgg(figure)
    axes: list[Axes] = list(figure.subplots(rows, across, squeeze=False, **shared).flat)
    for spare in range(count, len(axes)):
        axes[spare].remove()
        axes[spare - across].tick_params(labelbottom=True)
    return figure, axes[:count]


def name_rows(axes: Axes, names: Sequence[str], shown: bool = True) -> None:
    """The first name at the top. Ticks are most of a figure's cost, so inner panels have none."""
    labels = list(map(short, names)) if shown else []
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(names) - 0.5, -0.5)


def stripe_rows(axes: Axes, count: int) -> None:
    across = axes.get_yaxis_transform()
    axes.barh(range(0, count, 2), 1, 1, color="#f3f5f7", transform=across, zorder=0)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def name_columns(axes: Axes, names: Sequence[str], upright: bool = False) -> None:
    slant: dict[str, Any] = (
        {"rotation": 90} if upright else {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    )
    fits = not upright and len(names) * max(map(len, names)) < 70
    axes.set_xticks(range(len(names)), map(short, names), **({} if fits else slant))


def legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str], beside: bool) -> None:
    figure.legend(
        handles,
        [f" {short(name)}" for name in names],  # matplotlib may hide a name that starts with _
        loc="outside right upper" if beside else "outside upper center",
        ncols=1 + len(names) // 25 if beside else min(len(names), 5),
        handletextpad=0.3,
    )


def marker(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def dashes(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def short(name: str, longest: int = _LONGEST_NAME) -> str:
    name, half = " ".join(name.split()), longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"


def picture(name: str, caption: str, figure: Figure) -> Picture:
    # Laid out once here. A figure that owns its layout engine runs it again for every format.
    ConstrainedLayoutEngine().execute(figure)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, caption, png.getvalue(), pdf.getvalue())
