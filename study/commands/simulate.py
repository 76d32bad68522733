"""`simulate`: scenes alone."""

from pathlib import Path
from typing import Any

from ...common.errors import SedbenchError
from ...common.files import PathLike, write_json
from ...common.runtime.executor import open_executor
from ...common.runtime.output import OutputFolder
from ..foreign_runs import vouch_for_detectors
from ..recipes import RecipeLike, load_recipe
from ..scenes import Scenes


def simulate(
    recipe: RecipeLike,
    output: PathLike,
    *,
    split: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> dict[str, Path]:
    """Write a recipe's scenes.

    Args:
        recipe: A TOML file, the name of a bundled recipe, or a dict of the same keys.
        output: The folder to write to.
        split: The only split to write. By default all are written.
        jobs: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask scheduler to run on.
        settings: Keys that replace those of the recipe. A dot in a key leads into a table.

    Returns:
        The folder of each split, by its name.

    Example:
        simulate("clips", "sets/clips", sounds="my_sounds", replications=200)["train"]
    """
    loaded = load_recipe(recipe, **settings)
    folder = OutputFolder(output, "simulate")
    with open_executor(jobs, scheduler) as executor:
        scenes = Scenes.load(loaded, folder.path, executor, only=split)
        with folder:
            if "run" not in folder.commands:
                scenes.write(folder)
                write_json(folder.file("run.json"), manifest := scenes.manifest())
                vouch_for_detectors(manifest)
            elif not scenes.are_written(folder):
                raise SedbenchError(
                    f"{folder.path} holds a run, whose scores belong to other scenes than these. "
                    "Use `run` there, or choose another output folder."
                )
    return {name: each.folder for name, each in scenes.sets.items()}
