"""A layout's events and distractors as they sound in one of its versions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple

from ...common.units import Samples, Seconds, to_samples
from ..library.sounds import Library
from ..recipe.design import Condition, Settings
from ..recipe.distributions import choice
from ..recipe.scene_recipe import SceneRecipe
from ..scene import Distance, Effects, Placement, Sound, Source, stretched
from .cues import LEAST_WITHIN_THE_SCENE
from .event_draw import DrawnEvent
from .scheduling import shuffled

_FADE_AT_A_CUT: Seconds = 0.01
_TRIES_FOR_A_PAUSE = 100


def placement_of(
    event: DrawnEvent,
    version: Condition,
    reverb: float | Source,
    recipe: SceneRecipe,
    length: Samples,
) -> Placement:
    cue = event.cue
    sound = event.sound
    onset = event.onset
    rate = recipe.sample_rate
    ebr, pitch, stretch, fade, max_length, metres = (
        cue.settings[key].at(version)(cue.quantiles[key])
        for key in ("ebr", "pitch", "stretch", "fade", "max_length", "distance")
    )
    stretch = float(stretch or 1)
    starts_late = event.starts_late
    ends_early = event.ends_early
    if max_length and to_samples(max_length, rate) < sound.length:
        sound, ends_early = sound._replace(stop=sound.start + to_samples(max_length, rate)), True
    if onset < 0:  # a shorter version must still have a part within the scene
        most = max(0, sound.length - to_samples(LEAST_WITHIN_THE_SCENE / stretch, rate))
        sound, onset = sound._replace(start=sound.start + min(round(-onset / stretch), most)), 0
    if recipe.over_edges and onset + stretched(sound.length, stretch) > length:
        sound = sound._replace(stop=sound.start + max(1, int((length - onset) / stretch)))
    half = stretched(sound.length, stretch) // 2
    fade_in, fade_out = (
        min(to_samples(max(fade or 0, _FADE_AT_A_CUT if is_cut else 0), rate), half)
        for is_cut in (starts_late, ends_early)
    )
    air = recipe.air.temperature, recipe.air.humidity
    is_moved = metres not in (None, recipe.reference_distance)
    distance = Distance(float(metres), recipe.reference_distance, *air) if is_moved else None
    effects = Effects(fade_in, fade_out, float(pitch or 0), stretch, reverb, distance)
    return Placement(sound, onset, effects, float(ebr or 0) + cue.ebr_offset)


class _Distractor(NamedTuple):
    sound: Sound
    onset: Samples
    fade_out: Samples
    quantile: float


class DistractorDraw:
    """One layout's distractors. A version with fewer has the first of them, and no event moves."""

    def __init__(
        self,
        library: Library,
        settings: Settings,
        key: str,
        events: Sequence[DrawnEvent],
        classes: int,
        scene: tuple[Samples, int],
        keeps_apart: bool,
    ) -> None:
        """`scene` is its length and rate. With `keeps_apart`, they go into pauses if they can."""
        self._library, self._settings, self._key = library, settings, key
        (self._length, self._rate), self._keeps_apart = scene, keeps_apart
        self._taken = [(e.onset, e.onset + e.cue.reserved(e.sound)) for e in events]
        # Each class is as frequent as a class of targets, but they never outnumber the targets.
        self._usual_count = max(1, round(len(events) * min(1, len(library) / classes)))
        self._drawn: list[_Distractor] = []
        self._endless = self._draw()

    def placements(self, version: Condition, reverb: float | Source) -> tuple[Placement, ...]:
        if not self._library:
            return ()
        count = self._settings["distractor_count"].at(version)(self._count_quantile)
        count = self._usual_count if count is None else round(count)
        while len(self._drawn) < count:
            self._drawn.append(next(self._endless))
        own = self._settings["distractor_ebr"]
        ebr = self._settings["ebr"].at(version) if own.value is None else own.at(version)
        return tuple(
            Placement(sound, onset, Effects(0, fade, reverb=reverb), float(ebr(quantile) or 0))
            for sound, onset, fade, quantile in sorted(self._drawn[:count], key=lambda d: d.onset)
        )

    @cached_property
    def _count_quantile(self) -> float:
        return Random(f"{self._key} count of distractors").random()

    def _draw(self) -> Iterator[_Distractor]:
        """The classes take turns."""
        random = Random(f"{self._key} distractors")
        while True:
            for sounds in shuffled(self._library.values(), random):
                whole = choice(*sounds)(random.random())
                sound = whole._replace(stop=whole.start + min(whole.length, self._length // 2))
                fade = (
                    0
                    if sound == whole
                    else min(to_samples(_FADE_AT_A_CUT, self._rate), sound.length)
                )
                yield _Distractor(sound, self._onset(sound.length, random), fade, random.random())

    def _onset(self, length: Samples, random: Random) -> Samples:
        onset = 0
        for _ in range(_TRIES_FOR_A_PAUSE if self._keeps_apart else 1):
            onset = int(random.random() * (self._length - length + 1))
            if not any(start < onset + length and onset < end for start, end in self._taken):
                break
        self._taken.append((onset, onset + length))
        return onset
