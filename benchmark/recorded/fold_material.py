"""A training fold's recordings as the material that detectors and classifiers learn from."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from random import Random

from ...common.events import Event
from ...common.files import digest
from ...common.units import Audio, to_samples
from ...simulator.layout.scheduling import shuffled
from ...simulator.library.backgrounds import gaps
from ...simulator.stream import AnnotatedAudio
from ..harness.clips import AnyClip, Clip
from ..material import Material
from ..time_scale import short_length, slowdown_for
from ..training import LabelledAudio, OnDemand, Training
from .folds import hold_back, labels_of
from .recordings import Recording

_TUNING_SHARE = 0.25
_EXCERPTS_PER_CLASS = 40
_EXCERPT_SECONDS = 0.1, 4
_SHORTEST_BACKGROUND = 1


def material_of(
    recordings: Sequence[Recording], rate: int, seed: int, classifies: bool
) -> Material:
    return (_LabelledRecordings if classifies else _AnnotatedRecordings)(recordings, rate, seed)


class _LabelledRecordings(Material):
    def __init__(self, recordings: Sequence[Recording], rate: int, seed: int) -> None:
        self._recordings, self._seed = recordings, seed
        self.sample_rate, self.labels = rate, labels_of(recordings)
        self.sources = [recording.item() for recording in recordings]
        self.fingerprints = {
            "the sample rate": str(rate),
            "the training recordings": digest([each.clip.key for each in recordings]),
            "the training annotations": digest([each.events for each in recordings]),
        }

    def training(self) -> Training:
        return Training(
            labels=self.labels,
            sample_rate=self.sample_rate,
            seed=self._seed,
            sounds=OnDemand(partial(_labelled, self.sample_rate), self._recordings),
            backgrounds=[],
            scenes=OnDemand(partial(_annotated, self.sample_rate), self._recordings),
        )

    def development(self) -> list[tuple[AnyClip, list[Event]]]:
        return []


class _AnnotatedRecordings(_LabelledRecordings):
    """Some recordings are held back for tuning. The others also yield sounds and backgrounds."""

    def __init__(self, recordings: Sequence[Recording], rate: int, seed: int) -> None:
        kept, self._held_back = hold_back(recordings, _TUNING_SHARE, seed)
        super().__init__(kept, rate, seed)
        self.sources += [recording.item() for recording in self._held_back]

    def training(self) -> Training:
        pauses = [
            (recording.clip, Event(start, stop, ""))
            for recording in self._recordings
            for start, stop in gaps(recording.events, 0, recording.clip.duration, margin=0.1)
            if stop - start >= _SHORTEST_BACKGROUND
        ]
        excerpts = _clearest_events(self._recordings, self._seed)
        return replace(
            super().training(),
            sounds=OnDemand(partial(_labelled_excerpt, self.sample_rate), excerpts),
            backgrounds=OnDemand(partial(_excerpt, self.sample_rate), pauses),
        )

    def development(self) -> list[tuple[AnyClip, list[Event]]]:
        rate = self.sample_rate
        return [(each.clip._replace(sample_rate=rate), each.events) for each in self._held_back]


def _clearest_events(recordings: Sequence[Recording], seed: int) -> list[tuple[Clip, Event]]:
    """For each class, the beginnings of the events that others overlap least."""
    lengths = ((e.label, e.offset - e.onset) for each in recordings for e in each.events)
    slowdown = slowdown_for(short_length(lengths))
    shortest, longest = _EXCERPT_SECONDS[0] / slowdown, _EXCERPT_SECONDS[1]
    classes: dict[str, list[tuple[int, Clip, Event]]] = defaultdict(list)
    for clip, events, *_ in recordings:
        onsets, offsets = sorted(e.onset for e in events), sorted(e.offset for e in events)
        for onset, offset, label in events:
            if onset + shortest <= clip.duration:
                offset = min(max(offset, onset + shortest), onset + longest)
                overlaps = bisect_left(onsets, offset) - bisect_right(offsets, onset)
                classes[label].append((overlaps, clip, Event(onset, offset, label)))
    excerpts = []
    for _, members in sorted(classes.items()):
        by_overlaps = sorted(shuffled(members, Random(seed)), key=lambda member: member[0])
        excerpts += [(clip, event) for _, clip, event in by_overlaps[:_EXCERPTS_PER_CLASS]]
    return excerpts


def _annotated(rate: int, recording: Recording) -> AnnotatedAudio:
    return AnnotatedAudio(recording.clip.read(rate), list(recording.events))


def _labelled(rate: int, recording: Recording) -> LabelledAudio:
    return LabelledAudio(recording.clip.read(rate), recording.events[0].label)


def _excerpt(rate: int, place: tuple[Clip, Event]) -> Audio:
    clip, (onset, offset, _) = place
    start = math.floor(onset)
    audio = clip.read(rate, start, offset)
    return audio[to_samples(onset - start, rate) : to_samples(offset - start, rate)]


def _labelled_excerpt(rate: int, place: tuple[Clip, Event]) -> LabelledAudio:
    return LabelledAudio(_excerpt(rate, place), place[1].label)
