"""Data sets of recordings: each with one class, or each with a file of its events."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ...common.audio import audio_files
from ...common.errors import SedbenchError, listing
from ...common.events import Event, EventTable
from ...common.files import clip_name, is_audio_name, visible_files
from ...common.formats.annotations import (
    annotation_files,
    annotations_beside,
    read_annotation_files,
    read_annotations,
)
from ...common.formats.csv_files import read_csv
from ...common.formats.event_files.reading import Reading
from ...common.formats.libraries.listing import (
    TEST,
    TRAINING,
    Exclusions,
    ListedFile,
    is_own_table,
    list_library,
    table_of,
)
from ...common.formats.meta import read_meta
from ...common.formats.tables import TextTable
from ...common.runtime.executor import Executor
from ...common.runtime.progress import log
from ...common.units import Seconds
from ...simulator.library.sounds import recording_of
from ...simulator.split.items import Item, group_by_recording, recording_in_name
from ..harness.clips import Clip, read_clips
from ..scoring.coverage import name_late_events

_FOLD_FILE = re.compile(r"(?:.+_)?fold(\d+)_(train|test|evaluate)\.\w+", re.IGNORECASE)
_MEDIA_FOLDER = re.compile(r"^(\./)?(audio|sound)/")

Folds: TypeAlias = dict[str, dict[str, set[str]]]
"""The files of each given fold's `train` and `test` side."""


class Recording(NamedTuple):
    """An audio file, or a segment of one."""

    clip: Clip
    events: list[Event]
    """For classification, one event over the whole clip."""
    file: str
    """Its file's name in the data set's lists."""
    origin: str
    """The recording or location that it comes from, where that is known."""
    acoustic_scene: str = ""
    """Each acoustic scene of an event data set has its own classes, folds and models."""

    @property
    def group(self) -> str:
        return self.origin or self.file

    def item(self) -> Item:
        """The nameless class, which every recording has once, evens out the sizes of the parts."""
        return Item(
            role="recording",
            name=self.clip.name,
            sha256=self.clip.sha256,
            recording=self.origin,
            classes=("", *(event.label for event in self.events)),
            path=self.clip.path,
        )


@dataclass(frozen=True)
class DataSet:
    path: Path
    is_classification: bool
    recordings: list[Recording]
    folds: Folds


def read_data_set(
    folder: Path, executor: Executor, reading: Reading, left_out: Exclusions, cuts_errors: bool
) -> DataSet:
    paths = {
        _file_name(name): path
        for name, path in audio_files(folder).items()
        if not left_out.match(name)
    }
    annotations = _annotation_files(folder, paths)
    listed = [] if annotations else _list_classes(folder, left_out)
    if listed:
        paths = {_file_name(file.name): file.path for file in listed}
    clips = {clip.name: clip for clip in read_clips(paths, executor)}
    if cuts_errors and (errors := folder / "error.txt").is_file():
        _leave_out_stretches(clips, read_annotations(errors).events)
    if annotations:
        annotations = {name: path for name, path in annotations.items() if not left_out.match(name)}
        recordings = _with_events(folder, annotations, clips, reading)
    else:
        recordings = _with_classes(folder, listed, clips)
    folds = _given_folds(folder, list(clips), left_out) or _listed_folds(listed, recordings)
    return DataSet(folder, not annotations, recordings, folds)


def _annotation_files(folder: Path, audio: dict[str, str]) -> dict[str, str]:
    """Each recording's annotation file. A data set for classification has none."""
    table = table_of(folder)
    if table and not is_own_table(table):  # TUT's events have these too
        return {}
    for annotations in folder / "meta", folder / "annotation":
        if annotations.is_dir():
            # TUT keeps the raw annotations, with every label, beside those of its target classes.
            files = annotation_files(annotations).items()
            return {name: path for name, path in files if name in audio or "_full" not in name}
    return {} if table else annotations_beside(audio)


def _list_classes(folder: Path, left_out: Exclusions) -> list[ListedFile]:
    files = list_library(folder, "sounds", left_out)
    if table := table_of(folder):
        if is_own_table(table):
            rows = {
                _file_name(n): row for n, row in read_meta(table).items() if not left_out.match(n)
            }
            present = {_file_name(file.name).rpartition("/")[2].casefold() for file in files}
            if absent := [
                name for name in rows if name.rpartition("/")[2].casefold() not in present
            ]:
                raise SedbenchError(f"{table} has {listing(absent)}, for which there is no audio.")
            if unlabelled := [name for name, row in rows.items() if not row.label]:
                raise SedbenchError(f"{table} gives no class for {listing(unlabelled)}.")
    elif not all(f"/{file.label}/" in f"/{file.name}" for file in files):
        raise SedbenchError(
            f"{folder} needs a meta.txt of file and class, a folder for each class, or the events "
            "of each audio file, beside it or in a folder meta/."
        )
    return files


def _leave_out_stretches(clips: dict[str, Clip], stretches: EventTable) -> None:
    for name, faults in stretches.by_file().items():
        if clip := clips.get(_file_name(name)):
            without = sorted([*clip.without, *(fault[:2] for fault in faults)])
            clips[clip.name] = clip._replace(without=tuple(without))


def _file_name(listed: str) -> str:
    return _MEDIA_FOLDER.sub("", clip_name(listed))


def _with_classes(
    folder: Path, listed: list[ListedFile], clips: dict[str, Clip]
) -> list[Recording]:
    originals = _original_names(folder)
    return [
        Recording(
            clips[name],
            [Event(0, clips[name].duration, file.label)],
            name,
            recording_of(file) or originals.get(name, ""),
        )
        for name, file in sorted((_file_name(file.name), file) for file in listed)
    ]


def _original_names(folder: Path) -> dict[str, str]:
    """The recordings of TUT's evaluation set, whose files are numbered. Only this list has them."""
    path = folder / "evaluation_setup" / "evaluate.txt"
    rows = read_meta(path).items() if path.is_file() else ()
    return {
        _file_name(name): recording_in_name(row.recording) or row.recording for name, row in rows
    }


def _with_events(
    folder: Path, files: dict[str, str], clips: dict[str, Clip], reading: Reading
) -> list[Recording]:
    _check_same_files(folder, list(files), list(clips))
    events = read_annotation_files(files, reading)
    name_late_events(folder, events, {name: clip.duration for name, clip in clips.items()})
    if events.unknown:
        _leave_out_stretches(clips, events.unknown)
    table = folder / "locations.txt"
    rows = read_meta(table).items() if table.is_file() else ()
    origins = {_file_name(name): row.recording or row.label for name, row in rows}
    if origins:
        _check_same_files(table, list(origins), list(clips))
    elif (scenes := folder / "scenes.csv").is_file():  # a scene set of ours
        origins = {row["scene"]: row["layout"] for row in read_csv(scenes) if "layout" in row}
    return [
        Recording(
            clips[name],
            _within(own, clips[name].duration),
            name,
            origins.get(name) or recording_in_name(name),
            name.rpartition("/")[0],
        )
        for name, own in events.by_file().items()
    ]


def _within(events: list[Event], duration: Seconds) -> list[Event]:
    """No detector can find what the recording does not hold."""
    return [e._replace(offset=min(e.offset, duration)) for e in events if e.onset < duration]


def _listed_folds(listed: list[ListedFile], recordings: list[Recording]) -> Folds:
    """The folds that a table's column gives, or that a division into training and test does."""
    parts = {_file_name(file.name): file.fold or file.side for file in listed}
    if not parts or not all(parts.values()) or len(set(parts.values())) < 2:
        return {}
    groups = group_by_recording([recording.item() for recording in recordings])
    group_of = {recording.file: group for recording, group in zip(recordings, groups)}
    folds, leaking = {}, []
    for part in sorted(set(parts.values()) - {TRAINING}, key=lambda part: (len(part), part)):
        test = {name for name, own in parts.items() if own == part}
        tested = {group_of[name] for name in test}
        train = {name for name in parts if group_of[name] not in tested}
        leaking += sorted(parts.keys() - test - train)
        folds["1" if part == TEST else part] = {"train": train, "test": test}
    if leaking:
        log.warning("These do not train the fold that tests their recording: %s.", listing(leaking))
    return folds


def _given_folds(folder: Path, known: Sequence[str], left_out: Exclusions) -> Folds:
    setup = folder / "evaluation_setup"
    folds: Folds = defaultdict(lambda: {"train": set(), "test": set()})
    for name, path in visible_files(setup) if setup.is_dir() else ():
        if match := _FOLD_FILE.fullmatch(name):
            cells = [row[0].strip() for row in TextTable(path, numbers_per_row=0).whole().rows]
            files = {
                _file_name(cell)
                for cell in cells
                if is_audio_name(cell) and not left_out.match(cell)
            }
            if unknown := sorted(files.difference(known)):
                raise SedbenchError(
                    f"{path} lists {listing(unknown)}, for which there is no audio."
                )
            folds[str(int(match[1]))]["train" if match[2].lower() == "train" else "test"] |= files
    return dict(folds)


def _check_same_files(path: Path, listed: Sequence[str], present: Sequence[str]) -> None:
    if absent := sorted(set(listed).difference(present)):
        raise SedbenchError(f"{path} has {listing(absent)}, for which there is no audio.")
    if unlisted := sorted(set(present).difference(listed)):
        raise SedbenchError(
            f"{path} has no annotation or row for the audio files {listing(unlisted)}."
        )
