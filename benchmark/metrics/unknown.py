"""Stretches in which the reference does not know whether a class sounds. They count neither way.

A detection is left out if it touches no event of its class, and at least half of it is unknown.
A segment or a frame is left out if it touches an unknown stretch and no event of that class.
"""

import numpy as np

from ...common.events import EventTable
from ...common.labels import name_key
from .timeline import Spans, lane_width, to_ticks


def unknown_stretches(reference: EventTable) -> EventTable | None:
    """The unknown stretches, numbered by the reference's clips and classes. None if it has none."""
    if not (given := reference.unknown):
        return None
    files = {name: index for index, name in enumerate(reference.files)}
    labels = {name_key(label): index for index, label in enumerate(reference.labels)}
    file = np.array([files.get(name, -1) for name in given.files])[given.file]
    label = np.array([labels.get(name_key(name), -1) for name in given.labels])[given.label]
    table = EventTable(reference.files, reference.labels, file, label, given.onset, given.offset)
    return table.select((file >= 0) & (label >= 0)) or None


def without_unknown(reference: EventTable, estimate: EventTable) -> EventTable:
    """The detections that count. Both tables must share their clips and classes."""
    if not (unknown := unknown_stretches(reference)):
        return estimate
    tables, labels = (reference, estimate, unknown), len(reference.labels)
    width = lane_width(len(reference.files) * labels, *(to_ticks(t.offset) for t in tables))

    def laid_out(table: EventTable) -> Spans:
        lane = (table.file * labels + table.label) * width
        return Spans(lane + to_ticks(table.onset), lane + to_ticks(table.offset))

    events, found, doubts = map(laid_out, tables)
    doubtful = found.overlap(Spans.union(*doubts))
    is_unknown = (doubtful > 0) & (2 * doubtful >= found.length)
    return estimate.select(~is_unknown | (found.overlap(Spans.union(*events)) > 0))
