"""Intersection-based scoring, as PSDS defines it.

A detection is relevant if reference events of its class cover at least the share DTC of it, and
is a false alarm otherwise. A reference event is a hit if relevant detections cover at least the
share GTC of it. Overlapping events of one class are merged, and events of no length left out.
"""

import numpy as np

from ...common.events import EventTable
from .counts import Counts
from .timeline import Ticks, to_ticks
from .tolerances import Tolerances
from .tracks import Tracks


def count_intersections(
    reference: EventTable, estimate: EventTable, tracks: Tracks, rules: Tolerances
) -> Counts:
    wanted, found, width = tracks.lay_out(
        (to_ticks(reference.onset), to_ticks(reference.offset)),
        (to_ticks(estimate.onset), to_ticks(estimate.offset)),
    )
    relevant = found.overlap(wanted) >= share_of(found.length, rules.dtc)
    hit = wanted.overlap(found.select(relevant)) >= share_of(wanted.length, rules.gtc)
    tp = tracks.count(wanted.start[hit] // width)
    fp = tracks.count(found.start[~relevant] // width)
    return Counts(tp, tracks.count(wanted.start // width), tp + fp)


def share_of(length: Ticks, share: float) -> Ticks:
    """A share of each length, to the nearest microsecond, and at least one microsecond."""
    return np.maximum(np.rint(share * length), 1).astype(np.int64)
