"""`run`: the whole study."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...benchmark.harness import Results, Trial, recalled_clips
from ...benchmark.material import SimulatedMaterial
from ...benchmark.scoring.frame_metrics import Scope, Sweeping
from ...benchmark.scoring.outputs import read_folder
from ...benchmark.scoring.score_files import (
    Summary,
    constant_columns,
    read_conditions,
    summarise,
    write_scores,
)
from ...common.errors import SedbenchError
from ...common.files import PathLike, repeat_folder
from ...common.formats.event_files.reading import AS_REFERENCE, AS_WE_WRITE
from ...common.labels import check_classes
from ...common.runtime.executor import Executor, open_executor
from ...common.runtime.output import OutputFolder, require_space
from ...common.runtime.progress import log
from ...common.scene_settings import SOUNDS_PER_CLASS
from ...simulator.split.items import Item
from ..earlier_split import SPLIT_FILE
from ..few_shot import FewShot, scene_at
from ..pipeline import Run, carry_out
from ..real_test import RealTest
from ..recipes import Detectors, Recipe, RecipeLike, load_recipe
from ..repeats import Repeat, repeat_seeds
from ..scenes import Scenes


def run(
    recipe: RecipeLike,
    output: PathLike,
    *,
    detectors: Detectors | None = None,
    add_detectors: Detectors = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    trust: bool = False,
    **settings: Any,
) -> Run:
    """Simulate, detect, score and analyse, in each repeat. Only what the folder lacks is done.

    Args:
        recipe: A TOML file, the name of a bundled recipe, or a dict of the same keys.
        output: The folder to write to.
        detectors: The systems to run in place of the recipe's. Each is a spec, a dict, a class or
            an object. Give a list, or a dict by name.
        add_detectors: Systems to run as well as the recipe's.
        jobs: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask scheduler to run on.
        trust: Whether to run code that someone else left in a folder.
        settings: Keys that replace those of the recipe. A dot in a key leads into a table.

    Returns:
        The folder, each system's pooled metrics, and the report.

    Raises:
        DetectorError: Some systems failed. What the others gave is written, and is its `result`.

    Example:
        run("demo", "runs/demo", detectors=["gmm"], repeats=2).report.ranking_text()
    """
    loaded = load_recipe(recipe, detectors=detectors, add_detectors=add_detectors, **settings)
    loaded.check_comparison()
    if not (loaded.replications.get("test") or loaded.test_scenes or loaded.challenge == "scenes"):
        raise SedbenchError("replications: a run needs a split called test.")
    root = OutputFolder(output, "run").path
    with open_executor(jobs, scheduler) as executor:
        return carry_out(_repeats(loaded, root, executor), executor, trust)


def _repeats(recipe: Recipe, root: Path, executor: Executor) -> list["_SimulatedRepeat"]:
    """Plan all repeats before any is done, so that a fault in a later one is refused now."""
    first = Scenes.load(recipe, root, executor)
    recipe = first.study.recipe
    check_classes("scored_classes", recipe.scored_classes, first.study.materials.training.labels)
    # Finished outputs belong to one test, and a saved model may have learnt from another's sounds.
    shares_test = bool(recipe.test_scenes) or any(system.is_fixed for system in recipe.detectors)
    if shares_test and recipe.repeats > 1:
        log.info(
            "The test cannot be drawn again, so the repeats differ in the training seed alone."
        )
    outputs = [OutputFolder(repeat_folder(root, n + 1), "run") for n in range(recipe.repeats)]
    repeats = []
    for number, (output, seed) in enumerate(
        zip(outputs, repeat_seeds(recipe.seed, len(outputs))), 1
    ):
        is_drawn_again = number > 1 and not shares_test
        study = first.study.again(seed, output.path) if is_drawn_again else None
        repeat = _SimulatedRepeat(
            output=output,
            recipe=recipe,
            number=number,
            seed=seed,
            shares_test=shares_test,
            scenes=Scenes(study, output.path, executor) if study else first,
            home=output if is_drawn_again else outputs[0],
            executor=executor,
        )
        FewShot(recipe.sounds_per_class).check(repeat.scenes.study.materials.training)
        repeats.append(repeat)
    size = sum(each.missing_bytes for each in {repeat.scenes for repeat in repeats})
    require_space(root, size)
    if size:
        log.info("The scenes will take %s MB of disk.", f"{math.ceil(size / 1e6):,}")
    return repeats


@dataclass
class _SimulatedRepeat(Repeat):
    scenes: Scenes
    home: OutputFolder
    """The folder that holds its scenes."""
    executor: Executor

    @property
    def test_sources(self) -> list[Item]:
        return self.scenes.test_sources

    def prepare(self) -> list[Trial]:
        if self.home is self.output:
            self.scenes.write(self.output)
        else:
            self.output.remove([*self.output.leftovers("scenes/"), SPLIT_FILE])
        sounds, self._annotations = self.scenes.sets["test"].files(self.home)
        materials, recipe = self.scenes.study.materials, self.scenes.study.recipe
        self._real_test = RealTest(materials.test.recordings, recipe.scored_classes)
        clips, trials = recalled_clips(sounds, self.executor, self.home), []
        for name, side in self._few_shot.sides(materials.training).items():
            material = SimulatedMaterial(
                side, seed=self.seed, least_tuning_seconds=recipe.aim.least_tuning_seconds
            )
            own = [clip._replace(name=scene_at(name, clip.name)) for clip in clips]
            trials.append(Trial(material=material, clips=own, seed=self.seed, name=name))
        # The real recordings are for the fit that has the most sounds.
        trials[-1] = replace(trials[-1], clips=[*trials[-1].clips, *self._real_test.clips])
        return trials

    def score(self, results: Results) -> Summary:
        spread = self.executor.map
        recipe = self.scenes.study.recipe
        labels = self.scenes.study.materials.training.labels
        aim, scored = recipe.aim, recipe.scored_classes
        reading = AS_REFERENCE if recipe.test_scenes else AS_WE_WRITE
        annotations = self._few_shot.at_each_level(self._annotations)
        reference = read_folder(annotations.items(), spread, reading).of_classes(scored)
        table, scenes = Path(self.home.locate("scenes/test/scenes.csv")), list(self._annotations)
        conditions = self._few_shot.conditions(read_conditions(table, scenes), len(scenes))
        scopes = Scope.all_of(reference, conditions, resamples=self.shares_test or self.number == 1)
        outputs = results.outputs(
            Sweeping(reference, scopes, aim.tolerances, aim.goals), labels, scored
        )
        conditions |= constant_columns(self.columns, len(reference.files))
        scores = write_scores(self.output, reference, outputs, aim.tolerances, spread, conditions)
        # Recordings that are given for the test are the same in every repeat.
        is_fixed = recipe.test_recordings or recipe.test_sounds or recipe.split_file
        columns = self.columns | ({"seed": self.seed} if is_fixed else {})
        self._real_test.score(self.output, results, labels, aim, columns, self.executor)
        return summarise(scores)

    def manifest(self) -> dict[str, Any]:
        manifest = self.scenes.manifest()
        if self._few_shot.is_factor:
            manifest["factors"] = [*manifest["factors"], SOUNDS_PER_CLASS]
        return manifest

    @property
    def _few_shot(self) -> FewShot:
        return FewShot(self.scenes.study.recipe.sounds_per_class)
