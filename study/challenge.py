"""The official data of DCASE 2016 task 2, for the recipes that ask for it."""

import re
from pathlib import Path

from ..benchmark.recorded.downloads import fetch
from ..common.annotations import read_annotations
from ..common.audio import audio_files
from ..common.errors import SedbenchError
from ..common.files import clip_name
from ..simulator.recipe import Backgrounds
from .recipes import Recipe

_TRAINING, _TEST = "dcase2016_task2_train_dev", "dcase2016_task2_test_public"


def with_official_data(recipe: Recipe) -> Recipe:
    """Fill in what the recipe leaves open, downloading it if need be."""
    if recipe.challenge == "none" or (recipe.challenge == "sounds" and recipe.sounds):
        return recipe
    found = {}
    if not recipe.sounds:
        found["sounds"] = fetch(_TRAINING) / "dcase2016_task2_train"
    if not recipe.backgrounds:
        found["backgrounds"] = _backgrounds(fetch(_TRAINING) / "dcase2016_task2_dev")
    if recipe.challenge == "scenes" and not recipe.test_scenes:
        found["test_scenes"] = fetch(_TEST)
    if recipe.challenge == "sounds" and not recipe.backgrounds:
        found["test_backgrounds"] = _backgrounds(fetch(_TEST))
    return recipe.model_copy(update=found)


def _backgrounds(scenes: Path) -> Backgrounds:
    """The challenge released its backgrounds only under events. A replication has one, so each
    gives the scene in which most of it can be heard."""
    events = read_annotations(scenes / "annotation").events.by_file()
    replications: dict[str, list[tuple[float, str]]] = {}
    for name, path in audio_files(scenes / "sound").items():
        if not (match := re.match(r"[a-z]+_\d+_", name)) or clip_name(name) not in events:
            raise SedbenchError(f"{path} is not an annotated scene of the challenge.")
        covered = sum(offset - onset for onset, offset, _ in events[clip_name(name)])
        replications.setdefault(match[0], []).append((covered, path))
    audio = [Path(min(candidates)[1]) for candidates in replications.values()]
    return Backgrounds(audio=audio, annotations=scenes / "annotation")
