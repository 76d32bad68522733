"""A user's annotated recordings, to cut a library from or to test on."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...common.audio import AudioInfo, audio_info
from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import Event, EventTable
from ...common.files import file_digest
from ...common.formats.annotations import annotations_beside, read_annotation_files, read_as
from ...common.formats.libraries.listing import Exclusions, ListedFile, list_library
from ...common.labels import respelling
from ...common.runtime.executor import Executor
from ...common.units import Hertz, Seconds
from ..recipe.tables import Recordings
from ..scene import Source
from ..split.items import Item, recording_in_name
from .scanning import scan_files

_ROUNDING: Seconds = 0.01


class AnnotatedRecording(NamedTuple):
    name: str
    source: Source
    origin: str
    """Files with one origin are parts of one longer recording, or of one session."""
    side: str
    """Where its folder comes divided into training and test."""
    duration: Seconds
    sample_rate: int
    events: list[Event]
    """In the order of their onsets."""
    bands: list[tuple[Hertz, Hertz] | None]
    unknown: list[Event]
    """Stretches in which a class may or may not sound."""

    def item(self) -> Item:
        path, sha256 = self.source
        return Item(
            role="recording",
            name=self.name,
            sha256=sha256,
            recording=self.origin,
            classes=("",),
            path=path,
        )

    def with_classes(
        self, rename: Mapping[str, str], labels: Collection[str]
    ) -> "AnnotatedRecording":
        """The recording with only the events of the study's classes, in the study's spelling."""
        respelt = respelling(rename, labels)

        def kept(events: list[Event]) -> list[Event]:
            renamed = (event._replace(label=respelt(event.label)) for event in events)
            return [event for event in renamed if event.label in labels]

        return self._replace(events=kept(self.events), bands=[], unknown=kept(self.unknown))


def reference_of(recordings: Mapping[str, AnnotatedRecording]) -> EventTable:
    unknown = {name: each.unknown for name, each in recordings.items() if each.unknown}
    table = EventTable.from_events({name: each.events for name, each in recordings.items()})
    return replace(table, unknown=EventTable.from_events(unknown) if unknown else None)


def read_recordings(
    given: Recordings, left_out: Exclusions, executor: Executor
) -> list[AnnotatedRecording]:
    files = list_library(given.audio, "backgrounds", left_out)
    table = _annotations(given, files)
    clips = clips_of([file.name for file in files], table.files, given.annotations or given.audio)
    events, unknown = table.by_file(), table.unknown.by_file() if table.unknown else {}
    bands: dict[str, list[tuple[Hertz, Hertz] | None]] = {clip: [] for clip in table.files}
    bounds = [] if table.bands is None else table.bands.tolist()
    for file, (low, high) in zip(table.file.tolist(), bounds):
        if 0 <= high < low:
            raise SedbenchError(
                f"An event of '{table.files[file]}' has the frequency bounds {low:g} to {high:g} "
                "Hz. Give the lower one first, with no separator between thousands."
            )
        bands[table.files[file]].append(_band(low, high))
    paths = [file.path for file in files]
    scanned = scan_files("recordings", paths, _scan, paths, executor)
    recordings = []
    for file, clip, (sha256, info) in zip(files, clips, scanned):
        pairs = sorted(zip(events[clip], bands[clip]), key=lambda pair: pair[0])
        if pairs and (last := pairs[-1][0]).onset >= info.duration + _ROUNDING:
            raise SedbenchError(
                f"{file.path} lasts {info.duration:.6g} s, and its annotation has a "
                f"'{last.label}' at {last.onset:g} s. Times must be in seconds, within each file."
            )
        pairs = [(event, band) for event, band in pairs if event.onset < info.duration]
        recordings.append(
            AnnotatedRecording(
                name=file.name,
                source=Source(file.path, sha256),
                origin=file.recording or recording_in_name(file.name) or file.name,
                side=file.side,
                duration=info.duration,
                sample_rate=info.sample_rate,
                events=[e._replace(offset=min(e.offset, info.duration)) for e, _ in pairs],
                bands=[band for _, band in pairs],
                unknown=unknown.get(clip, []),
            )
        )
    return recordings


def clips_of(names: Sequence[str], clips: Sequence[str], annotations: Path) -> list[str]:
    """The annotated clip for each audio file. Either may be named without its folders."""
    if len(names) == len(clips) == 1:
        return list(clips)
    by_name = {clip.rpartition("/")[2]: clip for clip in clips} | {clip: clip for clip in clips}
    stems = [name.rpartition("/")[2] for name in names]
    if len(set(stems)) == len(stems):
        bare = {name: stem for name, stem in zip(names, stems) if by_name.get(stem) == stem}
        by_name = bare | by_name
    if unknown := [name for name in names if name not in by_name]:
        raise SedbenchError(
            f"{annotations} does not annotate {listing(map(repr, unknown))}."
            f"{suggestion(unknown[0], clips)} A recording with no events needs an empty file, or "
            "a row with only its name. One that was not annotated belongs in leave_out."
        )
    return [by_name[name] for name in names]


def _annotations(given: Recordings, files: Sequence[ListedFile]) -> EventTable:
    reading = replace(given.reading(), keeps_bands=True)
    if given.annotations:
        return read_as(given.annotations, reading).events
    beside = annotations_beside({file.name: file.path for file in files})
    return read_annotation_files(beside, reading)


def _band(low: Hertz, high: Hertz) -> tuple[Hertz, Hertz] | None:
    """Audacity writes -1 for a bound that is not set."""
    low, high = max(0, low), math.inf if high < 0 else high
    return (low, min(high, 1e9)) if low < high else None


def _scan(path: str) -> tuple[str, AudioInfo]:
    return file_digest(path), audio_info(path)
