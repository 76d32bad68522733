"""Every file that a recipe names, read and checked once for all its repeats."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from ...common.errors import SedbenchError, listing, suggestion
from ...common.files import digest
from ...common.formats.libraries.listing import Exclusions, ListedFile, list_library
from ...common.labels import name_key
from ...common.limits import SOUND_SECONDS, check_limit
from ...common.runtime.executor import Executor
from ..recipe.channels import Channel
from ..recipe.scene_recipe import SceneRecipe
from ..recipe.settings import as_list, constants
from ..recipe.tables import Backgrounds, Recordings, Texture
from ..scene import Source, Step
from ..split.items import Item, Role, recording_in_name
from ..split.sides import TEST, TRAINING, Pool
from .backgrounds import Background, backgrounds_between_events, find_background, read_backgrounds
from .cuts import ListedCut, list_cuts, read_cuts
from .imitation import Model, read_models
from .recordings import AnnotatedRecording, read_recordings
from .sounds import LibraryFile, list_sounds, read_sounds, relabel

_TEST_SHARE_OF_BACKGROUNDS = 0.75
_FILES_THAT_MAKE_A_KIND = 4
"""A smaller subfolder of backgrounds cannot be divided one to three by itself."""

_Listed: TypeAlias = ListedFile | ListedCut
_RecordingsByKey: TypeAlias = dict[str, list[AnnotatedRecording]]


class Library:
    """It names its sounds, be they synthetic."""

    def __init__(self, recipe: SceneRecipe, executor: Executor) -> None:
        self.recipe = recipe
        left_out = Exclusions(recipe.leave_out)
        sides = {TRAINING: recipe.for_training(), TEST: recipe}
        recordings = {
            key: read_recordings(given, left_out, executor)
            for key in ("sounds", "test_sounds", "test_recordings")
            if isinstance(given := getattr(recipe, key), Recordings)
        }
        listed, self.own_files = _list_all_sounds(recipe, recordings, left_out)
        targets, distractors = _targets_and_distractors(listed, recipe, left_out)
        self.sounds = _pool_of_sounds(targets, "sound", recipe, executor)
        self.distractors = _pool_of_sounds(distractors, "distractor", recipe, executor)
        self.recordings = _pool_of_recordings(recordings, recipe)
        self.backgrounds = (
            _pauses(recordings, recipe, executor)
            if recipe.takes_pauses_as_backgrounds
            else _backgrounds(recipe, executor, left_out)
        )
        self.textures = [_texture(each, recipe, executor, left_out) for each in recipe.textures]
        paths = {side: room_paths(own) for side, own in sides.items()}
        self.rooms = {
            path: _rooms(
                Path(path), [s for s in sides if path in paths[s]], recipe, executor, left_out
            )
            for path in paths[TEST] + paths[TRAINING]
        }
        self.models = _models(recipe)
        self.channels = {side: channels_of(own) for side, own in sides.items()}
        left_out.refuse_unused()


def room_paths(recipe: SceneRecipe) -> list[str]:
    return [
        path
        for path in constants(recipe.setting("reverb"))
        if isinstance(path, str) and path != "none"
    ]


def channels_of(recipe: SceneRecipe) -> dict[str, tuple[Step, ...]]:
    levels = constants(recipe.setting("channel"))
    return {level.name: level.resolved() for level in levels if isinstance(level, Channel)}


def _list_all_sounds(
    recipe: SceneRecipe, recordings: _RecordingsByKey, left_out: Exclusions
) -> tuple[list[_Listed], dict[str, set[str]]]:
    """The files or cuts, and the paths of those that a split has for itself."""

    def listed(key: str) -> list[_Listed]:
        if key in recordings:
            return [*list_cuts(recordings[key], recipe.sample_rate)]
        return [*list_sounds(as_list(getattr(recipe, key)), left_out)]

    files, own_files = listed("sounds"), {}
    if recipe.test_sounds:
        files = [file._replace(side=TRAINING) for file in files]
        files += (file._replace(side=TEST) for file in listed("test_sounds"))
    for split, folders in recipe.own_sounds.items():
        if not isinstance(folders, float):
            own = [f._replace(side=TRAINING) for f in list_sounds(as_list(folders), left_out)]
            own_files[split] = {file.path for file in own}
            files = [f for f in files if f.path not in own_files[split] or f.side == TEST] + own
    return files, own_files


def _targets_and_distractors(
    files: list[_Listed], recipe: SceneRecipe, left_out: Exclusions
) -> tuple[list[_Listed], list[_Listed]]:
    if not files:
        raise SedbenchError("sounds: the annotations hold no event.")
    targets, given = relabel(files, recipe.rename, recipe.classes), recipe.distractors
    if not given:
        return targets, []
    library = list_sounds(as_list(given.sounds), left_out) if given.sounds else files
    distractors = relabel(library, recipe.rename, given.classes, key="distractors")
    keys = {name_key(file.label) for file in distractors}
    are_also_targets = sorted({file.label for file in targets if name_key(file.label) in keys})
    if are_also_targets and (given.sounds or recipe.classes):
        raise SedbenchError(
            f"{listing(are_also_targets)} cannot be both a class to detect and a distractor. "
            "Choose the distractors with distractors.classes, or leave some out with leave_out."
        )
    if not (targets := [file for file in targets if name_key(file.label) not in keys]):
        raise SedbenchError("distractors: no class is left to detect.")
    return targets, distractors


def _pool_of_sounds(
    listed: list[_Listed], role: Role, recipe: SceneRecipe, executor: Executor
) -> Pool[LibraryFile]:
    files: list[LibraryFile] = []
    if whole := [each for each in listed if isinstance(each, ListedFile)]:
        files += read_sounds(whole, recipe.sample_rate, executor, f"{role}s")
    if cuts := [each for each in listed if isinstance(each, ListedCut)]:
        files += read_cuts(cuts, recipe.sample_rate, executor, are_targets=role == "sound")
    for sound in (file.sound for file in files):
        seconds = sound.length / recipe.sample_rate
        check_limit(f"{sound.source.path}: seconds of one event", seconds, SOUND_SECONDS)
    items = [file.item(role) for file in files]
    if role == "distractor":  # a class of them need not be on both sides
        sizes = Counter(item.classes for item in items)
        items = [
            item if sizes[item.classes] > 1 else replace(item, classes=("",)) for item in items
        ]
    return Pool(files, items, recipe.test_share, [file.side for file in files])


def _pool_of_recordings(
    recordings: _RecordingsByKey, recipe: SceneRecipe
) -> Pool[AnnotatedRecording]:
    """The annotated recordings. Those that go to the test are also tested as they are."""
    if only_tested := recordings.get("test_recordings") or recordings.get("test_sounds"):
        files, sides = only_tested, [TEST] * len(only_tested)
    else:
        files = [] if recipe.test_sounds else recordings.get("sounds", [])
        sides = [file.side for file in files]
    return Pool(files, [file.item() for file in files], recipe.test_share, sides)


def _pauses(
    recordings: _RecordingsByKey, recipe: SceneRecipe, executor: Executor
) -> Pool[Background]:
    """The pauses as backgrounds. Each goes to the same side as the sounds of its recording."""
    cut = recordings["sounds"] + recordings.get("test_sounds", [])
    files = backgrounds_between_events(cut, recipe.sample_rate, executor)
    return replace(_pool_of_backgrounds(files, recipe), test_share=recipe.test_share)


def _backgrounds(recipe: SceneRecipe, executor: Executor, left_out: Exclusions) -> Pool[Background]:
    own, tested = (
        read_backgrounds(given, recipe.sample_rate, executor, left_out) if given else []
        for given in (recipe.backgrounds, recipe.test_backgrounds)
    )
    pool = _pool_of_backgrounds(own + tested, recipe)
    if tested:
        return replace(pool, given_sides=[TRAINING] * len(own) + [TEST] * len(tested))
    if own and recipe.has_two_sides and (names := list(constants(recipe.setting("background")))):
        return pool.with_test_of([own.index(find_background(own, name)) for name in names])
    return pool


def _texture(
    texture: Texture, recipe: SceneRecipe, executor: Executor, left_out: Exclusions
) -> Pool[Background]:
    # Over a background, the pauses of a texture do no harm.
    given, is_alone = Backgrounds(audio=[texture.sounds]), not recipe.backgrounds
    files = read_backgrounds(given, recipe.sample_rate, executor, left_out, skips_dropouts=is_alone)
    if label := texture.label:
        labels = {file.kind for file in files}
        files = [file for file in files if name_key(file.kind) == name_key(label)]
        if not files:
            raise SedbenchError(f"{texture.sounds} has no '{label}'.{suggestion(label, labels)}")
    return _pool_of_backgrounds(files, recipe)


def _pool_of_backgrounds(files: list[Background], recipe: SceneRecipe) -> Pool[Background]:
    sizes = Counter(file.kind for file in files)
    items = [
        replace(
            file.item(recipe.sample_rate),
            classes=(file.kind if sizes[file.kind] >= _FILES_THAT_MAKE_A_KIND else "",),
        )
        for file in files
    ]
    return Pool(files, items, _TEST_SHARE_OF_BACKGROUNDS, [file.side for file in files])


def _rooms(
    path: Path, sides: list[str], recipe: SceneRecipe, executor: Executor, left_out: Exclusions
) -> Pool[Source]:
    """Responses that only one of the `sides` asks for are not divided."""
    listed = list_library(path, "backgrounds", left_out)
    files = read_sounds(listed, recipe.sample_rate, executor, path.name)
    items = [replace(file.item("room"), classes=("",)) for file in files]
    given = sides * len(files) if len(sides) == 1 else []
    return Pool([file.sound.source for file in files], items, 0.5, given)


def _models(recipe: SceneRecipe) -> Pool[tuple[str, Model]]:
    models = read_models(recipe.imitate, recipe.rename) if recipe.imitate else {}
    items = [
        Item(
            role="annotation",
            name=name,
            sha256=digest(model.events),
            recording=recording_in_name(name),
            classes=("",),
        )
        for name, model in models.items()
    ]
    return Pool(list(models.items()), items, test_share=0.5)
