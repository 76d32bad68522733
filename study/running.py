"""`run`: the whole study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import analysis
from ..benchmark.harness import Harness, Outcome, raise_failures, read_clips
from ..benchmark.metrics import evaluate
from ..benchmark.run_scores import score_outcomes, write_costs
from ..benchmark.score_files import Summary, write_scores
from ..benchmark.systems import check_systems
from ..benchmark.training import simulated_curriculum
from ..common.annotations import read_annotation_files
from ..common.errors import SedbenchError, suggestion
from ..common.executor import open_executor
from ..common.files import PathLike
from ..common.progress import log
from .manifest import clear_results, write_manifest
from .recipes import Detectors, Recipe, RecipeLike, load_recipe
from .simulating import simulated


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: Summary
    """Each system's metrics, pooled over the test scenes."""
    report: "analysis.Report"


def run(
    recipe: RecipeLike,
    output: PathLike,
    *,
    detectors: Detectors | None = None,
    add_detectors: Detectors = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Run:
    """Simulate, detect, score and analyse, doing only what the folder lacks.

    `settings` replace the recipe's keys. If a system fails, the others are still reported on, and
    then DetectorError is raised with the Run as its `result`.
    """
    loaded = load_recipe(recipe, detectors=detectors, add_detectors=add_detectors, **settings)
    systems = loaded.systems()
    _check(loaded, replaced=bool(detectors) and not {"baseline", "exclude"} & set(settings))
    with (
        open_executor(jobs, scheduler) as executor,
        simulated(loaded, output, executor) as (study, folder, scene_sets),
    ):
        clear_results(folder)
        test = scene_sets["test"]
        sounds, annotations = test.files()
        curriculum = simulated_curriculum(study.scenes, study.materials)
        kind = loaded.metric.partition("_")[0]
        harness = Harness(
            folder, executor, read_clips(sounds, executor), curriculum, loaded.seed, kind
        )
        outcomes = harness.run(systems)
        reference, labels = read_annotation_files(annotations), curriculum.full.training.labels
        results = score_outcomes(reference, labels, outcomes, folder, executor)
        write_manifest(study, folder, **describe_outcomes(outcomes))
        if not results:
            raise_failures(outcomes, folder.path)
        write_costs(folder, outcomes)
        summary = write_scores(folder, results, test.folder / "scenes.csv")
        log.info("Writing the report")
        result = Run(folder.path, summary, analysis.analyze(folder.path, folder.path / "report"))
    raise_failures(outcomes, folder.path, result)
    return result


def describe_outcomes(outcomes: list[Outcome]) -> dict[str, Any]:
    """What run.json says of the systems."""
    return {
        "decoders": {
            o.system.name: o.fitted.decoder for o in outcomes if o.fitted and o.fitted.decoder
        },
        "failures": {o.system.name: {"error": o.error, "log": o.log} for o in outcomes if o.error},
    }


def _check(recipe: Recipe, replaced: bool) -> None:
    """Refuse now what would fail only after the long steps."""
    check_systems(recipe.detectors)
    if not recipe.replications.get("test"):
        raise SedbenchError("replications: a run needs a split called test.")
    if recipe.metric not in (metrics := evaluate([], []).pooled()):
        raise SedbenchError(
            f"metric: there is no '{recipe.metric}'.{suggestion(recipe.metric, metrics)}"
        )
    names = [system.name for system in recipe.detectors]
    for name in [] if replaced else filter(None, [recipe.baseline, *recipe.exclude]):
        if name not in names:
            raise SedbenchError(
                f"baseline or exclude: no system is called '{name}'.{suggestion(name, names)}"
            )
