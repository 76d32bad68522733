"""A scene as plain data: which stretch of which file sounds when, and how loud.

JAMS files store these records by the names of their fields. A new field needs a default under which
older files sound as they did.
"""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Literal, NamedTuple

from ..common.audio import AudioFormat
from ..common.events import Event
from ..common.units import Decibels, Hertz, Samples, Seconds, Semitones

LevelRule = Literal["rms", "lufs", "challenge"]


class Source(NamedTuple):
    """An audio file with known content."""

    path: str
    sha256: str

    def __repr__(self) -> str:
        # Digests are taken of reprs, and moving a file changes no audio.
        return self.sha256


class Cut(NamedTuple):
    """An event in a recording, and what tells it from the ambience around it."""

    start: Samples
    stop: Samples
    ambience: tuple[tuple[Samples, Samples], ...]
    """The nearest stretches of the recording that hold no event."""
    band: tuple[Hertz, Hertz] | None = None


class Sound(NamedTuple):
    """A stretch of a file, in samples at the scenes' rate."""

    source: Source
    start: Samples
    stop: Samples
    label: str = ""
    dc: float = 0.0
    """A constant in the file's samples, which cannot be heard and is taken off."""
    cut: Cut | None = None
    """If the file is a recording, the event that this is, or is a part of."""

    @property
    def length(self) -> Samples:
        return self.stop - self.start


class Distance(NamedTuple):
    """How far away an event is, and the air in between."""

    metres: float
    reference: float = 1.0
    """The distance at which the event has its EBR."""
    celsius: float = 20.0
    humidity: float = 70.0
    """Relative, in per cent."""


class Step(NamedTuple):
    """One thing that a channel does to the finished mix."""

    name: str
    value: float | str | Source
    options: Mapping[str, float | str] = {}


class Effects(NamedTuple):
    fade_in: Samples = 0
    fade_out: Samples = 0
    pitch: Semitones = 0.0
    stretch: float = 1.0
    reverb: Seconds | Source = 0.0
    """A decay time, or an impulse response."""
    distance: Distance | None = None

    @property
    def are_slow(self) -> bool:
        return bool(self.pitch or self.stretch != 1 or self.reverb or self.distance)


class Placement(NamedTuple):
    """A sound in a scene: an event, or a piece of the background."""

    sound: Sound
    onset: Samples
    effects: Effects = Effects()
    level: Decibels | None = None
    """The request: an event's EBR, or a texture's level. None leaves the sound as recorded."""
    gain: float = 1.0
    """The factor that meets the request."""

    @property
    def offset(self) -> Samples:
        """Where the sound itself ends. Its reverberation rings on."""
        return self.onset + stretched(self.sound.length, self.effects.stretch)


class Scene(NamedTuple):
    name: str
    length: Samples
    sample_rate: int
    background: tuple[Placement, ...]
    events: tuple[Placement, ...]
    format: AudioFormat = "wav16"
    level: LevelRule = "rms"
    band: tuple[Hertz, Hertz] | None = None
    gain: float = 1.0
    """Applies to everything, and is the same for all versions of a layout."""
    distractors: tuple[Placement, ...] = ()
    """Sounds that are mixed in as events are, and are not in the annotation."""
    channel: tuple[Step, ...] = ()
    seed: int = 0
    """Of the channel's noise and dropouts."""

    @property
    def foreground(self) -> tuple[Placement, ...]:
        return self.events + self.distractors

    @property
    def duration(self) -> Seconds:
        return self.length / self.sample_rate

    def annotation(self) -> list[Event]:
        return self.times(self.events)

    def times(self, placements: Iterable[Placement]) -> list[Event]:
        rate = self.sample_rate
        return [
            Event(event.onset / rate, min(event.offset, self.length) / rate, event.sound.label)
            for event in placements
        ]


def stretched(length: Samples, stretch: float) -> Samples:
    return max(1, round(length * stretch))


def highest_sum(spans: Iterable[tuple[Samples, Samples, float]]) -> float:
    """The highest total at any time of (onset, offset, weight) spans."""
    changes = sorted(
        change for onset, offset, weight in spans for change in ((onset, weight), (offset, -weight))
    )
    return max(accumulate((weight for _, weight in changes), initial=0))
