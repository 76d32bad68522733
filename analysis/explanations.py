"""Why an event counts as it does, in a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from ..common.errors import listing
from ..common.events import Event
from ..common.units import Seconds

OUTCOME_NAMES = {
    "hit": "Hit",
    "substitution": "Wrong class",
    "miss": "Miss",
    "false_alarm": "False alarm",
    "detection": "Detection",
}
"""A plain detection is one for which there is no reference."""
_ROUNDING = 1e-6


class Judged(NamedTuple):
    """A row of matches.csv. The side that it lacks is None."""

    outcome: str
    reference: Event | None
    estimate: Event | None

    @property
    def event(self) -> Event:
        """The detection, or the event that was missed."""
        event = self.estimate or self.reference
        assert event
        return event


def explanation(row: Judged, others: Sequence[Judged], collar: Seconds) -> str:
    """`others` are the same system's rows in that scene. Those nearby are enough."""
    wanted, found = row.reference, row.estimate
    if wanted and found:
        timing = _timing(found, wanted)
        if row.outcome == "hit":
            return f"{wanted.label}, {timing}."
        return f"{wanted.label} was taken for {found.label}, {timing}."
    if wanted:
        return _of_a_miss(wanted, [each for each in others if each.estimate], collar)
    if row.outcome == "detection":
        return f"{row.event.label}."
    return _of_a_false_alarm(row.event, [each for each in others if each.reference], collar)


def _of_a_miss(wanted: Event, detections: Sequence[Judged], collar: Seconds) -> str:
    near = _near(wanted, [(each.event, each) for each in detections], collar)
    for found, row in near:
        if found.label == wanted.label:
            if row.reference:
                return f"{wanted.label}. The detection here already counts for another event."
            return f"{wanted.label} was detected {_too_far(found, wanted, collar)}"
    if not near:
        return f"{wanted.label}. Nothing was detected here."
    return f"{wanted.label}. Only {_labels(near)} was detected here."


def _of_a_false_alarm(found: Event, events: Sequence[Judged], collar: Seconds) -> str:
    near = _near(found, [(each.reference, each) for each in events if each.reference], collar)
    for wanted, row in near:
        if wanted.label == found.label:
            if row.outcome == "hit":
                return f"{found.label}, {_timing(found, wanted)}. That event was already found."
            return f"{found.label}, {_too_far(found, wanted, collar)}"
    if not near:
        return f"{found.label}. The reference has nothing here."
    return f"{found.label}. The reference has only {_labels(near)} here."


def _near(
    event: Event, others: Sequence[tuple[Event, Judged]], collar: Seconds
) -> list[tuple[Event, Judged]]:
    """The other events that overlap this one or nearly do, with the nearest onset first."""
    near = [
        (other, row)
        for other, row in others
        if other.onset <= event.offset + collar and other.offset >= event.onset - collar
    ]
    return sorted(near, key=lambda pair: abs(pair[0].onset - event.onset))


def _timing(found: Event, wanted: Event) -> str:
    late = found.onset - wanted.onset
    if abs(late) < 0.0005:
        return "on time"
    seconds = f"{abs(late):.3f}" if abs(late) < 0.1 else f"{abs(late):.2f}"
    return f"{seconds} s {'late' if late > 0 else 'early'}"


def _too_far(found: Event, wanted: Event, collar: Seconds) -> str:
    if abs(found.onset - wanted.onset) <= collar + _ROUNDING:
        return f"{_timing(found, wanted)}, but each is paired with another event."
    return f"{_timing(found, wanted)}, and the collar is {collar:g} s."


def _labels(near: Sequence[tuple[Event, Judged]]) -> str:
    return listing(dict.fromkeys(event.label for event, _ in near), most=4)
