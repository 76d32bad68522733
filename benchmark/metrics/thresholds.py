"""Every detection that frame scores give at any threshold, found without trying thresholds.

A frame is the lowest point of one detection, which runs to the nearest lower score on each side.
That detection appears when the threshold falls to the frame's score, and grows into another when
it falls to the higher of those two neighbours. So there are at most as many detections as frames.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.events import Indices


class Detections(NamedTuple):
    """One class's detections as the threshold falls. Those alive together do not overlap."""

    start: Indices
    end: Indices
    """`start` and `end` index a list of times."""
    born: Indices
    dies: Indices
    """`born` and `dies` index `thresholds`."""
    thresholds: NDArray[Any]

    def select(self, rows: NDArray[Any]) -> "Detections":
        start, end, born, dies, thresholds = self
        return Detections(start[rows], end[rows], born[rows], dies[rows], thresholds)

    def changes(self, amount: NDArray[Any] | None = None) -> NDArray[Any]:
        """At each threshold, the change in the living detections' number or summed amount."""
        size = len(self.thresholds)
        return np.bincount(self.born, amount, size) - np.bincount(self.dies, amount, size)


def all_detections(scores: NDArray[Any]) -> Detections:
    """The detections in finite scores, where -inf stands before and after each clip.

    Frame i lasts from time i to time i + 1.
    """
    edges = np.flatnonzero(np.concatenate(([True], scores[1:] != scores[:-1])))
    runs = scores[edges]
    bounds = runs == -np.inf
    frame = np.flatnonzero(~bounds)
    longest = int(np.diff(np.flatnonzero(bounds)).max(initial=1))
    left, right = _nearest_lower(runs, frame, longest)
    dies = np.where(runs[left] > runs[right], left, right)
    detections = Detections(edges[left + 1], edges[right], frame, dies, runs)
    # Of equally low points in one detection, only the last stands for it.
    is_last = runs[right] < runs[frame]
    return detections if is_last.all() else detections.select(np.flatnonzero(is_last))


def _nearest_lower(scores: NDArray[Any], frame: Indices, longest: int) -> tuple[Indices, Indices]:
    """For each frame, the nearest lower score before it and the nearest not higher after it."""
    # minima[k][i] is the lowest of the 2**k scores from i on.
    minima = [scores]
    while (step := 1 << len(minima) - 1) * 2 < longest:
        lowest = minima[-1].copy()
        np.minimum(lowest[:-step], minima[-1][step:], out=lowest[:-step])
        minima.append(lowest)
    own = scores[frame]
    first, right = frame.copy(), frame + 1
    for k, lowest in reversed(list(enumerate(minima))):
        first -= (lowest.take(first - (1 << k), mode="clip") >= own) * (1 << k)
        right += (lowest.take(right) > own) * (1 << k)
    return first - 1, right
