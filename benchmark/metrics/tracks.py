"""The unit of counting: one class in one clip."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...common.events import EventTable, Indices
from .timeline import Spans, Ticks, lane_width

_MOST_KEYS_PER_EVENT = 4


@dataclass(frozen=True)
class Tracks:
    """The (file, label) pairs that occur on either side, and the track of every event."""

    file: Indices
    label: Indices
    of_reference: Indices
    of_estimate: Indices

    def __len__(self) -> int:
        return len(self.file)

    @classmethod
    def of(cls, reference: EventTable, estimate: EventTable) -> Self:
        labels = max(1, len(reference.labels))
        keys = np.concatenate([side.file * labels + side.label for side in (reference, estimate)])
        if keys.max(initial=0) < _MOST_KEYS_PER_EVENT * len(keys):  # then no sorting is needed
            is_used = np.bincount(keys) > 0
            used, track = np.flatnonzero(is_used), np.cumsum(is_used)[keys] - 1
        else:
            used, track = np.unique(keys, return_inverse=True)
        return cls(used // labels, used % labels, track[: len(reference)], track[len(reference) :])

    def count(self, track: Indices) -> Indices:
        return np.bincount(track, minlength=len(self))

    def lay_out(
        self, reference: tuple[Ticks, Ticks], estimate: tuple[Ticks, Ticks]
    ) -> tuple[Spans, Spans, int]:
        """Where each side is active, given its starts and ends, and the width of a track's lane."""
        width = lane_width(len(self), reference[1], estimate[1])
        wanted, found = (
            Spans.union(track * width + start, track * width + end)
            for track, (start, end) in (
                (self.of_reference, reference),
                (self.of_estimate, estimate),
            )
        )
        return wanted, found, width
