"""From frame scores to events, and the search for the settings that do it best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import correlate1d

from ...common.errors import SedbenchError, suggestion
from ...common.events import Event, EventTable
from ...common.labels import name_key
from ...common.measures import MEASURES, SWEPT_METRICS, Tally
from ...common.units import Seconds
from ..frame_scores import FrameScores
from ..metrics import count_by_class
from ..metrics.tolerances import Tolerances
from ..metrics.tradeoff import Goals
from ..time_scale import short_length, slowdown_for
from . import smoothing
from .aim import Aim
from .swept_merit import swept_merit, thresholds_for_goal

CANDIDATES: dict[str, Sequence[float]] = {
    "gap": (0.1, 0, 0.25, 0.5, 1.0),
    "hysteresis": (1, 0.7, 0.45, 0.25),
    "median": (0.1, 0, 0.25, 0.5),
    "min_duration": (0.06, 0, 0.12, 0.25),
}
"""The values tried for each setting. The first stands unless another is better."""

_USUAL_TOLERANCES, _USUAL_GOALS = Tolerances(), Goals()
_ROUNDS = 2
_MOST_SCORES_RANKED = 10_000_000
_LEAST_GAIN = 0.002
_PLATEAU = 0.99
_GOOD_ENOUGH = 0.9


@dataclass(frozen=True)
class Decoder:
    """An event is a run of smoothed scores that passes its class's threshold."""

    thresholds: dict[str, float]
    floor: float = 0.0
    """A typical score where there is no event."""
    hysteresis: float = 1.0
    """An event extends for as long as it stays this far up from the floor to the threshold."""
    median: Seconds = 0.0
    gap: Seconds = 0.0
    """Events closer than this are joined."""
    min_duration: Seconds = 0.0

    def events(self, scores: FrameScores, duration: Seconds) -> list[Event]:
        stack = _Stack([scores], list(self.thresholds), self.median)
        runs = stack.runs(np.array(list(self.thresholds.values())), self.floor, self.hysteresis)
        events = _joined(runs, self.gap, self.min_duration).by_file()["0"]
        return sorted(
            e._replace(offset=min(e.offset, duration)) for e in events if e.onset < duration
        )

    def smoothed(self, scores: FrameScores) -> FrameScores:
        """Scores whose runs above any threshold are the events that this decoder finds there."""
        values, hop = np.ascontiguousarray(scores.values.T, np.float32), scores.hop
        values = smoothing.with_median(values, self.median, hop)
        values = smoothing.with_hysteresis(values, self.floor, self.hysteresis)
        values = smoothing.with_gaps_closed(values, self.gap, hop)
        values = smoothing.without_short_peaks(values, self.min_duration, hop)
        return scores._replace(values=values.T)


def tune(
    scores: Sequence[FrameScores],
    references: Sequence[Sequence[Event]],
    kind: str = "onset",
    candidates: Mapping[str, Sequence[float]] | None = None,
    tolerances: Tolerances = _USUAL_TOLERANCES,
    goals: Goals = _USUAL_GOALS,
) -> Decoder:
    """The decoder with the best macro F of that kind, found one setting at a time.

    If the kind is a swept metric, that chooses the smoothing. The thresholds are then those that
    meet its goal, or if it has none, those with the best F by intersections.
    """
    candidates = _candidates_for(references) | dict(candidates or {})
    labels, matching = list(scores[0].labels), "intersection" if kind in SWEPT_METRICS else kind
    aim = Aim(kind, tolerances, goals)
    reference = _reference(references, labels)
    grid, floor = _threshold_grid(scores, reference)
    stack = lru_cache(maxsize=1)(lambda median: _Stack(scores, labels, median))

    @cache
    def runs(median: Seconds, hysteresis: float) -> list[EventTable]:
        return [stack(median).runs(np.full(len(labels), t), floor, hysteresis) for t in grid]

    @cache
    def attempt(**settings: float) -> tuple[float, Decoder]:
        f = np.empty((len(grid), len(labels)))
        for row, table in enumerate(runs(settings["median"], settings["hysteresis"])):
            estimate = _joined(table, settings["gap"], settings["min_duration"])
            counts = count_by_class(reference, estimate, matching, tolerances)
            f[row] = np.nan_to_num(MEASURES["f"].of(Tally(counts.tp, counts.fp, counts.fn)))
        rows = _robust_choice(f)
        decoder = Decoder(dict(zip(labels, grid[rows].tolist())), floor, **settings)
        return float(f[rows, range(len(labels))].mean()), decoder

    @cache
    def merit(**settings: float) -> float:
        if kind in SWEPT_METRICS:
            smoothed = map(Decoder({}, floor, **settings).smoothed, scores)
            return swept_merit(aim, list(smoothed), references)
        return attempt(**settings)[0]

    settings = {name: float(values[0]) for name, values in candidates.items()}
    for _ in range(_ROUNDS):
        for name, values in candidates.items():
            for value in map(float, values):
                if merit(**settings | {name: value}) > merit(**settings) + _LEAST_GAIN:
                    settings[name] = value
    decoder = attempt(**settings)[1]
    if kind not in SWEPT_METRICS:
        return decoder
    for_goal = thresholds_for_goal(aim, list(map(decoder.smoothed, scores)), references)
    thresholds = {name: for_goal.get(name_key(name), t) for name, t in decoder.thresholds.items()}
    return replace(decoder, thresholds=thresholds)


def _candidates_for(references: Sequence[Sequence[Event]]) -> dict[str, Sequence[float]]:
    """The times shrink with the events, or else smoothing would remove or join short ones."""
    lengths = ((label, offset - onset) for events in references for onset, offset, label in events)
    slowdown = slowdown_for(short_length(lengths))
    return {
        name: values if name == "hysteresis" else [seconds / slowdown for seconds in values]
        for name, values in CANDIDATES.items()
    }


def _robust_choice(f: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each class a row of F [thresholds, classes].

    A class has few sounds to tune on. So it keeps as near to the middle of the plateau that suits
    all classes as it can, without falling clearly short of its own best.
    """
    f = correlate1d(f, [0.25, 0.5, 0.25], axis=0, mode="nearest")
    plateau = np.flatnonzero(f.mean(axis=1) >= f.mean(axis=1).max() * _PLATEAU)
    distance = np.abs(np.arange(len(f)) - plateau[len(plateau) // 2])
    is_good = f >= f.max(axis=0) * _GOOD_ENOUGH
    return np.where(is_good, distance[:, None], len(f)).argmin(axis=0)


class _Stack:
    """The smoothed scores of many files as one array [classes, frames], with -inf between files."""

    def __init__(self, scores: Sequence[FrameScores], labels: list[str], median: Seconds) -> None:
        self._labels = labels
        self._hops = np.array([each.hop for each in scores], np.float64)
        self._starts = np.cumsum([1] + [len(each.values) + 1 for each in scores])
        self._values = np.full((len(labels), self._starts[-1]), -np.inf, np.float32)
        for (values, hop, own_labels), start in zip(scores, self._starts):
            if sorted(own_labels) != sorted(labels):
                raise SedbenchError("its FrameScores have other labels from one file to the next")
            rows = list(map(labels.index, own_labels))
            smooth = smoothing.with_median(values.T, median, hop)
            self._values[rows, start : start + len(values)] = smooth

    def runs(self, thresholds: NDArray[np.float64], floor: float, hysteresis: float) -> EventTable:
        high = thresholds.astype(np.float32)
        low = np.minimum(high, high - np.float32(1 - hysteresis) * (high - np.float32(floor)))
        is_active = (self._values > low[:, None]).ravel()
        edges = np.flatnonzero(is_active[1:] != is_active[:-1]) + 1
        first, stop = edges[::2], edges[1::2]
        label, frame = np.divmod(first, self._values.shape[1])
        file = np.searchsorted(self._starts, frame, side="right") - 1
        frame, hop = frame - self._starts[file], self._hops[file]
        files = [str(number) for number in range(len(self._hops))]
        table = EventTable(
            files, self._labels, file, label, frame * hop, (frame + stop - first) * hop
        )
        if hysteresis == 1 or not len(table):
            return table
        # Between runs all scores are below `low`, so they cannot raise a run's peak.
        return table.select(np.maximum.reduceat(self._values.ravel(), first) > high[label])


def _joined(runs: EventTable, gap: Seconds, min_duration: Seconds) -> EventTable:
    if not len(runs):
        return runs
    is_apart = (
        (runs.onset[1:] - runs.offset[:-1] > gap)
        | (runs.file[1:] != runs.file[:-1])
        | (runs.label[1:] != runs.label[:-1])
    )
    events = replace(runs.select(np.r_[True, is_apart]), offset=runs.offset[np.r_[is_apart, True]])
    return events.select(events.offset - events.onset >= min_duration - 1e-9)


def _reference(references: Sequence[Sequence[Event]], labels: list[str]) -> EventTable:
    """The events of the scored classes, with their labels numbered as in the scores."""
    table = EventTable.from_events({str(number): each for number, each in enumerate(references)})
    columns = {name_key(label): column for column, label in enumerate(labels)}
    label = np.array([columns.get(name_key(name), -1) for name in table.labels], int)[table.label]
    if not (label >= 0).any():
        raise SedbenchError(
            f"no label of its FrameScores, such as '{labels[0]}', occurs in the development "
            f"scenes.{suggestion(labels[0], table.labels)}"
        )
    return replace(table, labels=labels, label=label).select(label >= 0)


def _threshold_grid(
    scores: Sequence[FrameScores], reference: EventTable
) -> tuple[NDArray[np.float64], float]:
    """Thresholds for scores on any scale, and the floor.

    Some go by rank, around the share of frames that are truly active. The rest are evenly spaced,
    for the empty middle between scores that are all near 0 or 1.
    """
    step = 1 + sum(each.values.size for each in scores) // _MOST_SCORES_RANKED
    values = np.concatenate([each.values[::step].ravel() for each in scores])
    seconds = sum(each.values.size * each.hop for each in scores)
    active = min(0.5, max(float((reference.offset - reference.onset).sum()) / seconds, 1e-5))
    shares = np.minimum(active * np.geomspace(0.04, 6, 16), 0.9)
    floor, *by_rank = np.quantile(values, [0.5 * (1 - active), *(1 - shares)]).tolist()
    return np.unique([*by_rank, *np.linspace(by_rank[-1], by_rank[0], 14)]), floor
