"""`init`: something to start from."""

import json
import os
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from ...common.errors import SedbenchError
from ...common.files import PathLike, write_text
from ...common.runtime.executor import Executor, open_executor
from ...common.runtime.progress import log
from ...simulator.recipe.tables import Recordings
from ..cost import cost_of
from ..fitting_recipe import fitting_recipe
from ..fitting_recordings import fitting_recordings, recordings_in
from ..recipes import bundled_recipes, recipe_from_text
from ..simulated_study import Study


def init(
    output: PathLike = ".",
    *,
    sounds: PathLike | None = None,
    annotations: PathLike | None = None,
    backgrounds: PathLike | None = None,
) -> list[Path]:
    """Write a commented recipe that fits the user's audio, and a small detector. Returns both.

    Args:
        output: The folder to write to.
        sounds: A folder of isolated sounds, or one of annotated recordings.
        annotations: The events of those recordings, if they are not found beside them.
        backgrounds: A file or a folder. Recordings need none, as their pauses serve.
    """
    folder = Path(output).expanduser().absolute()
    paths = [folder / "recipe.toml", folder / "my_detector.py"]
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise SedbenchError(f"{taken[0]} exists already. Choose another folder with -o.")
    if annotations and not sounds:
        raise SedbenchError("--annotations needs the recordings that they are of. Give --sounds.")
    own, tables, beds = (_absolute(p) if p else None for p in (sounds, annotations, backgrounds))
    with open_executor() as executor:
        if recordings := own and recordings_in(own, tables):
            name, values = "recordings", _for_recordings(recordings, folder, executor)
        else:
            name, values = "recipe", _for_sounds(own, folder, executor)
        values["backgrounds"] = _path_line("backgrounds", beds, folder)
        text = Template(_template(f"{name}.toml.in")).substitute(values)
        if own or beds:
            _try(text, folder, executor)
    folder.mkdir(parents=True, exist_ok=True)
    write_text(paths[0], text)
    write_text(paths[1], _template("my_detector.py.in"))
    return paths


def _for_sounds(sounds: Path | None, folder: Path, executor: Executor) -> dict[str, Any]:
    usual = {"duration": 60, "sample_rate": 44100, "nec": bundled_recipes()["dcase2016"]["nec"]}
    design = fitting_recipe(sounds, 0.5, executor) if sounds else usual
    return design | design["nec"] | {"sounds": _path_line("sounds", sounds, folder)}


def _for_recordings(recordings: Recordings, folder: Path, executor: Executor) -> dict[str, Any]:
    design = fitting_recordings(recordings, executor)
    paths = {"audio": recordings.audio, "annotations": recordings.annotations}
    table = ", ".join(_path_line(key, path, folder) for key, path in paths.items() if path)
    return {key: json.dumps(value) for key, value in design.items()} | {"sounds": f"{{ {table} }}"}


def _try(recipe: str, folder: Path, executor: Executor) -> None:
    """Refuse now what the run would refuse, and say what it will cost."""
    study = Study.load(recipe_from_text(recipe, folder), executor)
    for sentence in cost_of(study, study.scene_sets(["dev", "test"], folder)):
        log.info("%s", sentence)


def _template(name: str) -> str:
    package = resources.files(f"{__name__.partition('.')[0]}.recipes")
    return package.joinpath(name).read_text("utf-8")


def _absolute(path: PathLike) -> Path:
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def _path_line(key: str, path: Path | None, folder: Path) -> str:
    if not path:
        return f'# {key} = "path/to/{key}"'
    shown = path.relative_to(folder) if path.is_relative_to(folder) else path
    return f"{key} = {json.dumps(shown.as_posix(), ensure_ascii=False)}"
