"""Everything that a recipe's scenes are made of, divided so that nothing leaks."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...common.errors import SedbenchError, listing
from ...common.files import digest
from ...common.units import Seconds
from ..recipe.scene_recipe import SceneRecipe
from ..recipe.settings import as_list, constants
from ..recipe.tables import Recordings
from ..scene import Sound, Source, Step
from ..split.items import Item
from ..split.leaks import refuse_leaks
from ..split.sides import BOTH, TEST, TRAINING, Pool, divide
from ..split.splitter import split
from ..split.table import SplitTable
from .backgrounds import Background, dealt
from .imitation import Model
from .pools import Library, room_paths
from .recordings import AnnotatedRecording
from .rooms import decay_time
from .sounds import LibraryFile


@dataclass(frozen=True, kw_only=True)
class Side:
    """What the training and development scenes may use, or what the test scenes may."""

    recipe: SceneRecipe
    """The recipe as it holds for this side."""
    sounds: list[LibraryFile]
    distractors: list[LibraryFile]
    backgrounds: list[Background]
    """In the order in which layouts take them."""
    textures: list[list[Sound]]
    rooms: dict[str, list[Source] | list[Seconds]]
    """The impulse responses at each path that `reverb` names, or decay times in their place."""
    models: dict[str, Model]
    """The annotated clips to imitate."""
    channels: dict[str, tuple[Step, ...]]
    """By the name of each level."""
    own_sounds: dict[str, list[LibraryFile]] = field(default_factory=dict)
    """Of the splits that have sounds for themselves. They are not among `sounds`."""
    recordings: list[AnnotatedRecording] = field(default_factory=list)
    """The real recordings that the test has beside its scenes, with the events to be found."""
    items: list[Item]
    """All of these, as the leak check knows them."""

    @property
    def labels(self) -> list[str]:
        return sorted({file.sound.label for file in self.sounds})

    def background_sounds(self) -> list[Sound]:
        stretches = [each.stretches for each in self.backgrounds] + self.textures
        return [sound for sounds in stretches for sound in sounds]

    def fingerprints(self) -> dict[str, str]:
        """A digest of each thing that this side's scenes depend on, under a name for users."""
        shape = self.recipe.scene_shape()
        return {f"the recipe's {key}": digest(value) for key, value in shape.items()} | {
            "the training sounds": digest([file.sound for file in self.sounds]),
            "the training backgrounds": digest(self.background_sounds()),
            "the training rooms": digest(
                [(Path(p).name, r) for p, r in sorted(self.rooms.items())]
            ),
            "the imitated annotations": digest(self.models),
            "the training distractors": digest([file.sound for file in self.distractors]),
            "the training channel's files": digest(sorted(self.channels.items())),
        }


@dataclass(frozen=True)
class Materials:
    training: Side
    test: Side
    table: SplitTable

    def side(self, split: str) -> Side:
        if split in self.training.own_sounds:
            return replace(self.training, sounds=self.training.own_sounds[split])
        return self.test if split == "test" else self.training

    @property
    def items(self) -> list[Item]:
        return self.training.items + self.test.items


def divide_library(library: Library, seed: int, earlier: SplitTable) -> Materials:
    """The files that are in the `earlier` split keep their side."""
    recipe = library.recipe.model_copy(update={"seed": seed})
    sounds = library.sounds
    backgrounds = library.backgrounds
    models = library.models
    textures = library.textures
    rooms = library.rooms
    distractors = library.distractors
    pools = [
        sounds,
        backgrounds,
        *textures,
        *rooms.values(),
        models,
        distractors,
        library.recordings,
    ]
    table = divide(pools, recipe, earlier)
    _check_every_class_is_divided(sounds, recipe)

    def side(name: str) -> Side:
        beds = [_backgrounds_on(name, pool) for pool in (backgrounds, *textures)]
        own = recipe if name == TEST else _training_recipe(recipe, models)
        heard = [sounds, *rooms.values(), models]
        if distracts := set(constants(own.setting("distractor_count"))) != {0}:
            _check_distractors(distractors, name, recipe)
            heard.append(distractors)
        recordings = _test_recordings(library) if name == TEST else []
        whole = [item for pool in heard for item in pool.items_on(name)]
        whole += (recording.item() for recording in recordings)
        return Side(
            recipe=own,
            sounds=sounds.on(name),
            distractors=distractors.on(name) if distracts else [],
            channels=library.channels[name],
            backgrounds=dealt(beds[0], recipe.seed),
            textures=[[sound for each in bed for sound in each.stretches] for bed in beds[1:]],
            rooms={path: _rooms_on(name, rooms[path]) for path in room_paths(own)},
            models=dict(models.on(name)),
            recordings=recordings,
            items=whole + [each.item(recipe.sample_rate) for bed in beds for each in bed],
        )

    materials = Materials(_with_own_sounds(side(TRAINING), library), side(TEST), table)
    advice = "Test scenes must be new to the detectors, so keep each recording on one side."
    refuse_leaks(materials.training.items, materials.test.items, advice)
    return materials


def _test_recordings(library: Library) -> list[AnnotatedRecording]:
    labels = {file.sound.label for file in library.sounds.files}
    tested = [r.with_classes(library.recipe.rename, labels) for r in library.recordings.on(TEST)]
    if library.recipe.test_recordings and not any(recording.events for recording in tested):
        raise SedbenchError(
            f"test_recordings: no event is of the study's classes, {listing(sorted(labels))}. "
            "Use rename to give the annotations' labels those names."
        )
    return tested


def _with_own_sounds(side: Side, library: Library) -> Side:
    """Take each split's own sounds out of the training side, by whole recordings."""
    rest, own = side.sounds, {}
    for name, given in side.recipe.own_sounds.items():
        if isinstance(given, float):
            items, shares = [file.item("sound") for file in rest], (1 - given, given)
            is_own = split(items, {"sound": shares}, (side.recipe.seed, name))
        else:
            is_own = [file.sound.source.path in library.own_files[name] for file in rest]
        own[name] = [file for file, mark in zip(rest, is_own) if mark]
        rest = [file for file, mark in zip(rest, is_own) if not mark]
        first, second = ({file.sound.label for file in part} for part in (own[name], rest))
        if lacking := sorted(first ^ second):
            raise SedbenchError(
                f"own_sounds: both '{name}' and the training need every class, and only one would "
                f"have {listing(lacking)}."
            )
        training, held = ([file.item("sound") for file in part] for part in (rest, own[name]))
        refuse_leaks(training, held, f"Here, the test is the split '{name}' of own_sounds.")
    return replace(side, sounds=rest, own_sounds=own)


def _check_distractors(pool: Pool[LibraryFile], side: str, recipe: SceneRecipe) -> None:
    if pool.files and recipe.has_two_sides and not pool.on(side):
        raise SedbenchError(
            f"distractors: none is left for the {side} side, as all are from one recording."
        )


def _check_every_class_is_divided(sounds: Pool[LibraryFile], recipe: SceneRecipe) -> None:
    training, test = ({file.sound.label for file in sounds.on(side)} for side in (TRAINING, TEST))
    if recipe.has_two_sides and (lacking := sorted(training ^ test)):
        if recipe.split_file:
            raise SedbenchError(f"{recipe.split_file} leaves one side no {listing(lacking)}.")
        if isinstance(recipe.sounds, Recordings) and not recipe.test_sounds:
            raise SedbenchError(
                f"{recipe.sounds.audio}: {listing(lacking)} cannot be divided between training and "
                "test, because a class needs clear events in two recordings or more. Add "
                "recordings, or choose the other classes with classes."
            )
        folders = listing(as_list(recipe.sounds))
        if recipe.test_sounds:
            raise SedbenchError(
                "sounds and test_sounds must have the same classes, and only one has "
                f"{listing(lacking)}. Use rename or classes."
            )
        if all(sounds.given_sides):
            raise SedbenchError(
                f"{folders} comes divided into training and test, and one side has no "
                f"{listing(lacking)}. Choose the others with classes."
            )
        raise SedbenchError(
            f"{folders}: {listing(lacking)} cannot be divided between training and test, "
            "because a class needs sounds from two recordings or more. Files count as one "
            "recording if they share a subfolder, or have names such as 56380_0 and 56380_4. A "
            "meta.txt can say otherwise. Add sounds, give test_sounds, or set test_share = 0 if "
            "you need no test scenes."
        )


def _backgrounds_on(side: str, pool: Pool[Background]) -> list[Background]:
    halves = [each.half(first=side == TRAINING) for each in pool.on(BOTH)]
    return pool.on(side) + halves


def _rooms_on(side: str, pool: Pool[Source]) -> list[Source] | list[Seconds]:
    """A side's rooms. If the other side has the only one, a synthetic room stands in for it."""
    return pool.on(side) or [decay_time(response) for response in pool.files[:1]]


def _training_recipe(recipe: SceneRecipe, models: Pool[tuple[str, Model]]) -> SceneRecipe:
    recipe, changes = recipe.for_training(), {}
    if recipe.has_two_sides:  # the backgrounds that a recipe names are the test's
        changes["background"] = None
    if models.files and not models.on(TRAINING):
        # The test has the only annotated clip. Training gets as many events, at random times.
        events = models.files[0][1].events
        per_class = max(1, len(events) // max(1, len({event.label for event in events})))
        changes |= {"imitate": None, "nec": recipe.setting("nec") or per_class}
    return recipe.model_copy(update=changes)
