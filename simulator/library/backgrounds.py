"""Backgrounds and textures: reading them, dealing them, and filling a scene with them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from ...common.errors import SedbenchError, suggestion
from ...common.events import Event
from ...common.files import digest, read_pieces
from ...common.formats.annotations import annotations_beside, read_annotation_files, read_as
from ...common.formats.event_files.reading import AS_IT_COMES, Reading
from ...common.formats.libraries.listing import Exclusions, ListedFile, list_library
from ...common.runtime.executor import Executor
from ...common.units import Decibels, Samples, Seconds, to_samples
from ..layout.scheduling import shuffled
from ..recipe.tables import Backgrounds
from ..scene import Effects, Placement, Sound
from ..split.items import Item
from .recordings import AnnotatedRecording, clips_of
from .scanning import scan_files, steady_stretches, trimmed
from .sounds import recording_of

_SHORTEST_STRETCH = 0.25
_NO_BACKGROUND = f"no {_SHORTEST_STRETCH} s of background to use"
_TWO_NUMBERS = re.compile(
    r"\d\t+\d|\d\.\d+[ ,;] ?\d|^\d+[ ,;]\d+[ ,;]|ooTextFile|<sv>|\"namespace\"", re.MULTILINE
)
_REPLICATION = re.compile(r"[a-z]+_\d+(?=_ebr_)")


class Background(NamedTuple):
    name: str
    recording: str
    stretches: tuple[Sound, ...]
    is_half: bool = False
    side: str = ""
    """Where its folder comes divided into training and test."""

    @property
    def kind(self) -> str:
        """Its subfolder, or else its name without the number."""
        return self.stretches[0].label

    def half(self, first: bool) -> "Background":
        stretches = self.stretches
        if len(stretches) == 1:
            (whole,) = stretches
            cut = whole.start + whole.length // 2
            stretches = (whole._replace(stop=cut), whole._replace(start=cut))
        middle = len(stretches) // 2
        half = stretches[:middle] if first else stretches[middle:]
        return self._replace(stretches=half, is_half=True)

    def item(self, sample_rate: int) -> Item:
        first, last = self.stretches[0], self.stretches[-1]
        return Item(
            role="background",
            name=self.name,
            sha256=first.source.sha256,
            recording=self.recording,
            span=(first.start / sample_rate, last.stop / sample_rate) if self.is_half else None,
            path=first.source.path,
        )


def read_backgrounds(
    given: Backgrounds,
    sample_rate: int,
    executor: Executor,
    left_out: Exclusions,
    skips_dropouts: bool = True,
) -> list[Background]:
    """A background for each file: all of it, or its event-free stretches if it is annotated."""
    backgrounds = []
    for listed in given.audio:
        path, annotations = listed, given.annotations
        if (path / "sound").is_dir() and (path / "annotation").is_dir():
            path, annotations = path / "sound", annotations or path / "annotation"
        files = list_library(path, "backgrounds", left_out)
        events = _events_of(files, annotations, given.reading(AS_IT_COMES))
        files = [file for file in files if file.name in events]
        scan = partial(_scan, sample_rate, given.margin, skips_dropouts)
        items = [(file.path, events[file.name]) for file in files]
        scanned = scan_files(path.name, [file.path for file in files], scan, items, executor)
        for file, stretches in zip(files, scanned):
            if not stretches and (len(files) == 1 or not events[file.name]):
                raise SedbenchError(f"{file.path} has {_NO_BACKGROUND}.")
            kind, recording = file.label, recording_of(file)
            if path.is_dir() and len(given.audio) > 1:  # each listed folder is a kind
                kind = f"{listed.name}/{file.name.rpartition('/')[0]}"
            if annotations and (shared := _REPLICATION.match(file.name)):
                recording = shared[0]
            sounds = tuple(stretch._replace(label=kind) for stretch in stretches)
            backgrounds.append(Background(file.name, recording, sounds, side=file.side))
    return _with_any_stretch(backgrounds, given.audio[0]) if given.audio else []


def backgrounds_between_events(
    recordings: Sequence[AnnotatedRecording], sample_rate: int, executor: Executor
) -> list[Background]:
    """The pauses of the recordings that a library is cut from."""
    items = [(each.source.path, each.events + each.unknown) for each in recordings]
    scan = partial(_scan, sample_rate, Backgrounds.model_fields["margin"].default, True)
    scanned = scan_files("pauses", [path for path, _ in items], scan, items, executor)
    backgrounds = [
        Background(each.name, each.origin, tuple(stretches), side=each.side)
        for each, stretches in zip(recordings, scanned)
    ]
    return _with_any_stretch(backgrounds, Path(items[0][0]).parent)


def _with_any_stretch(backgrounds: list[Background], folder: Path) -> list[Background]:
    """A recording that is full of events is passed over."""
    if usable := [background for background in backgrounds if background.stretches]:
        return usable
    raise SedbenchError(
        f"The recordings in {folder} have {_NO_BACKGROUND}. Give other backgrounds."
    )


def _scan(
    sample_rate: int, margin: Seconds, skips_dropouts: bool, item: tuple[str, list[Event]]
) -> list[Sound]:
    path, events = item
    whole, shortest = trimmed(path, sample_rate), _SHORTEST_STRETCH * sample_rate
    free = gaps(events, whole.start / sample_rate, whole.stop / sample_rate, margin)
    stretches = [
        whole._replace(start=to_samples(start, sample_rate), stop=to_samples(end, sample_rate))
        for start, end in free
        if end - start >= _SHORTEST_STRETCH
    ]
    steady = steady_stretches(stretches, sample_rate, skips_dropouts) if stretches else []
    return [stretch for stretch in steady if stretch.length + 1 >= shortest]


def gaps(
    events: Sequence[Event], start: Seconds, end: Seconds, margin: Seconds
) -> list[tuple[Seconds, Seconds]]:
    """The stretches from `start` to `end` that are at least `margin` from every event."""
    stretches = []
    for onset, offset, _ in sorted(events):
        stretches.append((start, min(end, onset - margin)))
        start = max(start, offset + margin)
    return [(first, last) for first, last in (*stretches, (start, end)) if first < last]


def dealt(backgrounds: Sequence[Background], seed: int) -> list[Background]:
    """The backgrounds in an order that the seed decides, with each kind spread evenly over it."""
    kinds: dict[str, list[Background]] = defaultdict(list)
    for background in sorted(backgrounds, key=lambda each: digest(seed, "order", each.name)):
        kinds[background.kind].append(background)
    places = [
        ((rank + number / len(kinds)) / len(members), background)
        for number, members in enumerate(kinds.values())
        for rank, background in enumerate(members)
    ]
    return [background for _, background in sorted(places, key=lambda place: place[0])]


def find_background(backgrounds: Sequence[Background], name: object) -> Background:
    names = {background.name: background for background in backgrounds}
    for known, background in names.items():
        if str(name).casefold() in (
            known.casefold(),
            Path(background.stretches[0].source.path).name.casefold(),
        ):
            return background
    raise SedbenchError(f"background: there is none called '{name}'.{suggestion(str(name), names)}")


def fill(
    stretches: Sequence[Sound],
    span: tuple[Samples, Samples],
    crossfade: Samples,
    random: Random,
    level: Decibels | None = None,
) -> list[Placement]:
    """Cover a span with recordings in random order, from a random offset into the first.

    One that is long enough is used alone. Otherwise they are joined by equal-power cross-fades.
    """
    onset, end = span
    order = _endless(stretches, random)
    sound = next(order)
    spare = sound.length - (end - onset)
    skip = int(random.random() * (spare + 1 if spare >= 0 else sound.length / 3))
    sound = sound._replace(start=sound.start + skip)
    pieces, fade_in = [], 0
    while onset + sound.length < end:
        following = next(order)
        fade_out = min(crossfade, sound.length // 3, following.length // 3)
        pieces.append(Placement(sound, onset, Effects(fade_in, fade_out), level))
        onset += sound.length - fade_out
        sound, fade_in = following, fade_out
    last = sound._replace(stop=sound.start + end - onset)
    return [*pieces, Placement(last, onset, Effects(fade_in), level)]


def _endless(stretches: Sequence[Sound], random: Random) -> Iterator[Sound]:
    previous = None
    while True:
        order = shuffled(stretches, random)
        yield from (order := order[::-1] if order[0] == previous else order)
        previous = order[-1]


def _events_of(
    files: Sequence[ListedFile], annotations: Path | None, reading: Reading
) -> dict[str, list[Event]]:
    """The events of each file to use, from `annotations` or from files beside the audio.

    The scenes of one replication of the challenge share a background, which would leak if they
    went to both sides. So only the one with the fewest events is used.
    """
    names = [file.name for file in files]
    if not annotations:
        beside = annotations_beside({file.name: file.path for file in files})
        tables = {name: path for name, path in beside.items() if has_times(path)}
        return {name: [] for name in names} | read_annotation_files(tables, reading).with_unknown()
    by_clip = read_as(annotations, reading).events.with_unknown()
    by_name = dict(
        zip(names, map(by_clip.__getitem__, clips_of(names, list(by_clip), annotations)))
    )
    sparsest: dict[str, str] = {}
    for name in sorted(names, key=lambda name: len(by_name[name])):
        sparsest.setdefault(match[0] if (match := _REPLICATION.match(name)) else name, name)
    return {name: by_name[name] for name in sparsest.values()}


def has_times(path: str) -> bool:
    """A note on a recording's licence or place may also bear its name."""
    return _TWO_NUMBERS.search(next(read_pieces(path), "")) is not None
