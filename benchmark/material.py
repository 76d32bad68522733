"""The material of a fit: what a detector learns from, and what its decoder is tuned on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from statistics import fmean

from ..common.audio import resample
from ..common.events import Event
from ..common.files import digest
from ..common.units import Audio, Seconds, to_samples
from ..simulator.layout.layouts import Split
from ..simulator.library.materials import Side
from ..simulator.library.sounds import LibraryFile
from ..simulator.library.source_audio import read_sound
from ..simulator.render.gains import measured_ebr
from ..simulator.scene import Scene, Sound
from ..simulator.split.items import Item
from ..simulator.split.splitter import split
from ..simulator.stream import Stream
from .harness.clips import AnyClip
from .training import LabelledAudio, OnDemand, Training

_HELD_BACK_SHARE = 0.3
_MOST_TUNING_SECONDS = 3 * 3600
_LEAST_EVENTS_PER_CLASS = 8
_ENOUGH_EVENTS_FOR_TUNING = 800
"""Scores take classes times seconds. So beyond 100 classes, more classes bring no more audio."""
_SCENES_TO_SAMPLE = 36


class Material(ABC):
    """It is small and can be pickled. Audio is made only when it is asked for."""

    sample_rate: int
    labels: list[str]
    sources: list[Item]
    """The files that it is made of."""
    fingerprints: dict[str, str]
    """A digest of each thing that it depends on, under a name that users know."""

    @abstractmethod
    def training(self) -> Training: ...

    @abstractmethod
    def development(self) -> list[tuple[AnyClip, list[Event]]]:
        """Clips with their events, to tune a decoder on."""

    def with_sounds_held_back(self) -> "Material | None":
        """The same with development clips of sounds that its training lacks, if these are not."""
        return None


class SimulatedMaterial(Material):
    """Scenes drawn from the training side of a recipe."""

    def __init__(
        self,
        side: Side,
        held_back: list[LibraryFile] | None = None,
        seed: int | None = None,
        least_tuning_seconds: Seconds = 0,
    ) -> None:
        """`seed` is the one to train with, if it is not that of the scenes."""
        self._seed = side.recipe.seed if seed is None else seed
        self._least_tuning_seconds = least_tuning_seconds
        self._side = replace(side, recipe=side.recipe.with_sorted_levels())
        self._development_sounds = held_back or side.own_sounds.get("dev") or side.sounds
        self._replications = side.recipe.replications.get("dev") or 1
        self.sample_rate = side.recipe.sample_rate
        self.labels = side.labels
        self.sources = side.items
        self.fingerprints = self._side.fingerprints()
        if own := side.own_sounds.get("dev"):
            self.fingerprints["the development sounds"] = digest([file.sound for file in own])
        self.fingerprints["the recipe's replications.dev"] = digest(self._replications)

    def training(self) -> Training:
        scenes, _ = self._drawn("training", self._side.sounds, self._least_events)
        development, _ = self._development(least_seconds=0)
        samples = map(development.scene, range(min(len(development), _SCENES_TO_SAMPLE)))
        ebrs = [ebr for scene in samples if (ebr := measured_ebr(scene)) is not None]
        sounds = [file.sound for file in self._side.sounds]
        return Training(
            labels=self.labels,
            sample_rate=self.sample_rate,
            seed=self._seed,
            sounds=OnDemand(partial(_labelled, self.sample_rate), sounds),
            backgrounds=OnDemand(partial(_audio, self.sample_rate), self._side.background_sounds()),
            scenes=scenes,
            ebr=(min(ebrs, default=0.0), max(ebrs, default=0.0)),
            more_scenes=scenes.resized,
            distractors=OnDemand(
                partial(_labelled, self.sample_rate), [f.sound for f in self._side.distractors]
            ),
        )

    def development(self) -> list[tuple[AnyClip, list[Event]]]:
        scenes, drafts = self._development(self._least_tuning_seconds)
        key = digest(self.fingerprints, [file.sound for file in self._development_sounds])
        return [
            (
                _SceneClip(scenes, index, f"{key} {index}", draft.duration, self.sample_rate),
                draft.annotation(),
            )
            for index, draft in enumerate(drafts)
        ]

    def with_sounds_held_back(self) -> Material | None:
        if "dev" in self._side.own_sounds:
            return None
        sounds, shares = self._side.sounds, (1 - _HELD_BACK_SHARE, _HELD_BACK_SHARE)
        items = [file.item("sound") for file in sounds]
        parts = split(items, {"sound": shares}, self._side.recipe.seed)

        def part(number: int) -> list[LibraryFile]:
            """A class with a single recording cannot be divided, and serves both parts."""
            own = [file for file, place in zip(sounds, parts) if place == number]
            labels = {file.sound.label for file in own}
            return own + [file for file in sounds if file.sound.label not in labels]

        kept = replace(self._side, sounds=part(0))
        return SimulatedMaterial(kept, part(1), self._seed, self._least_tuning_seconds)

    @property
    def _least_events(self) -> int:
        """A recipe with few conditions still has to show each class often enough."""
        return _LEAST_EVENTS_PER_CLASS * len(self.labels)

    def _development(self, least_seconds: Seconds) -> tuple[Stream, list[Scene]]:
        events = min(self._least_events, _ENOUGH_EVENTS_FOR_TUNING)
        return self._drawn("dev", self._development_sounds, events, least_seconds)

    def _drawn(
        self,
        name: str,
        sounds: Sequence[LibraryFile],
        least_events: int,
        least_seconds: Seconds = 0,
    ) -> tuple[Stream, list[Scene]]:
        """Scenes with their drafts: as many as the recipe and the needs ask for, up to the cap."""
        scenes = Stream(Split(name, replace(self._side, sounds=sounds), self._replications))
        first = [scenes.draft(index) for index in range(min(len(scenes), _SCENES_TO_SAMPLE))]
        events_each = max(1, fmean(len(scene.events) for scene in first))
        needs = least_events / events_each, least_seconds / first[0].duration
        scenes = scenes.resized(max(len(scenes), *map(math.ceil, needs)))
        drafts, seconds = [], 0.0
        for draft in chain(first, map(scenes.draft, range(len(first), len(scenes)))):
            seconds += draft.duration
            if drafts and seconds > _MOST_TUNING_SECONDS:
                break
            drafts.append(draft)
        return scenes.resized(len(drafts)), drafts


@dataclass(frozen=True)
class _SceneClip:
    scenes: Stream
    index: int
    key: str
    duration: Seconds
    sample_rate: int
    name: str = "a development scene"

    def read(self, sample_rate: int, start: int = 0, stop: Seconds | None = None) -> Audio:
        end = None if stop is None else to_samples(stop, self.sample_rate)
        audio = self.scenes[self.index].audio[start * self.sample_rate : end]
        return resample(audio, self.sample_rate, sample_rate)


def _audio(sample_rate: int, sound: Sound) -> Audio:
    return read_sound(sound, sample_rate).copy()


def _labelled(sample_rate: int, sound: Sound) -> LabelledAudio:
    return LabelledAudio(_audio(sample_rate, sound), sound.label)
