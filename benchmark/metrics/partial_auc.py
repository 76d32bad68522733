"""mpAUC, as in DCASE 2024: the mean over classes of the partial area under a segment-based ROC.

A segment's score is the highest of its frames', and it is positive if an event touches it. The area
up to a false positive rate of 0.1 is divided by 0.1, as in sed_scores_eval 0.0.4.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...common.events import EventTable, Indices
from ...common.labels import name_key
from ...common.units import Seconds
from .frames import Frames, frames_in_order
from .inputs import Events, as_table
from .pairing import with_shared_labels
from .polyphonic import clip_durations
from .psd_roc import Values
from .psds_resampling import spread_thresholds
from .timeline import TICKS_PER_SECOND, to_ticks
from .unknown import unknown_stretches

_SEGMENT = TICKS_PER_SECOND
_MAX_FPR = 0.1


def mpauc(
    reference: Events, scores: Mapping[str, Any], durations: Mapping[str, Seconds] | None = None
) -> float | None:
    """The mean partial area under the ROC curve of DCASE 2024, over the reference's classes.

    Args:
        reference: One clip's (onset, offset, label) rows, a dict of those by clip, or a DataFrame.
        scores: Each clip's FrameScores, or its DataFrame in sed_scores_eval's format. They are read
            one clip at a time.
        durations: Each clip's seconds. By default a clip lasts until the end of its last frame.

    Returns:
        The mean area, or None if it is undefined.
    """
    events = as_table(reference, is_reference=True)
    gatherer = SegmentScores(events, durations)
    for frames in frames_in_order(events.files, scores):
        gatherer.add(frames)
    return gatherer.segments().mean_area()


@dataclass(frozen=True)
class Segments:
    labels: list[str]
    clip: Indices
    scores: NDArray[Any]
    """[class, segment]"""
    is_positive: NDArray[np.bool_]
    is_negative: NDArray[np.bool_]
    """An unknown segment is neither."""

    def of_clips(self, wanted: NDArray[np.bool_]) -> Self:
        own = wanted[self.clip]
        by_class = (each[:, own] for each in (self.scores, self.is_positive, self.is_negative))
        return type(self)(self.labels, self.clip[own], *by_class)

    def areas(self) -> dict[str, float]:
        """The partial area of each class that has both positive and negative segments."""
        areas = {}
        for label, scores, *sides in zip(
            self.labels, self.scores, self.is_negative, self.is_positive
        ):
            thresholds, step = np.unique(-scores, return_inverse=True)
            gains = (np.bincount(step, side, len(thresholds)) for side in sides)
            areas[label] = float(_partial_area(*gains))
        return {label: area for label, area in areas.items() if not np.isnan(area)}

    def mean_area(self) -> float | None:
        return float(np.mean(list(areas.values()))) if (areas := self.areas()) else None

    def resampled(self, block: Indices, weights: Values) -> Values:
        """`block` is each clip's, and `weights` is [resample, block]."""
        areas = np.full((len(self.labels), len(weights)), np.nan)
        for area, scores, *sides in zip(areas, self.scores, self.is_negative, self.is_positive):
            grid = spread_thresholds(scores[sides[1]])
            # Each threshold has a step of its own, after one for the scores just above it.
            step = sum(np.searchsorted(-grid, -scores, side) for side in ("left", "right"))
            shape = weights.shape[1], 2 * len(grid) + 1
            cell = block[self.clip] * shape[1] + step
            gains = (np.bincount(cell, side, np.prod(shape)) for side in sides)
            area[:] = _partial_area(*(weights @ gain.reshape(shape) for gain in gains))
        defined = np.sum(~np.isnan(areas), axis=0)
        return np.where(defined, np.nansum(areas, axis=0) / np.maximum(defined, 1), np.nan)


class SegmentScores:
    """Gathers the segments of the reference's clips, which must come in its order."""

    def __init__(self, reference: EventTable, durations: Mapping[str, Seconds] | None) -> None:
        [self._reference] = with_shared_labels(reference)
        self._row_of = {name_key(label): row for row, label in enumerate(self._reference.labels)}
        self._durations = clip_durations(reference.files, durations) if durations else None
        self._clips: list[NDArray[Any]] = []

    def add(self, frames: Frames) -> None:
        edges = to_ticks(frames.edges)
        end = to_ticks([self._durations[len(self._clips)]])[0] if self._durations else edges[-1]
        starts = np.arange(0, end, _SEGMENT)
        first = (np.searchsorted(edges, starts, "right") - 1).clip(0, len(edges) - 1)
        stop = np.searchsorted(edges, starts + _SEGMENT).clip(0, len(edges) - 1)
        # The extra row takes the classes that the reference lacks.
        scores = np.full((len(self._row_of) + 1, len(starts)), -np.inf, frames.values.dtype)
        if len(starts):
            values = np.vstack(
                [frames.values, np.zeros_like(frames.values, shape=(1, len(frames.labels)))]
            )
            highest = np.maximum.reduceat(values, np.column_stack([first, stop]).ravel())[::2]
            rows = [self._row_of.get(name_key(label), -1) for label in frames.labels]
            scores[rows] = np.where(stop > first, highest.T, -np.inf)
        self._clips.append(scores[:-1])

    def segments(self) -> Segments:
        events, sizes = self._reference, np.array([clip.shape[1] for clip in self._clips], int)
        is_positive, unknown = _touched(events, sizes), unknown_stretches(events)
        is_negative = ~(is_positive | _touched(unknown, sizes)) if unknown else ~is_positive
        clip = np.repeat(np.arange(len(sizes)), sizes)
        return Segments(events.labels, clip, np.hstack(self._clips), is_positive, is_negative)


def _touched(events: EventTable, sizes: Indices) -> NDArray[np.bool_]:
    """[class, segment], given each clip's number of segments."""
    offsets, size = (np.cumsum(sizes) - sizes)[events.file], sizes[events.file]
    onset, offset = to_ticks(events.onset), to_ticks(events.offset)
    first, stop = (
        offsets + np.minimum(at, size) for at in (onset // _SEGMENT, -(-offset // _SEGMENT))
    )
    changes = np.zeros((len(events.labels), sizes.sum() + 1), np.int32)
    np.add.at(changes, (events.label, first), offset > onset)
    np.subtract.at(changes, (events.label, stop), offset > onset)
    return changes.cumsum(axis=1)[:, :-1] > 0


def _partial_area(negatives: NDArray[Any], positives: NDArray[Any]) -> Values:
    """The area under the ROC staircase, from the segments gained at each falling threshold."""
    with np.errstate(divide="ignore", invalid="ignore"):
        run, rise = (gain / gain.sum(axis=-1, keepdims=True) for gain in (negatives, positives))
    fpr, tpr = (np.cumsum(step, axis=-1) - step for step in (run, rise))
    return np.sum(np.clip(_MAX_FPR - fpr, 0, run) * tpr, axis=-1) / _MAX_FPR
