"""The polyphonic sound detection score (PSDS), from frame scores or from operating points.

The classes are those that the reference uses. A class that the system lacks is never found.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import SedbenchError, listing
from ...common.events import EventTable
from ...common.labels import name_key
from ...common.limits import ANNOTATED_SECONDS
from ...common.units import Seconds
from .frames import Frames, as_frames
from .inputs import Events, as_table
from .pairing import align, find_clips, pair_clips, with_shared_labels
from .psd_roc import Curve, Scenario, Steps, Truth, class_curve, condensed, overall_curve
from .thresholds import Detections, all_detections
from .timeline import TICKS_PER_SECOND, Spans, Ticks, lane_width, to_ticks
from .totals import Metrics

SCENARIOS = {
    "psds1": Scenario(dtc=0.7, gtc=0.7),
    "psds2": Scenario(dtc=0.1, gtc=0.1, cttc=0.3, alpha_ct=0.5),
}
"""The two scenarios of the DCASE challenge."""

_FRAMES_PER_BATCH = 16_000
"""Enough to keep numpy busy, and few enough to stay in the processor's cache."""
_BATCHES_KEPT = 12
"""Beyond these, the steps are condensed each time that their number has doubled."""


@dataclass(frozen=True)
class Psds:
    """The curves by scenario. There are none if the reference has no events."""

    scenarios: list[str]
    curves: dict[str, Curve]
    class_curves: dict[str, dict[str, Curve]]

    def pooled(self) -> Metrics:
        areas = {name: curve.area for name, curve in self.curves.items()}
        return {name: areas.get(name) for name in self.scenarios}

    def per_class(self) -> dict[str, Metrics]:
        return {
            label: {name: curve.area for name, curve in curves.items()}
            for label, curves in self.class_curves.items()
        }


def psds(
    reference: Events,
    scores: Mapping[str, Any],
    durations: Mapping[str, Seconds] | None = None,
    scenarios: Mapping[str, Scenario] = SCENARIOS,
) -> Psds:
    """PSDS over every distinct threshold.

    `scores` has each clip's FrameScores, or its DataFrame in sed_scores_eval's format, and is
    read one clip at a time. Without `durations`, a clip lasts until the end of its last frame.
    """
    events = as_table(reference)
    names = list(scores)
    name_of = dict(zip(pair_clips(events.files, names).tolist(), names))
    if missing := [clip for file, clip in enumerate(events.files) if file not in name_of]:
        raise SedbenchError(f"There are no frame scores for the clips {listing(missing)}.")
    clips = (as_frames(name_of[file], scores[name_of[file]]) for file in range(len(names)))
    return psds_of_clips(events, clips, durations, scenarios)


def psds_of_clips(
    events: EventTable,
    clips: Iterable[Frames],
    durations: Mapping[str, Seconds] | None,
    scenarios: Mapping[str, Scenario] = SCENARIOS,
) -> Psds:
    """The same from a stream of scores in the order of the reference's clips."""
    total = None if durations is None else _total(events.files, durations)
    sweep = _Sweep(events, scenarios, total or math.inf)
    ends: list[float] = []
    for batch in _batches(clips):
        files = range(len(ends), len(ends) + len(batch))
        ends += [frames.edges[-1] for frames in batch]
        # A clip's last edge starts the frame of -inf that parts it from the next clip.
        edges = [to_ticks(frames.edges) + file * sweep.width for file, frames in zip(files, batch)]
        truth = sweep.truth(np.concatenate([edges[0][:1], *edges]), files)
        for label, values in enumerate(_class_scores(batch, sweep.labels)):
            sweep.add(truth, label, all_detections(values))
    return sweep.result(total or sum(ends))


def psds_from_operating_points(
    reference: Events,
    estimates: Iterable[Events],
    durations: Mapping[str, Seconds],
    scenarios: Mapping[str, Scenario] = SCENARIOS,
) -> Psds:
    """PSDS from a system's events at each of several settings, in any order."""
    events = as_table(reference)
    total = _total(events.files, durations)
    sweep = _Sweep(events, scenarios, total)
    for point, estimate in enumerate(estimates):
        found = sweep.spans(align(events, as_table(estimate))[1], sweep.labels)
        times = np.concatenate([np.empty(0, np.int64), *(np.concatenate(s) for s in found)])
        truth = sweep.truth(times, range(len(events.files)))
        # A point's detections live for one step of a made-up threshold.
        thresholds = np.array([-point, -point - 1.0])
        first = 0
        for label, spans in enumerate(found):
            count = len(spans.start)
            start, born = first + np.arange(count), np.zeros(count, np.int64)
            sweep.add(truth, label, Detections(start, start + count, born, born + 1, thresholds))
            first += 2 * count
    return sweep.result(total)


class _Sweep:
    """Gathers the steps of each class in each scenario."""

    def __init__(
        self, reference: EventTable, scenarios: Mapping[str, Scenario], longest: Seconds
    ) -> None:
        """The clips last at most `longest` in all."""
        self._longest = longest
        [reference] = with_shared_labels(reference)
        self.width = lane_width(len(reference.files), to_ticks([ANNOTATED_SECONDS]))
        lasting = to_ticks(reference.offset) > to_ticks(reference.onset)
        self.labels = [reference.labels[label] for label in np.unique(reference.label[lasting])]
        self._events = self.spans(reference, self.labels)
        ticks = np.array([spans.length.sum() for spans in self._events])
        self._class_hours = ticks / TICKS_PER_SECOND / 3600
        self._scenarios = scenarios
        self._steps: dict[tuple[str, int], list[Steps]] = defaultdict(list)

    def spans(self, events: EventTable, labels: list[str]) -> list[Spans]:
        start, end = (events.file * self.width + to_ticks(t) for t in (events.onset, events.offset))
        of_label = (events.label == events.labels.index(label) for label in labels)
        return [Spans.union(start[rows], end[rows]) for rows in of_label]

    def truth(self, times: Ticks, files: range) -> Truth:
        bounds = files.start * self.width, files.stop * self.width
        events = [s.select(np.arange(*np.searchsorted(s.start, bounds))) for s in self._events]
        return Truth(events, times, self._class_hours)

    def add(self, truth: Truth, label: int, detections: Detections) -> None:
        for name, scenario in self._scenarios.items():
            steps = self._steps[name, label]
            steps.append(truth.steps(label, detections, scenario))
            if len(steps) > _BATCHES_KEPT and _size(steps[1:]) > _size(steps[:1]):
                steps[:] = [condensed(steps, self._longest, scenario.max_efpr)]

    def result(self, duration: Seconds) -> Psds:
        if not self._steps or not duration:
            return Psds(list(self._scenarios), {}, {})
        by_class = {
            label: {
                name: class_curve(self._steps[name, i], len(events.start), duration, s.max_efpr)
                for name, s in self._scenarios.items()
            }
            for i, (label, events) in enumerate(zip(self.labels, self._events))
        }
        curves = {
            name: overall_curve([of_class[name] for of_class in by_class.values()], scenario)
            for name, scenario in self._scenarios.items()
        }
        return Psds(list(curves), curves, by_class)


def _size(steps: list[Steps]) -> int:
    return sum(len(part.threshold) for part in steps)


def _batches(clips: Iterable[Frames]) -> Iterator[list[Frames]]:
    batch, size = [], 0
    for frames in clips:
        batch.append(frames)
        size += len(frames.edges)
        if size >= _FRAMES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _class_scores(batch: list[Frames], labels: list[str]) -> NDArray[Any]:
    """[classes, frames]: the clips end to end, with -inf around them and for a class not scored."""
    row_of = {name_key(label): row for row, label in enumerate(labels)}
    dtype = np.result_type(*{frames.values.dtype for frames in batch})
    # The extra row takes the classes that the reference lacks.
    scores = np.full((len(labels) + 1, 1 + sum(len(f.edges) for f in batch)), -np.inf, dtype)
    first = 1
    for frames in batch:
        rows = [row_of.get(name_key(label), -1) for label in frames.labels]
        scores[rows, first : first + len(frames.values)] = frames.values.T
        first += len(frames.edges)
    return scores[:-1]


def _total(clips: Sequence[str], durations: Mapping[str, Seconds]) -> Seconds:
    names = list(durations.keys())
    found = find_clips(names, clips).tolist()
    if missing := [clip for clip, row in zip(clips, found) if row < 0]:
        raise SedbenchError(f"There is no duration for the clips {listing(missing)}.")
    for name in (names[row] for row in found):
        if not 0 < durations[name] <= ANNOTATED_SECONDS:
            raise SedbenchError(f"The clip {name} cannot last {durations[name]} seconds.")
    return sum(durations[names[row]] for row in found)
