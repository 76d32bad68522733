"""A long recording as overlapping chunks, and their answers as those for the whole."""

import math
from itertools import pairwise
from typing import NamedTuple

from ...common.audio import AudioError
from ...common.events import Event
from ...common.units import Audio, Seconds
from ..frame_scores import FrameScores
from .answers import Answer
from .clips import AnyClip

_MARGIN = 5
"""Seconds of its neighbours that a chunk gets on each side."""


class Chunk(NamedTuple):
    clip: AnyClip
    rate: int
    start: int = 0
    stop: int | None = None
    """In whole seconds, without the margins. None stands for all of the clip."""

    @property
    def first(self) -> int:
        return max(0, self.start - _MARGIN)

    @property
    def is_last(self) -> bool:
        return self.stop is None or self.stop >= self.clip.duration

    @property
    def seconds(self) -> Seconds:
        return min(self.stop or math.inf, self.clip.duration) - self.start

    def read(self) -> Audio | AudioError:
        try:
            return self.clip.read(self.rate, self.first, self.stop and self.stop + _MARGIN)
        except AudioError as error:
            return error


def chunks_of(clip: AnyClip, rate: int, length: Seconds | None) -> list[Chunk]:
    """A clip that is not much longer than `length` stays whole."""
    if not length or clip.duration <= 1.5 * length:
        return [Chunk(clip, rate)]
    count = round(clip.duration / max(length, 1))
    bounds = {math.ceil(clip.duration * number / count) for number in range(count + 1)}
    return [Chunk(clip, rate, start, stop) for start, stop in pairwise(sorted(bounds))]


class Joiner:
    """Takes the answers for one clip's chunks in turn."""

    def __init__(self) -> None:
        self._events, self._frames = _JoinedEvents(), 0

    def add(self, chunk: Chunk, answer: Answer) -> Answer | None:
        """The clip's next frames. Events come all together, with the last chunk."""
        if chunk.stop is None:
            return answer
        if isinstance(answer, FrameScores):
            skipped = round(chunk.first / answer.hop)
            values = answer.values[
                self._frames - skipped : round(chunk.stop / answer.hop) - skipped
            ]
            self._frames += len(values)
            return answer._replace(values=values)
        shifted = [Event(e.onset + chunk.first, e.offset + chunk.first, e.label) for e in answer]
        self._events.add_chunk([e for e in shifted if e.onset < chunk.stop], chunk.start)
        return sorted(self._events.all) if chunk.is_last else None


class _JoinedEvents:
    """The events of the chunks so far. One that two chunks have both heard is there once."""

    def __init__(self) -> None:
        self.all: list[Event] = []
        self._recent: list[int] = []

    def add_chunk(self, events: list[Event], start: Seconds) -> None:
        """Add the events of a chunk whose own time, after its margin, begins at `start`."""
        heard_twice = [index for index in self._recent if self.all[index].offset >= start - _MARGIN]
        overlaps = [
            (overlap, index, number)
            for index in heard_twice
            for number, event in enumerate(events)
            if (overlap := _overlap(self.all[index], event)) > 0
        ]
        earlier_of: dict[int, int] = {}
        for _, index, number in sorted(overlaps, reverse=True):
            if number not in earlier_of and index not in earlier_of.values():
                earlier_of[number] = index
        known = len(self.all)
        for number, event in enumerate(events):
            if event.offset <= start and event.onset < start:
                continue  # it lies in the time of the chunk before
            if number in earlier_of:  # the earlier chunk saw it begin, and this one sees it go on
                index = earlier_of[number]
                self.all[index] = self.all[index]._replace(offset=event.offset)
            else:
                self.all.append(event)
        self._recent = [*heard_twice, *range(known, len(self.all))]


def _overlap(first: Event, second: Event) -> Seconds:
    if first.label != second.label:
        return 0
    return min(first.offset, second.offset) - max(first.onset, second.onset)
