"""The steps by which Mesaros et al. (2016) prepare recordings for a benchmark."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...common.errors import SedbenchError
from ...common.events import Event
from ...common.labels import respelling
from .recordings import Recording

_SHORTEST_PIECE = 2


def relabelled(recordings: Sequence[Recording], rename: Mapping[str, str]) -> list[Recording]:
    """Map raw labels onto target classes, each with one spelling. An empty target drops a label."""
    target = respelling(rename)
    return [
        each._replace(events=[e._replace(label=t) for e in each.events if (t := target(e.label))])
        for each in recordings
    ]


def frequent_classes(
    recordings: Sequence[Recording], instances: int, origins: int, most: int | None
) -> set[tuple[str, str]]:
    """The (acoustic scene, class) pairs that occur often enough, in enough recordings."""
    counts = Counter((r.acoustic_scene, e.label) for r in recordings for e in r.events)
    spread = Counter(
        (scene, label)
        for scene, label, _ in {
            (r.acoustic_scene, e.label, r.group) for r in recordings for e in r.events
        }
    )
    chosen: dict[str, list[str]] = defaultdict(list)
    for (scene, label), count in counts.most_common():
        if count >= instances and spread[scene, label] >= origins:
            chosen[scene].append(label)
    if not chosen:
        raise SedbenchError(f"No class occurs {instances} times, in {origins} recordings.")
    return {(scene, label) for scene, labels in chosen.items() for label in labels[:most]}


def only_classes(recordings: Sequence[Recording], classes: set[tuple[str, str]]) -> list[Recording]:
    return [
        each._replace(events=[e for e in each.events if (each.acoustic_scene, e.label) in classes])
        for each in recordings
    ]


def segments(recording: Recording, seconds: int) -> Iterator[Recording]:
    """A recording of one class in whole segments. A short one stays as it is."""
    clip = recording.clip
    count = int(clip.duration // seconds) if seconds and clip.duration >= 2 * seconds else 0
    parts = [_piece(recording, n * seconds, (n + 1) * seconds) for n in range(count)] or [recording]
    for part in parts:
        start, stop = part.clip.start, part.clip.start + part.clip.duration
        faults = tuple(f for f in clip.without if f[0] < stop and f[1] > start)
        faulty = sum(min(offset, stop) - max(onset, start) for onset, offset in faults)
        if not faults or part.clip.duration - faulty >= _SHORTEST_PIECE:
            yield part._replace(clip=part.clip._replace(without=faults))


def sound_pieces(recording: Recording) -> Iterator[Recording]:
    """An annotated recording as the pieces between its faults, since a cut would shift events."""
    clip, start = recording.clip, 0
    if not clip.without:
        yield recording
        return
    for onset, offset in (*clip.without, (math.inf, clip.duration)):
        stop = clip.duration if onset >= clip.duration else math.floor(onset)
        if stop - start >= _SHORTEST_PIECE:
            yield _piece(recording, start, stop)
        start = max(start, math.ceil(offset))


def _piece(recording: Recording, start: int, stop: float) -> Recording:
    name = f"{recording.clip.name}_{start}_{math.ceil(stop)}"
    clip = recording.clip._replace(
        name=name, start=start, duration=stop - start, without=(), is_piece=True
    )
    events = [
        Event(max(onset, start) - start, min(offset, stop) - start, label)
        for onset, offset, label in recording.events
        if onset < stop and offset > start
    ]
    return recording._replace(clip=clip, events=events)
