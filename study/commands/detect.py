"""`detect`: detectors over any folder of audio."""

from pathlib import Path
from typing import Any

from ...benchmark.harness import Harness, System, Trial, read_clips
from ...benchmark.harness.exports import FRAME_SCORES, RAVEN, Export
from ...benchmark.material import SimulatedMaterial
from ...common.audio import audio_files
from ...common.errors import SedbenchError
from ...common.files import FORMAT_VERSION, PathLike, clip_name, write_json
from ...common.runtime.executor import Executor, open_executor
from ...common.runtime.output import OutputFolder
from ...common.runtime.progress import log
from ...common.runtime.trust import Trust
from ...simulator.recipe.settings import as_list
from ...simulator.recipe.tables import Recordings
from ...simulator.split.items import Item
from ...simulator.split.leaks import refuse_leaks
from ...simulator.split.scene_sources import sources_of_scenes
from ..few_shot import FewShot
from ..fitting_recipe import fitting_recipe
from ..fitting_recordings import fitting_recordings, recordings_in
from ..foreign_runs import require_trust, require_trusted_channels
from ..manifest import read_manifest
from ..recipes import Detectors, Recipe, RecipeLike, comparison_in, listed, load_recipe
from ..simulated_study import Study


def detect(
    scenes: PathLike,
    output: PathLike,
    *,
    detectors: Detectors | None = None,
    add_detectors: Detectors = (),
    recipe: RecipeLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    trust: bool = False,
    raven: bool = False,
    frame_scores: bool = False,
    **settings: Any,
) -> dict[str, Path]:
    """Run detectors over audio files, and write `output/<system>/<file>.txt` for each.

    A detector that must learn gets the training side of `recipe`. Without one, it gets that of the
    recipe that made the scenes, or else all of `sounds`.

    Args:
        scenes: An audio file, a folder of them, or a set of simulated scenes.
        output: The folder to write to.
        detectors: The systems to run in place of the recipe's. Each is a spec, a dict, a class or
            an object. Give a list, or a dict by name.
        add_detectors: Systems to run as well as the recipe's.
        recipe: A TOML file, the name of a bundled recipe, or a dict of the same keys.
        jobs: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask scheduler to run on.
        trust: Whether to run code that someone else left in a folder.
        raven: Whether to write a Raven selection table for each file as well.
        frame_scores: Whether to write each file's frame scores as well.
        settings: Keys that replace those of the recipe. A dot in a key leads into a table.

    Returns:
        The folder of each system, by its name.

    Raises:
        DetectorError: A system failed, or a recording is broken. The rest is written, and the
        folders are its `result`.

    Example:
        detect("recordings", "found", detectors=["model:runs/demo/models/gmm"])
    """
    audio = _audio_folder(Path(scenes).expanduser().absolute())
    run = next((folder.parent for folder in audio.parents[:3] if folder.name == "scenes"), None)
    exports = [each for each, wanted in ((RAVEN, raven), (FRAME_SCORES, frame_scores)) if wanted]
    with open_executor(jobs, scheduler) as executor:
        of_the_run = _recipe_of(run, settings) if run and not recipe else {}
        table, has_scenes = _recipe_for(recipe or of_the_run, settings, executor)
        loaded = load_recipe(table, detectors=detectors, add_detectors=add_detectors, **settings)
        if run and of_the_run:
            require_trust(of_the_run, _chosen_specs(detectors, add_detectors), run, trust)
        System.check_all(loaded.detectors)
        has_sounds = bool(of_the_run or loaded.sounds or loaded.challenge != "none")
        learns = has_scenes and any(_may_learn(each, has_sounds) for each in loaded.detectors)
        if run and of_the_run and learns:
            require_trusted_channels(loaded, run, trust)
        study = Study.load(loaded, executor, run) if learns else None
        folder = OutputFolder(output, "detect")
        return _detect_in(audio, loaded, study, folder, executor, trust, exports)


def _chosen_specs(detectors: Detectors | None, add_detectors: Detectors) -> set[str] | None:
    """The specs that the options name. None if the recipe's own systems run as well."""
    if not detectors:
        return None
    return {System.table_of(each)["spec"] for each in listed(detectors) + listed(add_detectors)}


def _recipe_for(
    given: RecipeLike, settings: dict[str, Any], executor: Executor
) -> tuple[RecipeLike, bool]:
    """The recipe, and whether it describes scenes to learn from. It may name only systems."""
    comparison = comparison_in(given) if given else {}
    if comparison is None:
        return given, True
    if not (sounds := settings.get("sounds")):
        return {"nec": 1} | comparison, False
    if isinstance(sounds, str | Path):
        sounds = recordings_in(Path(sounds).expanduser().absolute(), None) or sounds
    if isinstance(sounds, dict | Recordings):
        settings["sounds"] = recordings = Recordings.model_validate(sounds)
        design = fitting_recordings(recordings, executor)
    else:
        design = fitting_recipe(sounds, 0, executor)
    return design | {"test_share": 0} | comparison, True


def _may_learn(system: System, has_sounds: bool) -> bool:
    return not system.spec.startswith("model:") and (system.threshold is None or has_sounds)


def _detect_in(
    audio: Path,
    recipe: Recipe,
    study: Study | None,
    output: OutputFolder,
    executor: Executor,
    trust: bool,
    exports: list[Export],
) -> dict[str, Path]:
    broken: list[str] = []
    clips = read_clips(_named_files(audio), executor, broken)
    if not clips:
        raise SedbenchError("\n".join(broken))
    # Test scenes that were moved, or made with another seed, may hold the sounds to train on.
    jams = sorted(audio.parent.glob("jams/test_*.jams"))
    test_sources = sources_of_scenes(jams, study.materials.items if study else ())
    trial = Trial(material=study and _material(study, test_sources), clips=clips, seed=recipe.seed)
    harness = Harness(
        recipe.systems(),
        output,
        executor,
        aim=recipe.aim,
        trust=Trust.of_user(accepts_all=trust),
        accumulates=True,
        exports=exports,
    )
    with output:
        harness.check(test_sources, recipe.seed)
        [results] = Harness.run_together([(harness, [trial])])
        if not results.finished:
            results.raise_failures(None)
        results.unreadable += broken
        results.write_costs()
        description = {"format_version": FORMAT_VERSION} | results.describe()
        write_json(output.file("detect.json"), description)
        output.publish()
        harness.tidy()
    done = filter(results.has_detections, results.finished)
    folders = {system.name: output.path / system.file_name for system in done}
    results.raise_failures(folders)
    return folders


def _material(study: Study, test_sources: list[Item]) -> SimulatedMaterial:
    if synthetic := study.recipe.synthetic_parts:
        log.warning("Detectors learn from synthetic %s.", " and ".join(synthetic))
    least = study.recipe.aim.least_tuning_seconds
    few_shot = FewShot(study.recipe.sounds_per_class)
    few_shot.check(study.materials.training)
    *_, side = few_shot.sides(study.materials.training).values()
    material = SimulatedMaterial(side, least_tuning_seconds=least)
    advice = "Train with the recipe and seed that made these scenes, or on other sounds."
    refuse_leaks(material.sources, test_sources, advice)
    return material


def _audio_folder(path: Path) -> Path:
    """The folder to search for audio. In a run or a scene set, that is the folder of mixes."""
    inner = (path / part for part in ("scenes/test/sound", "test/sound", "sound"))
    return next((folder for folder in inner if folder.is_dir()), path)


def _named_files(audio: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, path in audio_files(audio).items():
        if files.setdefault(clip := clip_name(name.replace("\\", "%5C")), path) != path:
            raise SedbenchError(f"{files[clip]} and {path} would share one output. Rename one.")
    return files


def _recipe_of(run: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The recipe of the run that the scenes belong to, unless it has left its sounds behind."""
    recipe = read_manifest(run).get("recipe", {})
    sounds = settings.get("sounds") or recipe.get("sounds")
    folders = as_list(sounds.get("audio") if isinstance(sounds, dict) else sounds)
    return recipe if all(Path(folder).expanduser().exists() for folder in folders) else {}
