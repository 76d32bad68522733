"""A sound and an onset for each event of one layout."""

import math
from bisect import bisect_left
from collections import defaultdict
from itertools import islice
from random import Random
from typing import NamedTuple

from ...common.errors import SedbenchError
from ...common.limits import EVENTS_PER_SCENE, check_limit
from ...common.units import Samples, Seconds
from ..library.imitation import Model
from ..library.sounds import Library
from ..recipe.settings import POLYPHONY_LIMITS
from ..scene import Sound, highest_sum
from .cues import LEAST_WITHIN_THE_SCENE, Cue, CueDraw
from .scheduling import NoRoomError, Slot, schedule

_DRAWS_OF_SOUNDS = 20
_SHORTENING = 0.8


class DrawnEvent(NamedTuple):
    cue: Cue
    sound: Sound
    onset: Samples
    """It is negative for an event that began before the scene."""
    starts_late: bool = False
    ends_early: bool = False
    """Whether the sound is an excerpt that lacks that end of its file."""
    is_squeezed: bool = False
    """Whether it was cut only to fit."""


class CrowdedError(SedbenchError):
    """A layout's events do not fit. `needed` is a duration in which they would."""

    needed: Seconds = 0


def raise_most_crowded(errors: list[CrowdedError]) -> None:
    """The advice of the layout that needs most room holds for the others too."""
    if errors:
        raise max(errors, key=lambda error: error.needed)


class EventDraw:
    """Draws the events of one layout, such that they fit in all its versions."""

    def __init__(self, cues: CueDraw) -> None:
        self._cues, self.recipe, self.design = cues, cues.recipe, cues.design
        self.library, self.name = cues.library, cues.name
        self.duration, self.length = cues.duration, cues.length
        self.gap = cues.samples(cues.draw(self.design.scene, "gap"))
        mode = cues.draw(self.design.scene, "polyphony") or "poly"
        self.polyphony = POLYPHONY_LIMITS[mode] if isinstance(mode, str) else round(mode)

    def events(self, model: Model | None) -> list[DrawnEvent]:
        """The count and the classes are drawn once. Only sounds and onsets are tried again."""
        is_instance = self.recipe.imitate and self.recipe.imitate.mode == "instance"
        cues = list(islice(self._cues.cues(None if is_instance else model), EVENTS_PER_SCENE + 1))
        check_limit(f"{self.name}: events in a scene", len(cues), EVENTS_PER_SCENE)
        if model and is_instance:
            if cues:
                raise SedbenchError(
                    "imitate: an instance keeps its model's events, so it takes no "
                    "nec, count, interval or tracks."
                )
            return self._instance(model)
        try:
            return self._first_fit(cues)
        except NoRoomError as error:
            missing = error.missing
        for cue in cues:
            self._cues.refuse_too_long(cue)
        if events := self._is_bad_luck(cues) and self._squeezed(cues):
            return events
        raise self._crowded(cues, missing)

    def _first_fit(self, cues: list[Cue], draws_classes: bool = False) -> list[DrawnEvent]:
        misses = []
        for attempt in range(_DRAWS_OF_SOUNDS):
            random = Random(f"{self._cues.key} {attempt}")
            if draws_classes:
                cues = [cue._replace(label=cue.classes.draw(random.random())) for cue in cues]
            try:
                return self._placed(cues, random)
            except NoRoomError as error:
                misses.append(error.missing)
        raise NoRoomError(min(misses))

    def _is_bad_luck(self, cues: list[Cue]) -> bool:
        """Whether the tracks would fit if chance had given them other classes."""
        if self.recipe.cooccurrence:
            return True
        if all(len(cue.classes.labels) == 1 for cue in cues):
            return False
        try:
            return bool(self._first_fit(cues, draws_classes=True))
        except NoRoomError:
            return False

    def _squeezed(self, cues: list[Cue]) -> list[DrawnEvent] | None:
        """The same classes, with the longest sounds cut by ever more until all fit."""
        most = max(cue.reserved(sound) for cue in cues for sound in self.library[cue.label])
        while (most := int(most * _SHORTENING)) > self.recipe.sample_rate // 100:
            try:
                return self._placed(cues, Random(self._cues.key), most)
            except NoRoomError:
                continue
        return None

    def _placed(self, cues: list[Cue], random: Random, most: float = math.inf) -> list[DrawnEvent]:
        bag, events = _Bag(self.library, random), []
        for cue in cues:
            room = math.inf if self._may_run_over(cue)[1] else cue.room
            sound = bag.take(cue.label, room)
            # Near a track's end there may be room for only some of its classes. The others are cut.
            is_too_late = (
                cue.onset is not None and self._cues.shortest(cue, cue.label) > cue.end - cue.onset
            )
            events.append(self._excerpt(cue, sound, min(most, room) if is_too_late else most))
        slots = [self._slot(event, number) for number, event in enumerate(events)]
        onsets = schedule(slots, self.polyphony, self.gap, random)
        return [event._replace(onset=onset) for event, onset in zip(events, onsets)]

    def _slot(self, event: DrawnEvent, number: int) -> Slot:
        cue, length = event.cue, event.cue.reserved(event.sound)
        outside = max(0, length - self._cues.samples(LEAST_WITHIN_THE_SCENE))
        before, after = (outside if may else 0 for may in self._may_run_over(cue))
        label = str(number) if self.recipe.overlap else cue.label
        return Slot(length, label, cue.start - before, cue.end + after, cue.onset)

    def _may_run_over(self, cue: Cue) -> tuple[bool, bool]:
        """Whether the event may run over the scene's start, and whether it may run over its end."""
        may = self.recipe.over_edges
        return may and cue.start == 0, may and cue.end == self.length

    def _instance(self, model: Model) -> list[DrawnEvent]:
        """The model's events with new sounds. None runs into an event that began after its end."""
        draw = self._cues
        draw.check_model_fits(model)
        bag = _Bag(self.library, draw.random)
        onsets = [draw.samples(event.onset) for event in model.events]
        events = []
        for event, onset, ebr in zip(model.events, onsets, model.ebrs):
            following = bisect_left(onsets, max(onset + 1, draw.samples(event.offset)))
            end = onsets[following] if following < len(onsets) else self.length
            cue = draw.cue(draw.classes({event.label: 1}), self.design.scene, (onset, end), onset)
            cue = cue._replace(ebr_offset=ebr)
            events.append(self._excerpt(cue, bag.take(cue.label, cue.room), cue.room))
        most = highest_sum((e.onset, e.onset + e.cue.reserved(e.sound), 1) for e in events)
        if self.polyphony and most > self.polyphony:
            raise SedbenchError(f"{self.name}: its model's onsets need polyphony = {most}.")
        return events

    def _excerpt(self, cue: Cue, sound: Sound, most: float) -> DrawnEvent:
        length = int(min(sound.length, cue.max_length, most))
        spare = sound.length - length
        skip = int(cue.quantiles["excerpt"] * (spare + 1)) if self.recipe.excerpt == "random" else 0
        return DrawnEvent(
            cue,
            sound._replace(start=sound.start + skip, stop=sound.start + skip + length)
            if spare
            else sound,
            cue.onset or 0,
            starts_late=skip > 0,
            ends_early=skip < spare,
            is_squeezed=length < min(sound.length, cue.max_length),
        )

    def _crowded(self, cues: list[Cue], missing: float) -> CrowdedError:
        seconds = missing / self.recipe.sample_rate
        limit = f"polyphony {self.polyphony}" if self.polyphony else "no overlap within a class"
        problem = (
            f"The {len(cues)} events of {self.name} do not fit in {self.duration:g} s with {limit}."
        )
        if any(cue.onset is not None for cue in cues):
            longest = max(sound.length for cue in cues for sound in self.library[cue.label])
            needed = (
                (longest + self.gap) / self.recipe.sample_rate * max(1, len(self.design.tracks))
            )
            advice = f"Intervals of about {math.ceil(needed * 10) / 10:g} s would fit"
        elif any(cue.end < self.length for cue in cues):
            advice = f"They would fit if their tracks were {math.ceil(seconds)} s longer"
        else:
            count = int(len(cues) * self.duration / (self.duration + seconds))
            per_class = count // len(self.library)
            nec = f" (nec = {per_class})" if per_class and self.recipe.has("nec") else ""
            advice = (
                f"They would fit with duration = {math.ceil(self.duration + seconds)}, "
                f"and this duration holds about {count} events{nec}"
            )
        error = CrowdedError(f"{problem} {advice}. max_length shortens sounds.")
        error.needed = self.duration + seconds
        return error


class _Bag:
    """Gives each sound of a class once before it gives any twice."""

    def __init__(self, library: Library, random: Random) -> None:
        self._library, self._random = library, random
        self._used: dict[str, set[Sound]] = defaultdict(set)

    def take(self, label: str, at_most: float) -> Sound:
        """Take a sound of the class. If one is no longer than `at_most`, it is such a one."""
        sounds, used = self._library[label], self._used[label]
        if at_most < math.inf:
            sounds = [sound for sound in sounds if sound.length <= at_most] or sounds
        if all(sound in used for sound in sounds):
            used.difference_update(sounds)
        while (sound := sounds[int(self._random.random() * len(sounds))]) in used:
            pass
        used.add(sound)
        return sound
