"""Systems' outputs on disk: events, frame scores or operating points."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import TypeVar

from ...common.coding import factorise
from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import EventTable, EventTableBuilder, Indices
from ...common.files import PathLike
from ...common.formats.annotations import (
    Annotations,
    annotation_files,
    read_annotation_files,
    read_as,
)
from ...common.formats.event_files.reading import AS_OUTPUT, AS_WE_WRITE, Reading
from ...common.labels import UNLABELLED, name_key, respelling
from ...common.runtime.executor import batched
from ...common.runtime.progress import log
from ...common.units import Seconds
from ..metrics.frames import Frames
from ..metrics.pairing import find_clips, pair_clips
from .frame_files import FRAMES, is_frame_file, read_frame_files, read_frame_table
from .frame_metrics import Sweeping
from .parts import Output, Spread

_Content = TypeVar("_Content")

# A batch takes longer to read than a process takes to start.
_EVENT_FILES_PER_BATCH = 5000
_FRAME_FILES_PER_BATCH = 300
_LABELS_NAMED = 20
_TIMES_TOO_LATE = 30


def read_reference(path: Path, reading: Reading, spread: Spread) -> Annotations:
    """As `read_annotations`, but a large folder is read by several processes."""
    if not path.is_dir():
        return read_as(path, reading)
    events = read_folder(annotation_files(path).items(), spread, reading)
    return Annotations(events, one_table=False)


def read_folder(
    files: Iterable[tuple[str, PathLike]], spread: Spread, reading: Reading = AS_WE_WRITE
) -> EventTable:
    """Read (clip, path) pairs into one table."""
    events, read = EventTableBuilder(), partial(read_annotation_files, reading=reading)
    for table in spread(read, map(dict, batched(files, _EVENT_FILES_PER_BATCH))):
        events.add_table(table)
    return events.table()


def clips_of_output(path: Path, reading: Reading) -> list[str]:
    """The clips that an output has a file or a row for."""
    if path.is_dir():
        return list(annotation_files(path))
    if _holds_frames(path, reading):
        return [name or path.stem for name in read_frame_table(path)]
    return read_as(path, reading).events.files


def _holds_frames(path: PathLike, reading: Reading) -> bool:
    if reading.format or reading.columns or reading.label:
        return reading.format == FRAMES
    return is_frame_file(path)


@dataclass
class OutputReader:
    """Reads outputs for the clips of one reference. Frame scores come down to their metrics."""

    reference: EventTable
    is_one_file: bool
    """Whether the reference is one clip's own file, whose name need not match."""
    durations: Mapping[str, Seconds] | None
    rename: Mapping[str, str]
    spread: Spread
    sweeping: Sweeping | None = None
    """Without it, only events can be read."""
    reading: Reading = AS_OUTPUT
    skips_other_clips: bool = False
    """Whether clips that the reference lacks are passed over, instead of being an error."""
    classes: Sequence[str] = ()
    """The only ones that are scored, if not all are."""
    seen_labels: set[str] = field(default_factory=set)

    def read(self, path: Path) -> Output:
        """A system's events or its frame scores, whichever the path holds."""
        files = annotation_files(path) if path.is_dir() else {path.stem: str(path)}
        if _holds_frames(next(iter(files.values())), self.reading):
            frames = self._frames(path, files)
            swept = self.sweeping and self.sweeping.of_frame_scores(frames, self.durations)
            return Output(None, swept)
        events = self._events(path, files)
        self._name_strangers(path, events.labels, "counts as a false alarm")
        ends = [side.offset.max(initial=0) for side in (events, self.reference)]
        if 0 < _TIMES_TOO_LATE * ends[1] < ends[0]:
            problem = "its events run to %g s, and the reference's to %g s. Are both in seconds?"
            log.warning(f"%s: {problem}", path, *ends)
        events = events.of_classes(self.classes)
        if self.sweeping and self.durations:
            return Output(events, self.sweeping.of_events(events, self.durations))
        return Output(events)

    def read_operating_points(self, paths: Sequence[Path]) -> Output:
        if self.durations is None:
            raise SedbenchError("PSDS from operating points needs --durations FILE.")
        labels: dict[str, None] = {}

        def read(path: Path) -> EventTable:
            events = self._events(path, annotation_files(path) if path.is_dir() else {})
            labels.update(dict.fromkeys(events.labels))
            return events

        assert self.sweeping
        psds = self.sweeping.of_operating_points(map(read, paths), self.durations)
        self._name_strangers(paths[0].parent, labels, "is left out of PSDS")
        return Output(None, psds)

    def operating_points_in(self, path: Path) -> list[Path]:
        """The outputs in a folder. There are none if the path is itself one output."""
        if not path.is_dir():
            return []
        files = annotation_files(path)
        entries = {name.partition("/")[0] if "/" in name else file for name, file in files.items()}
        if len(files) == len(self._clips) and min(find_clips(self._clips, list(files)[:1])) >= 0:
            return []
        return [path / Path(entry).name for entry in sorted(entries)]

    @property
    def _clips(self) -> list[str]:
        return self.reference.files

    def _events(self, path: Path, files: dict[str, str]) -> EventTable:
        if path.is_dir():
            file = self._pair(path, list(files), complete=True)
            wanted = compress(files.items(), file >= 0)
            events, file = read_folder(wanted, self.spread, self.reading), file[file >= 0]
        else:
            events, file = self._read_file(path)
            if (file < 0).any():
                events = events.select(file[events.file] >= 0)
        labels, label = factorise(self._with_a_class(path, self._renamed(events.labels)))
        return replace(
            events,
            files=self._clips,
            file=file[events.file],
            labels=labels,
            label=label[events.label],
        )

    def _read_file(self, path: Path) -> tuple[EventTable, Indices]:
        """A file's events, and the reference's index for each of its clips."""
        read = read_as(path, self.reading)
        names = read.events.files
        if read.one_table and not (self.is_one_file and len(names) == 1):
            return read.events, self._pair(path, names, complete=False)
        if not len(read.events) and len(self._clips) > 1:
            log.warning("%s is empty, so no clip has any detections.", path)
        elif len(self._clips) > 1:
            raise SedbenchError(
                f"{path} has no column of file names, and the reference has "
                f"{len(self._clips):,} clips. Give a folder, or a table that names the clips."
            )
        return read.events, factorise(names)[1]

    def _frames(self, path: Path, files: dict[str, str]) -> Iterator[Frames]:
        """Each clip's scores in the reference's order, with few in memory at a time."""
        if path.is_dir():
            paths = self._in_order(path, files)
            batches = self.spread(read_frame_files, batched(paths, _FRAME_FILES_PER_BATCH))
            clips = chain.from_iterable(batches)
        else:
            table = {name or path.stem: own for name, own in read_frame_table(path).items()}
            is_one_clip = len(table) == len(self._clips) == 1
            clips = list(table.values()) if is_one_clip else self._in_order(path, table)
            paths = [str(path)] * len(clips)
        labels: dict[str, None] = {}
        for file, frames in zip(paths, clips):
            renamed = self._renamed(frames.labels)
            if len(set(map(name_key, renamed))) < len(renamed):
                raise SedbenchError(f"{file}: --map gives two columns the same class.")
            if labels and labels.keys() != set(renamed):
                raise SedbenchError(f"{file} and {paths[0]} have scores for different classes.")
            labels = dict.fromkeys(renamed)
            yield frames._replace(labels=renamed)
        self._name_strangers(path, labels, "is left out of PSDS")

    def _in_order(self, path: Path, by_clip: Mapping[str, _Content]) -> list[_Content]:
        found, contents = self._pair(path, list(by_clip), complete=True), list(by_clip.values())
        return [contents[row] for row in found.argsort() if found[row] >= 0]

    def _pair(self, path: Path, names: list[str], complete: bool) -> Indices:
        """The reference's index for each name, or -1 for one that is passed over."""
        try:
            found = (find_clips if self.skips_other_clips else pair_clips)(self._clips, names)
        except SedbenchError as error:
            raise SedbenchError(f"{path}: {error}{self._advice_on_clips}") from None
        if complete and (found >= 0).sum() < len(self._clips):
            present = set(found.tolist())
            missing = listing(clip for i, clip in enumerate(self._clips) if i not in present)
            raise SedbenchError(
                f"{path} has no file for {missing}. A clip with no detections needs an empty file."
                + self._advice_on_clips
            )
        return found

    @property
    def _advice_on_clips(self) -> str:
        is_offered = self.reading.flag and not self.skips_other_clips
        return " To score only the clips that both have, add --shared-clips." if is_offered else ""

    def _with_a_class(self, path: Path, labels: list[str]) -> list[str]:
        """If one side marks only times, both are of one class, or else the user must say."""
        known = self.reference.labels
        if not (labels and known) or (UNLABELLED in labels) == (UNLABELLED in known):
            return labels
        if len(labels) == len(known) == 1:
            return known
        if UNLABELLED in known:
            raise SedbenchError(
                f"The reference has events with no class, and {path} has {listing(labels)}. Name "
                "their class with --reference-label CLASS."
            )
        raise SedbenchError(
            f"{path} has events with no class, and the reference has {listing(known)}. Name their "
            f"class with {self.reading.option('label', 'CLASS')}."
        )

    def _renamed(self, labels: Sequence[str]) -> list[str]:
        self.seen_labels.update(labels)
        return list(map(respelling(self.rename), labels))

    def _name_strangers(self, path: Path, labels: Iterable[str], fate: str) -> None:
        known = self.reference.labels
        keys = set(map(name_key, known))
        strangers = sorted(label for label in labels if name_key(label) not in keys)
        for label in strangers[:_LABELS_NAMED]:
            hint = suggestion(label, known)
            log.warning("%s: the reference never uses '%s', which %s.%s", path, label, fate, hint)
        if rest := strangers[_LABELS_NAMED:]:
            log.warning("%s: nor does it use %s.", path, listing(rest))
        if strangers:
            log.warning("To rename a label, add --map OLD=NEW.")
