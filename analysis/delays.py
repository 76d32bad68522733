"""How long after its onset each event was first detected. No collar limits this.

An event is detected by the first detection of its class that overlaps it, or that begins up to one
length of the event after its end and before the next event of that class. A detection that was
already running has a delay of 0.
"""

from typing import NamedTuple

import numpy as np

from ..common.resampling import resampled_weights
from .arrays import Floats, Indices
from .inputs.matches import Matches, Side

_RESAMPLES = 400
_MOST_EVENTS_RESAMPLED = 20_000


class Delays(NamedTuple):
    """A row for each event of the reference and each system."""

    system: Indices
    scene: Indices
    label: Indices
    seconds: Floats
    """NaN for an event that was not detected."""


def detection_delays(matches: Matches) -> Delays:
    width = 2 * np.nanmax([matches.reference.offset, matches.estimate.offset], initial=0) + 1

    def on_one_line(side: Side) -> tuple[Indices, Floats, Floats]:
        """Put all events on one time line, with a lane for each class of each scene and system."""
        rows = np.flatnonzero(side.label >= 0)
        lane = np.searchsorted(lanes, keys(side)[rows]) * width
        order = np.argsort(lane + side.onset[rows], kind="stable")
        return rows[order], (lane + side.onset[rows])[order], (lane + side.offset[rows])[order]

    def keys(side: Side) -> Indices:
        scenes = matches.scene.max(initial=0) + 1
        return (matches.system * scenes + matches.scene) * len(matches.labels) + side.label

    lanes = np.union1d(keys(matches.reference), keys(matches.estimate))
    (rows, onset, offset), (_, begins, ends) = map(
        on_one_line, (matches.reference, matches.estimate)
    )
    first = np.append(begins, np.inf)[np.searchsorted(np.maximum.accumulate(ends), onset, "right")]
    latest = np.maximum(offset, np.minimum(2 * offset - onset, np.append(onset[1:], np.inf)))
    seconds = np.where(first < latest, np.maximum(first - onset, 0), np.nan).round(6)
    return Delays(matches.system[rows], matches.scene[rows], matches.reference.label[rows], seconds)


def median_interval(seconds: Floats, subject: Indices) -> tuple[float, float]:
    """A 95 % interval from resampling whole layouts or recordings."""
    subjects, subject = np.unique(subject, return_inverse=True)
    if len(subjects) < 2:
        return np.nan, np.nan
    order = np.argsort(seconds)[:: 1 + len(seconds) // _MOST_EVENTS_RESAMPLED]
    medians = []
    for block in resampled_weights(len(subjects), _RESAMPLES):
        totals = np.cumsum(block[:, subject[order]], axis=1)
        medians += seconds[order][(totals >= totals[:, -1:] / 2).argmax(axis=1)].tolist()
    low, high = np.quantile(medians, [0.025, 0.975]).tolist()
    return low, high
