"""The number of training sounds per class as a factor: the same test, after less training."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..common.coding import Column
from ..common.errors import SedbenchError
from ..common.files import digest
from ..common.scene_settings import SOUNDS_PER_CLASS
from ..simulator.library.materials import Side

Value = TypeVar("Value")


class FewShot:
    """Each level is a trial of its own. Its scenes have the level's folder before their names."""

    def __init__(self, levels: Sequence[int]) -> None:
        self._levels = sorted(set(levels))
        self.is_factor = len(self._levels) > 1

    def check(self, side: Side) -> None:
        counts = Counter(file.sound.label for file in side.sounds)
        label, fewest = counts.most_common()[-1]
        if self._levels and fewest < self._levels[-1]:
            raise SedbenchError(
                f"{SOUNDS_PER_CLASS}: training has only {fewest} of '{label}', and not "
                f"{self._levels[-1]}. Ask for fewer, or lower test_share."
            )

    def sides(self, side: Side) -> dict[str, Side]:
        """The training side of each trial, by name.

        A level has all the sounds of the lower ones.
        """
        if not self._levels:
            return {"": side}
        ranks, counts = {}, Counter[str]()
        for file in sorted(side.sounds, key=lambda file: digest(side.recipe.seed, file.name)):
            counts[file.sound.label] += 1
            ranks[file] = counts[file.sound.label]
        return {
            name: replace(side, sounds=[file for file in side.sounds if ranks[file] <= level])
            for name, level in zip(self._names, self._levels)
        }

    def at_each_level(self, by_scene: Mapping[str, Value]) -> dict[str, Value]:
        return {
            scene_at(name, scene): value
            for name in self._names
            for scene, value in by_scene.items()
        }

    def conditions(self, columns: Mapping[str, Column], scenes: int) -> dict[str, Column]:
        """Repeat the columns of the scenes for each level, in the order of `at_each_level`."""
        if not self.is_factor:
            return dict(columns)
        count = len(self._levels)
        level = Column(list(map(str, self._levels)), np.arange(count).repeat(scenes))
        tiled = {key: Column(own.values, np.tile(own.codes, count)) for key, own in columns.items()}
        return tiled | {SOUNDS_PER_CLASS: level}

    @property
    def _names(self) -> list[str]:
        return [f"{level}_per_class" for level in self._levels] if self.is_factor else [""]


def scene_at(trial: str, scene: str) -> str:
    return f"{trial}/{scene}" if trial else scene
