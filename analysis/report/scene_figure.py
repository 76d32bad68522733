"""A stretch of one scene: its spectrogram, the reference, and each system's events by name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...common.events import Event
from ...common.units import Seconds
from ..explanations import OUTCOME_NAMES, Judged
from ..sound import Sound, shades
from .plotting import BLUE, INK, ORANGE, RED, legend, panels, short

_LOOKS: dict[str, dict[str, Any]] = {
    "reference": {"facecolor": "#c9ced6", "edgecolor": INK},
    "hit": {"facecolor": "#a9d3ec", "edgecolor": BLUE},
    "substitution": {"facecolor": "#e6cdee", "edgecolor": "#8a4b9c", "linestyle": "--"},
    "false_alarm": {"facecolor": "#fbdc96", "edgecolor": ORANGE},
    "miss": {"facecolor": "white", "edgecolor": RED, "linewidth": 1.2},
}
_FONT_SIZE = 7
_CHARACTERS_ACROSS = 105
_ROW_INCHES = 0.145
_MOST_NAMED_FALSE_ALARMS = 25


class _Bar(NamedTuple):
    event: Event
    look: str
    text: str


def scene_figure(
    sound: Sound, start: Seconds, end: Seconds, systems: Mapping[str, Sequence[Judged]]
) -> Figure:
    """No bar and no name lies over another. A group has as many rows as that takes."""
    events = (row.reference for row in next(iter(systems.values())) if row.reference)
    groups = [("reference", [_Bar(event, "reference", event.label) for event in events])]
    groups += [(name, _bars(rows)) for name, rows in systems.items()]
    packed = [(name, _packed(bars, start, end)) for name, bars in groups]
    heights = [1.3, _ROW_INCHES * sum(len(rows) + 0.5 for _, rows in packed)]
    figure, (picture, lanes) = panels(sum(heights) / 2, 2, sharex=True, height_ratios=heights)
    _draw_spectrogram(picture, sound, start, end)
    top, middles = 0.0, []
    for number, (_, rows) in enumerate(packed):
        if number % 2:
            lanes.axhspan(top, top + len(rows) + 0.5, color="#f3f5f7", zorder=0)
        for row, bars in enumerate(rows):
            _draw_row(lanes, bars, top + row + 0.75, start, end)
        middles.append(top + (len(rows) + 0.5) / 2)
        top += len(rows) + 0.5
    lanes.set_yticks(middles, [short(name, 20) for name, _ in packed])
    lanes.tick_params(axis="y", length=0)
    lanes.set(xlabel="seconds", xlim=(start, end), ylim=(top, 0))
    outcomes = [outcome for outcome in _LOOKS if outcome in OUTCOME_NAMES]
    names = [OUTCOME_NAMES[outcome].lower() for outcome in outcomes]
    legend(figure, [Patch(**_LOOKS[outcome]) for outcome in outcomes], names, beside=False)
    return figure


def _bars(rows: Sequence[Judged]) -> list[_Bar]:
    is_crowded = sum(row.outcome == "false_alarm" for row in rows) > _MOST_NAMED_FALSE_ALARMS
    bars = []
    for row in rows:
        text = "" if is_crowded and row.outcome == "false_alarm" else short(row.event.label, 16)
        if row.outcome == "substitution" and row.reference:
            text = f"{short(row.reference.label, 16)} → {text}"
        bars.append(_Bar(row.event, row.outcome, text))
    return bars


def _packed(bars: list[_Bar], start: Seconds, end: Seconds) -> list[list[_Bar]]:
    """Each bar goes into the first row in which there is room for it and for its name."""
    character = (end - start) / _CHARACTERS_ACROSS
    rows: list[list[_Bar]] = [[]]
    ends = [start]
    for bar in sorted(bars):
        left = max(start, min(bar.event.onset, end - len(bar.text) * character))
        row = next((row for row, taken in enumerate(ends) if taken <= left), len(rows))
        if row == len(rows):
            rows.append([])
            ends.append(start)
        rows[row].append(bar)
        ends[row] = max(bar.event.offset, left + (len(bar.text) + 0.6) * character)
    return rows


def _draw_row(axes: Axes, bars: list[_Bar], middle: float, start: Seconds, end: Seconds) -> None:
    character = (end - start) / _CHARACTERS_ACROSS
    for look in dict.fromkeys(bar.look for bar in bars):
        events = (bar.event for bar in bars if bar.look == look)
        spans = [(onset, max(offset - onset, character / 2)) for onset, offset, _ in events]
        style: dict[str, Any] = {"linewidth": 0.6} | _LOOKS[look]
        axes.broken_barh(spans, (middle - 0.42, 0.84), **style)
    for bar in (bar for bar in bars if bar.text):
        left = max(start, min(bar.event.onset, end - len(bar.text) * character)) + character / 4
        axes.text(left, middle, bar.text, size=_FONT_SIZE, va="center", in_layout=False)


def _draw_spectrogram(axes: Axes, sound: Sound, start: Seconds, end: Seconds) -> None:
    picture, extent = shades(sound.levels(start, end, 900)), (start, end, 0, 1)
    axes.imshow(picture, "gray_r", aspect="auto", extent=extent, vmin=0, vmax=1)
    highest = sound.rate / 2000
    kilohertz = [f for f in (0.1, 0.5, 2, 5, 10, 20, 50, 100) if highest / 60 < f <= highest]
    axes.set_yticks([(f / highest) ** 0.5 for f in kilohertz], [f"{f:g}" for f in kilohertz])
    axes.set_ylabel("kHz")
