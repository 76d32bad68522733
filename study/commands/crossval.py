"""`crossval`: detectors or scene classifiers on recordings."""

from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from ...benchmark.harness import Results, Trial
from ...benchmark.metrics.tolerances import Tolerances
from ...benchmark.recorded import (
    Division,
    Protocol,
    divide_data_set,
    material_of,
    write_fold_scores,
    write_folds,
)
from ...benchmark.scoring.score_files import Summary
from ...common.errors import SedbenchError
from ...common.files import PathLike, repeat_folder
from ...common.labels import check_classes
from ...common.measures import FRAME_METRICS
from ...common.runtime.executor import Executor, open_executor
from ...common.runtime.output import OutputFolder
from ...simulator.split.items import Item
from ..earlier_split import SPLIT_FILE, earlier_split
from ..manifest import manifest_of
from ..pipeline import Run, carry_out
from ..recipes import Comparing, Detectors, RecipeLike, load_table
from ..repeats import Repeat, repeat_seeds


class CrossvalRecipe(Protocol, Comparing):
    metric_segment: float = Tolerances.segment

    @property
    def scored_segment(self) -> float:
        return self.metric_segment


def crossval(
    data_set: PathLike,
    output: PathLike,
    *,
    detectors: Detectors | None = None,
    add_detectors: Detectors = (),
    recipe: RecipeLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    trust: bool = False,
    **settings: Any,
) -> Run:
    """Train and test on each fold of a set of recordings, pool the folds, and report.

    Args:
        data_set: A folder of annotated recordings, or the name of a data set to download.
        output: The folder to write to.
        detectors: The systems to run in place of the recipe's. Each is a spec, a dict, a class or
            an object. Give a list, or a dict by name.
        add_detectors: Systems to run as well as the recipe's.
        recipe: A TOML file or a dict with the keys of cross-validation.
        jobs: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask scheduler to run on.
        trust: Whether to run code that someone else left in a folder.
        settings: Keys that replace those of the recipe. A dot in a key leads into a table.

    Returns:
        The folder, each system's pooled metrics, and the report.

    Raises:
        DetectorError: Some systems failed. What the others gave is written, and is its `result`.

    Example:
        crossval("my_recordings", "runs/mine", detectors=["gmm"], folds=5).summary
    """
    load = partial(load_table, CrossvalRecipe, recipe or {})
    # The data decide which systems are the usual ones, so their settings wait until it is read.
    general = {key: value for key, value in settings.items() if not key.startswith("detectors.")}
    loaded, folder = load(detectors, (), general), OutputFolder(output, "crossval")
    with open_executor(jobs, scheduler) as executor:
        earlier = earlier_split(folder.path, loaded.basis)
        division = divide_data_set(data_set, loaded, executor, earlier)
        classifies = division.is_classification
        usual = ["gmm-scene", "texture-scene"] if classifies else ["gmm", "mfcc-knn"]
        loaded = load(detectors if loaded.detectors else usual, add_detectors, settings)
        if "metric" not in loaded.model_fields_set:
            loaded = loaded.model_copy(update={"metric": "accuracy" if classifies else "segment_f"})
        loaded.check_comparison(classifies)
        if classifies and loaded.scored_classes:
            raise SedbenchError("scored_classes: a classifier is scored on all its classes.")
        check_classes("scored_classes", loaded.scored_classes, division.labels)
        if loaded.metric in FRAME_METRICS:
            raise SedbenchError(
                f"metric: crossval has no {loaded.metric}, since each fold's model has scores on a "
                "scale of its own."
            )
        repeats = [
            _RecordedRepeat(
                output=OutputFolder(repeat_folder(folder.path, number), "crossval"),
                recipe=loaded,
                number=number,
                seed=seed,
                shares_test=True,
                division=division,
                executor=executor,
            )
            for number, seed in enumerate(repeat_seeds(loaded.seed, loaded.repeats), 1)
        ]
        return carry_out(repeats, executor, trust)


@dataclass
class _RecordedRepeat(Repeat):
    """All repeats have the same folds."""

    recipe: CrossvalRecipe  # pyright: ignore[reportIncompatibleVariableOverride]
    division: Division
    executor: Executor

    @property
    def test_sources(self) -> list[Item]:
        return [each.item() for fold in self.division.folds for each in fold.test]

    def prepare(self) -> list[Trial]:
        division = self.division
        division.table.write(self.output.file(SPLIT_FILE))
        write_folds(self.output, division.folds)
        rates = [each.clip.sample_rate for fold in division.folds for each in fold.train]
        rate = self.recipe.sample_rate or int(median(rates))
        return [
            Trial(
                material=material_of(fold.train, rate, self.seed, division.is_classification),
                clips=[recording.clip for recording in fold.test],
                seed=self.seed,
                name=fold.long_name,
                classes=division.labels,
            )
            for fold in division.folds
        ]

    def score(self, results: Results) -> Summary:
        scored = self.recipe.scored_classes
        outputs = partial(results.outputs, labels=self.division.labels, scored=scored)
        return write_fold_scores(
            self.output,
            self.division,
            outputs,
            self.recipe.aim,
            scored,
            self.executor.map,
            self.columns,
        )

    def manifest(self) -> dict[str, Any]:
        clips = (each.clip for fold in self.division.folds for each in fold.train + fold.test)
        return manifest_of(self.recipe, self.division.labels, {c.path: c.sha256 for c in clips})
