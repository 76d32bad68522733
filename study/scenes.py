"""The scenes of an output folder: checked first, and written once the folder is open."""

from pathlib import Path
from typing import Any, Self

from ..common.errors import SedbenchError
from ..common.runtime.executor import Executor
from ..common.runtime.output import OutputFolder, require_space
from ..common.scene_settings import CONDITION
from ..simulator.library.materials import Side
from ..simulator.recipe.design import Design
from ..simulator.recipe.levels import levels_on_both_sides
from ..simulator.render.scene_files import Destination, write_layouts
from ..simulator.render.scene_sets import SceneSet
from ..simulator.scene import Source
from ..simulator.split.items import Item
from ..simulator.split.table import SplitTable
from ..simulator.synthetic.cached_library import copy_library
from .earlier_split import SPLIT_FILE
from .given_scenes import GivenScenes
from .manifest import manifest_of
from .recipes import Recipe
from .simulated_study import Study


class Scenes:
    """All the splits of a recipe, or only one."""

    def __init__(
        self, study: Study, folder: Path, executor: Executor, only: str | None = None
    ) -> None:
        self.study = study
        self._folder, self._executor, self._only = folder, executor, only
        source = study.recipe.test_scenes
        names = [only] if only else list(study.recipe.replications)
        simulated = study.scene_sets([n for n in names if not (source and n == "test")], folder)
        self.missing_bytes = sum(each.missing_bytes for each in simulated.values())
        require_space(folder, self.missing_bytes)
        self.sets: dict[str, SceneSet | GivenScenes] = dict(simulated)
        if source and only in (None, "test"):
            self.sets["test"] = GivenScenes(source, folder, study.materials)

    @classmethod
    def load(
        cls, recipe: Recipe, folder: Path, executor: Executor, only: str | None = None
    ) -> Self:
        executor.expect(write_layouts)
        return cls(Study.load(recipe, executor, folder), folder, executor, only)

    @property
    def test_sources(self) -> list[Item]:
        """What the test scenes really hold, which may be less than their side."""
        test = self.sets.get("test")
        if isinstance(test, GivenScenes):
            return test.sources
        heard = test.heard if test else set()
        items, whole = self.study.materials.test.items, ("annotation", "recording")
        return [item for item in items if item.sha256 in heard or item.role in whole]

    def are_written(self, output: OutputFolder) -> bool:
        return all(each.is_written(output) for each in self.sets.values())

    def write(self, output: OutputFolder) -> None:
        study, materials = self.study, self.study.materials
        output.protect(item.path for item in materials.items if item.path)
        if study.recipe.imitate:
            output.protect(
                filter(None, (study.recipe.imitate.annotations, study.recipe.imitate.audio))
            )
        sides = materials.training, materials.test
        steps = (step for side in sides for channel in side.channels.values() for step in channel)
        output.protect(step.value.path for step in steps if isinstance(step.value, Source))
        if self._only:
            self._refuse_a_second_split(output)
        materials.table.write(output.file(SPLIT_FILE))
        if study.library:
            copy_library(study.library, output)
        for each in self.sets.values():
            each.write(output, self._executor)
        output.remove(output.leftovers(f"scenes/{self._only}/" if self._only else "scenes/"))

    def manifest(self) -> dict[str, Any]:
        recipe, materials = self.study.recipe, self.study.materials
        design = Design(
            materials.test.recipe, list(materials.test.models or materials.training.models)
        )
        destination = Destination(self._folder, "", False, self.study.library)
        inputs = {destination.source_name(i.path): i.sha256 for i in materials.items if i.path}
        heard = {item.sha256 for item in self.test_sources}
        return manifest_of(recipe, materials.training.labels, dict(sorted(inputs.items()))) | {
            "factors": GivenScenes.factors if recipe.test_scenes else design.factor_names,
            "conditions": [
                each.get(CONDITION) for each in design.versions(design.layout_conditions[0])
            ]
            if recipe.one_at_a_time
            else None,
            "levels": levels_on_both_sides(Design(materials.training.recipe), design),
            "synthetic": recipe.synthetic_parts,
            "training": _described(materials.training, {i.sha256 for i in materials.items}),
            "test": None if recipe.test_scenes else _described(materials.test, heard),
        }

    def _refuse_a_second_split(self, output: OutputFolder) -> None:
        """The folder's other scenes stay, so their sounds must not change sides."""
        others = [
            s for s in output.leftovers("scenes/") if not s.startswith(f"scenes/{self._only}/")
        ]
        if not others or not (output.path / SPLIT_FILE).exists():
            return
        before = {
            (r.role, r.sha256): r.side for r in SplitTable.read(output.path / SPLIT_FILE).rows
        }
        for row in self.study.materials.table.rows:
            if before.get((row.role, row.sha256), row.side) != row.side:
                raise SedbenchError(
                    f"The other scenes in {output.path} have {row.file} on the other side of the "
                    "split. Leave out --split to make them all again, or choose another folder."
                )


def _described(side: Side, in_use: set[str]) -> dict[str, Any]:
    backgrounds = (b for b in side.backgrounds if b.stretches[0].source.sha256 in in_use)
    heard = sum(file.sound.source.sha256 in in_use for file in side.sounds)
    return {
        "sounds": len(side.sounds),
        "sounds_in_use": None if any(file.sound.cut for file in side.sounds) else heard,
        "backgrounds": sorted(background.name for background in backgrounds),
    }
