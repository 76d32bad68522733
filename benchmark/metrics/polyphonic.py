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
from ...common.events import EventTable, Indices
from ...common.labels import name_key
from ...common.limits import ANNOTATED_SECONDS
from ...common.units import Seconds
from .frames import Frames, frames_in_order
from .inputs import Events, as_table
from .pairing import align, find_clips, with_shared_labels
from .psd_roc import (
    Curve,
    Scenario,
    Steps,
    Truth,
    Values,
    class_curve,
    condensed,
    final_efpr,
    overall_curve,
)
from .psds_resampling import BlockSteps, resampled_psds
from .thresholds import Detections, all_detections
from .timeline import TICKS_PER_SECOND, Spans, Ticks, lane_width, to_ticks
from .totals import Metrics
from .unknown import unknown_stretches, without_unknown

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
    """The polyphonic sound detection score, over every distinct threshold.

    Args:
        reference: One clip's (onset, offset, label) rows, a dict of those by clip, or a DataFrame.
        scores: Each clip's FrameScores, or its DataFrame in sed_scores_eval's format. They are read
            one clip at a time.
        durations: Each clip's seconds. By default a clip lasts until the end of its last frame.
        scenarios: The scenarios by name. By default they are the two of the DCASE challenge.

    Returns:
        The scores and the curves, over all classes and for each.

    Example:
        psds(reference, scores, durations).pooled()["psds1"]
    """
    events = as_table(reference, is_reference=True)
    sweep = Sweep(events, durations, scenarios)
    for frames in frames_in_order(events.files, scores):
        sweep.add_clip(frames)
    return sweep.result()


def psds_from_operating_points(
    reference: Events,
    estimates: Iterable[Events],
    durations: Mapping[str, Seconds],
    scenarios: Mapping[str, Scenario] = SCENARIOS,
) -> Psds:
    """PSDS from a system's events at each of several thresholds.

    Args:
        reference: One clip's (onset, offset, label) rows, a dict of those by clip, or a DataFrame.
        estimates: The events at each threshold, in any order.
        durations: Each clip's seconds.
        scenarios: The scenarios by name. By default they are the two of the DCASE challenge.

    Returns:
        The scores and the curves, over all classes and for each.
    """
    events = as_table(reference, is_reference=True)
    sweep = Sweep(events, durations, scenarios)
    for estimate in estimates:
        sweep.add_operating_point(as_table(estimate))
    return sweep.result()


class Sweep:
    """Gathers the steps of each class in each scenario, from clips or from operating points."""

    def __init__(
        self,
        reference: EventTable,
        durations: Mapping[str, Seconds] | None,
        scenarios: Mapping[str, Scenario] = SCENARIOS,
        block: Indices | None = None,
    ) -> None:
        """To resample the clips afterwards, give each one's `block`."""
        [reference] = with_shared_labels(reference)
        self._reference = reference
        self._durations = None if durations is None else clip_durations(reference.files, durations)
        self._longest = sum(self._durations) if self._durations else math.inf
        self._width = lane_width(len(reference.files), to_ticks([ANNOTATED_SECONDS]))
        lasting = to_ticks(reference.offset) > to_ticks(reference.onset)
        self.labels = [reference.labels[label] for label in np.unique(reference.label[lasting])]
        self._events = self._spans(reference)
        unknown = unknown_stretches(reference)
        self._unknown = self._spans(unknown) if unknown else []
        ticks = np.array([spans.length.sum() for spans in self._events])
        self._class_hours = ticks / TICKS_PER_SECOND / 3600
        self._scenarios, self._block = scenarios, block
        self._may_skip_thresholds = block is None
        self._steps: dict[tuple[str, int], list[Steps]] = defaultdict(list)
        self._block_steps: dict[tuple[str, int], BlockSteps] = {}
        self._ends: list[Seconds] = []
        self._batch: list[Frames] = []
        self._frames_in_batch = self._points = 0

    def add_clip(self, frames: Frames) -> None:
        """The scores of the reference's next clip."""
        self._batch.append(frames)
        self._frames_in_batch += len(frames.edges)
        if self._frames_in_batch >= _FRAMES_PER_BATCH:
            self._add_batch()

    def add_operating_point(self, estimate: EventTable) -> None:
        found = self._spans(without_unknown(*align(self._reference, estimate)))
        times = np.concatenate([np.empty(0, np.int64), *(np.concatenate(s) for s in found)])
        truth = self._truth(times, range(len(self._reference.files)))
        first = 0
        for label, spans in enumerate(found):
            count = len(spans.start)
            # A point's detections live for one step of a made-up threshold.
            thresholds = np.repeat([-self._points, -self._points - 1.0], count)
            born = np.arange(count)
            start = first + born
            self._add(
                truth, label, Detections(start, start + count, born, born + count, thresholds)
            )
            first += 2 * count
        self._points += 1

    def result(self) -> Psds:
        self._add_batch()
        duration = sum(self._durations or self._ends)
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

    def resampled(self, weights: Values) -> Iterator[Values]:
        """After `result`, each scenario's PSDS for each row of weights [resample, block]."""
        events, hours = self._by_block(weights.shape[1])
        for name, scenario in self._scenarios.items():
            classes = [self._block_steps[name, label] for label in range(len(self.labels))]
            yield resampled_psds(classes, events, hours, weights, scenario)

    def _by_block(self, blocks: int) -> tuple[Values, Values]:
        """The events [class, block] and the hours [block]."""
        block = self._block
        assert block is not None
        events = [np.bincount(block[s.start // self._width], None, blocks) for s in self._events]
        hours = np.maximum(np.bincount(block, self._durations or self._ends) / 3600, 1e-12)
        return np.array(events, float), hours

    def _add_batch(self) -> None:
        batch, self._batch, self._frames_in_batch = self._batch, [], 0
        if not batch:
            return
        files = range(len(self._ends), len(self._ends) + len(batch))
        self._ends += [frames.edges[-1] for frames in batch]
        # A clip's last edge starts the frame of -inf that parts it from the next clip.
        edges = [to_ticks(frames.edges) + file * self._width for file, frames in zip(files, batch)]
        times = np.concatenate([edges[0][:1], *edges])
        truth, frames = self._truth(times, files), Spans(times[:-1], times[1:])
        for label, values in enumerate(_class_scores(batch, self.labels)):
            if self._unknown:
                is_event = frames.overlap(self._events[label]) > 0
                values[:-1][(frames.overlap(self._unknown[label]) > 0) & ~is_event] = -np.inf
            values[values <= self._useless_threshold(label)] = -np.inf
            self._add(truth, label, all_detections(values))

    def _useless_threshold(self, label: int) -> float:
        """At this threshold and below, the clips so far already give more than `max_efpr`.

        Most scores are that low, so leaving them out of the further clips halves the work.
        """
        if not self._may_skip_thresholds or not self._durations:
            return -np.inf
        useless = np.inf
        for name, scenario in self._scenarios.items():
            steps = self._steps[name, label]
            if final_efpr(steps, self._longest) <= scenario.max_efpr + 1e-6:
                return -np.inf
            steps[:] = [condensed(steps, self._longest, scenario.max_efpr)]
            useless = min(useless, steps[0].threshold[-1])
        return useless

    def _spans(self, events: EventTable) -> list[Spans]:
        start, end = (
            events.file * self._width + to_ticks(t) for t in (events.onset, events.offset)
        )
        of_label = (events.label == events.labels.index(label) for label in self.labels)
        return [Spans.union(start[rows], end[rows]) for rows in of_label]

    def _truth(self, times: Ticks, files: range) -> Truth:
        bounds = files.start * self._width, files.stop * self._width
        events = [s.select(np.arange(*np.searchsorted(s.start, bounds))) for s in self._events]
        return Truth(events, times, self._class_hours)

    def _add(self, truth: Truth, label: int, detections: Detections) -> None:
        for name, scenario in self._scenarios.items():
            new, times = truth.steps(label, detections, scenario)
            steps = self._steps[name, label]
            steps.append(new)
            if len(steps) > _BATCHES_KEPT and _size(steps[1:]) > _size(steps[:1]):
                steps[:] = [condensed(steps, self._longest, scenario.max_efpr)]
            if self._block is not None:
                kept = self._block_steps.setdefault(
                    (name, label), BlockSteps(self._block.max() + 1)
                )
                kept.add(new, self._block[times // self._width])


def _size(steps: list[Steps]) -> int:
    return sum(len(part.threshold) for part in steps)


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


def clip_durations(clips: Sequence[str], durations: Mapping[str, Seconds]) -> list[Seconds]:
    names = list(durations.keys())
    found = find_clips(names, clips).tolist()
    if missing := [clip for clip, row in zip(clips, found) if row < 0]:
        raise SedbenchError(f"There is no duration for the clips {listing(missing)}.")
    for name in (names[row] for row in found):
        if not 0 < durations[name] <= ANNOTATED_SECONDS:
            raise SedbenchError(f"The clip {name} cannot last {durations[name]} seconds.")
    return [durations[names[row]] for row in found]
