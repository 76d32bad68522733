"""How much shorter a study's sounds are than those that our frames and smoothing were made for."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from ..common.units import Seconds

USUAL_LENGTH: Seconds = 0.25
"""Frames of 20 to 40 ms, and smoothing over 0.1 s, suit sounds that last this long or longer."""
_MOST_SLOWDOWN = 256


def class_lengths(lengths: Iterable[tuple[str, Seconds]]) -> list[Seconds]:
    """The median length of each class, the shortest first. Events of no length say nothing."""
    by_class: dict[str, list[Seconds]] = defaultdict(list)
    for label, length in lengths:
        if length > 0:
            by_class[label].append(length)
    return sorted(map(median, by_class.values())) or [USUAL_LENGTH]


def short_length(lengths: Iterable[tuple[str, Seconds]]) -> Seconds:
    """A length between those of the shortest and the median class, so no one class decides."""
    classes = class_lengths(lengths)
    return math.sqrt(classes[0] * median(classes))


def slowdown_for(length: Seconds) -> int:
    """The power of two by which such sounds must be slowed to be of the usual length."""
    return min(_MOST_SLOWDOWN, 2 ** max(0, round(math.log2(USUAL_LENGTH / length))))
