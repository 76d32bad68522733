"""A library of isolated sounds, cut from the events of annotated recordings."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from ...common.errors import SedbenchError, counted, listing
from ...common.limits import SOUND_SECONDS
from ...common.runtime.executor import Executor, batched
from ...common.runtime.progress import log, progress
from ...common.units import Samples, Seconds, to_samples
from ..scene import Cut, Sound
from .backgrounds import gaps
from .recordings import AnnotatedRecording
from .sounds import LibraryFile
from .source_audio import read_cut

_SHORTEST_CUT: Samples = 32
_LONGEST_MARGIN: Seconds = 0.25
_AMBIENCE_PER_EVENT = 20
_AMBIENCE_SECONDS = 0.2, 20
_ROUNDING: Seconds = 1e-6
_CUTS_PER_TASK = 2000
_CHANCE_OF_STANDING_OUT = 0.1
"""An upper bound for a cut of bare ambience, which may hold a passing car or a clink."""
_SIGNIFICANCE = 0.02


class ListedCut(NamedTuple):
    """An annotated event, with the fields of a listed file."""

    name: str
    path: str
    label: str
    recording: str
    side: str
    sound: Sound | None
    """None if something overlaps it, or if its recording has no pause."""


def list_cuts(recordings: Sequence[AnnotatedRecording], sample_rate: int) -> list[ListedCut]:
    return [
        ListedCut(
            f"{recording.name} at {event.onset:.6g} s",
            recording.source.path,
            event.label,
            recording.origin,
            recording.side,
            cut and Sound(recording.source, cut.start, cut.stop, cut=cut),
        )
        for recording in recordings
        for event, cut in zip(recording.events, _cuts(recording, sample_rate))
    ]


def read_cuts(
    listed: Sequence[ListedCut], sample_rate: int, executor: Executor, are_targets: bool
) -> list[LibraryFile]:
    """The cuts that stand out of their ambience. A class to detect must have enough of them."""
    apart = [
        LibraryFile(each.name, each.sound._replace(label=each.label), each.recording, each.side)
        for each in listed
        if each.sound
    ]
    stand_out: list[bool] = []
    with progress("Cutting events", len(apart)) as advance:
        batches = batched((file.sound for file in apart), _CUTS_PER_TASK)
        for batch in executor.map(partial(_stand_out, sample_rate), batches):
            stand_out += batch
            advance(len(batch))
    kept = [file for file, is_kept in zip(apart, stand_out) if is_kept]
    if are_targets:
        _check_classes({each.label for each in listed}, apart, kept)
    log.info(
        "Cut %s from %s. Left out: %s that overlap or have no pause near them, and %s that do not "
        "stand out of their ambience.",
        counted(len(kept), "sound" if are_targets else "distractor"),
        counted(len(listed), "annotated event"),
        f"{len(listed) - len(apart):,}",
        f"{len(apart) - len(kept):,}",
    )
    return kept


def _cuts(recording: AnnotatedRecording, sample_rate: int) -> Iterator[Cut | None]:
    """A cut for each event of the recording, or None where one cannot be made."""
    if not (events := recording.events):
        return
    everything = sorted([*events, *recording.unknown])
    usual = max(median(e.offset - e.onset for e in events), _SHORTEST_CUT / sample_rate)
    margin = min(usual, _LONGEST_MARGIN)
    pauses = [
        (to_samples(start, sample_rate), to_samples(stop, sample_rate))
        for start, stop in gaps(everything, 0, recording.duration, margin)
        if stop - start >= margin
    ]
    least, most = _AMBIENCE_SECONDS
    wanted = to_samples(min(max(least, _AMBIENCE_PER_EVENT * usual), most), sample_rate)
    onsets = [event.onset for event in everything]
    ends_before = [0, *accumulate((event.offset for event in everything), max)]
    for event, band in zip(events, recording.bands):
        place = bisect_left(everything, event)
        following = onsets[place + 1] if place + 1 < len(onsets) else math.inf
        overlap = max(ends_before[place] - event.onset, event.offset - following)
        start, stop = to_samples(event.onset, sample_rate), to_samples(event.offset, sample_rate)
        has_length = _SHORTEST_CUT <= stop - start <= SOUND_SECONDS * sample_rate
        is_usable = pauses and has_length and overlap <= _ROUNDING
        yield Cut(start, stop, _nearest(pauses, start, wanted), band) if is_usable else None


def _nearest(
    pauses: Sequence[tuple[Samples, Samples]], onset: Samples, wanted: Samples
) -> tuple[tuple[Samples, Samples], ...]:
    """Up to half of the wanted length from the pauses before the onset, and half from after it."""
    place, half = bisect_left(pauses, (onset, onset)), wanted // 2
    spans = []
    for indices, is_before in (range(place - 1, -1, -1), True), (range(place, len(pauses)), False):
        found = 0
        for start, stop in (pauses[index] for index in indices):
            length = min(stop - start, half)
            spans.append((stop - length, stop) if is_before else (start, start + length))
            if (found := found + length) >= half:
                break
    return tuple(sorted(spans))


def _stand_out(sample_rate: int, sounds: list[Sound]) -> list[bool]:
    cuts = (read_cut(sound.source, sound.cut, sample_rate) for sound in sounds if sound.cut)
    return [ambience.is_exceeded_by(event) for event, ambience in cuts]


def _check_classes(labels: set[str], apart: list[LibraryFile], kept: list[LibraryFile]) -> None:
    tried, passed = (Counter(file.sound.label for file in files) for files in (apart, kept))
    problems = defaultdict(list)
    for label in sorted(labels):
        if not tried[label]:
            problems["has no event that stands alone, with a pause in its recording"].append(label)
        elif _is_chance(passed[label], tried[label]):
            problems[
                "cannot be told from the ambience beside it. Check that the annotations belong to "
                "this audio, that any frequency bounds are in hertz, and that sample_rate covers "
                "these sounds"
            ].append(f"{label} ({passed[label]} of {tried[label]} events stand out)")
    if problems:
        lines = [f"sounds: {listing(names)} {problem}." for problem, names in problems.items()]
        raise SedbenchError("\n".join([*lines, "To go on without a class, set classes."]))


def _is_chance(passed: int, tried: int) -> bool:
    """Whether bare ambience could give as many cuts that stand out."""
    from scipy.special import bdtrc  # slow to import, and only cuts need it

    return passed < tried and bdtrc(passed - 1, tried, _CHANCE_OF_STANDING_OUT) > _SIGNIFICANCE
