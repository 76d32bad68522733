"""The gains that give each event its EBR, and keep a layout between rounding noise and clipping."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...common.audio import ENCODINGS
from ...common.errors import SedbenchError
from ...common.units import Decibels, Samples, to_amplitude, to_decibels
from ..library.source_audio import peak, peak_bound
from ..scene import Effects, Placement, Scene, Sound, highest_sum, stretched
from .effects import event_audio
from .levels import CHALLENGE_FLOOR, Meter
from .mixing import Background, Mixer

_CEILING = 0.99
_CLIPS_AT = 0.999
_FULL_SCALE = 0.9999
# Rounding adds noise of 0.29 steps RMS: 0.001 dB to a level of 16 steps, and 0.02 dB to one of 4.
_COMFORTABLE_STEPS = 16
_FEWEST_STEPS = 4
_FILTER_NOISE = 1e-7
"""What a filter leaves in digital silence, as a share of the peak beside it."""


class _Measurement(NamedTuple):
    level: float
    """Where the event has its EBR, which is at the reference distance."""
    level_as_heard: float
    peak: float
    length: Samples


def balance(versions: Sequence[Scene]) -> list[Scene]:
    """Set the gains of one layout's versions. They all get the same overall gain."""
    scenes, levels, highest = [], [math.inf], 0.0
    for scene in versions:
        meter = Meter.of(scene)
        background = _measured_background(_at_their_levels(scene.background, meter), meter)
        events, peaks, count = [], [], len(scene.events)
        for event in scene.foreground:
            own = _measure(event.sound, event.effects, meter)
            under = background.level_under(event)
            if not under and scene.level != "challenge":
                raise _silent_background(scene, event)
            floor = CHALLENGE_FLOOR if scene.level == "challenge" else 0
            level = to_amplitude(event.level or 0) * (under + floor)
            events.append(event._replace(gain=level / own.level))
            peaks.append((event.onset, event.onset + own.length, own.peak * level / own.level))
            levels += [under or level, level]
        scenes.append(
            scene._replace(
                background=background.pieces,
                events=tuple(events[:count]),
                distractors=tuple(events[count:]),
            )
        )
        highest = max(highest, background.peak + highest_sum(peaks))
    gain = _overall_gain(scenes, min(levels), highest)
    return [scene._replace(gain=gain) for scene in scenes]


def unclipped(scene: Scene) -> Scene:
    """A scene from elsewhere, turned down if it would clip."""
    sounds = ((e, event_audio(e.sound, e.effects, scene.sample_rate)) for e in scene.foreground)
    peaks = ((e.onset, e.onset + len(audio), peak(audio) * abs(e.gain)) for e, audio in sounds)
    highest = _background_peak(scene.background, scene.sample_rate) + highest_sum(peaks)
    if highest * scene.gain >= _CLIPS_AT:  # only then is it worth mixing to know for sure
        highest = _highest_peak([scene])
    return scene if highest * scene.gain < _CLIPS_AT else scene._replace(gain=_CEILING / highest)


def normalised(scene: Scene) -> Scene:
    """The scene with its peak at full scale."""
    return scene._replace(gain=_FULL_SCALE / (_highest_peak([scene]) or 1))


def measured_ebr(scene: Scene) -> Decibels | None:
    """The mean EBR of a balanced scene. Under the challenge's rule it is the true ratio."""
    meter = Meter.of(scene)
    background = _measured_background(scene.background, meter)
    ratios = [
        to_decibels(_measure(event.sound, event.effects, meter).level_as_heard * event.gain / under)
        for event in scene.events
        if (under := background.level_under(event))
    ]
    return sum(ratios) / len(ratios) if ratios else None


class _MeasuredBackground:
    def __init__(self, pieces: tuple[Placement, ...], meter: Meter) -> None:
        self.pieces, self.peak = pieces, _background_peak(pieces, meter.weighting.sample_rate)
        self._meter, self._weighted = meter, Background(pieces, meter.read_weighted)
        self._levels: dict[tuple[Samples, Samples], float] = {}

    def level_under(self, event: Placement) -> float:
        span = event.onset, event.offset
        if span not in self._levels:
            level = self._meter.level_of_weighted(self._weighted.between(*span))
            is_rounding = not self._meter.weighting.is_flat and level < _FILTER_NOISE * self.peak
            self._levels[span] = 0 if is_rounding else level
        return self._levels[span]


# The versions of a layout mostly share their background, which is then measured once.
_measured_background = lru_cache(maxsize=16)(_MeasuredBackground)


def _silent_background(scene: Scene, event: Placement) -> SedbenchError:
    files = {p.sound.source.path for p in scene.background if p.onset <= event.onset < p.offset}
    return SedbenchError(
        f"{scene.name}: no EBR can be set at {event.onset / scene.sample_rate:.1f} s, "
        f"where the background is silent ({', '.join(files) or 'no track covers it'})."
    )


def _background_peak(pieces: Iterable[Placement], rate: int) -> float:
    """An upper bound."""
    return highest_sum((p.onset, p.offset, peak_bound(p.sound, rate) * abs(p.gain)) for p in pieces)


def _at_their_levels(pieces: Iterable[Placement], meter: Meter) -> tuple[Placement, ...]:
    """Set the gains of the textures."""

    def at_its_level(piece: Placement) -> Placement:
        if piece.level is None:
            return piece
        level = _level_of_background(piece.sound, meter)
        return piece._replace(gain=to_amplitude(piece.level) / level if level else 0.0)

    return tuple(map(at_its_level, pieces))


@lru_cache(maxsize=10_000)
def _level_of_background(sound: Sound, meter: Meter) -> float:
    return meter.level_of_weighted(meter.read_weighted(sound, 0, sound.length))


@lru_cache(maxsize=50_000)
def _measure(sound: Sound, effects: Effects, meter: Meter) -> _Measurement:
    audio = event_audio(sound, effects, meter.weighting.sample_rate)
    level = meter.level(audio[: stretched(sound.length, effects.stretch)])
    if effects.distance:
        near = _measure(sound, effects._replace(distance=None), meter)
        return near._replace(level_as_heard=level, peak=peak(audio))
    if not level:
        raise SedbenchError(f"{sound.source.path} is silent where its level is measured.")
    return _Measurement(level, level, peak(audio), len(audio))


def _overall_gain(scenes: list[Scene], quietest: float, highest: float) -> float:
    encoding = ENCODINGS[scenes[0].format]
    steps = math.inf if encoding.is_float else quietest * encoding.full_scale
    gain = max(1.0, _COMFORTABLE_STEPS / steps)
    if highest * gain > _CEILING:
        gain = min(gain, _CEILING / _highest_peak(scenes))
    if steps * gain < _FEWEST_STEPS:
        raise SedbenchError(
            f"{scenes[0].name}: {encoding.bits} bits cannot hold both the quietest sound and the "
            f"peak of this layout. Set format to {'wav24' if encoding.bits == 16 else 'float'}."
        )
    return gain


def _highest_peak(scenes: Iterable[Scene]) -> float:
    """The highest peak of any mix or stem, before the overall gain."""
    highest = 0.0
    mixes = {s._replace(name="", format="float", gain=1.0, channel=(), seed=0) for s in scenes}
    for mixer in map(Mixer, mixes):
        stems = map(mixer.event, mixer.scene.foreground)
        for signals in mixer.blocks(), mixer.background_blocks(), stems:
            highest = max([highest, *map(peak, signals)])
    return highest
