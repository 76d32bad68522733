"""What is to be analysed: a table, a data frame or a run, or several of them together."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ...common.errors import SedbenchError, listing
from ...common.files import REAL_TEST, PathLike, distinct_names
from .columns import Columns
from .run_folder import RunFolder
from .run_info import RunInfo
from .score_tables import read_data_frame, read_score_table

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "PathLike | DataFrame | Sequence[PathLike]"

_MAY_DIFFER_BETWEEN_REPEATS = {"seed", "repeats", "description", "baseline", "exclude", "metric"}


class Opened(NamedTuple):
    columns: Columns
    run: RunFolder


def open_source(
    source: Source, chosen: Mapping[str, str] | None = None, metric: str | None = None
) -> Opened:
    """`chosen` and `metric` are those of `read_score_table`."""
    open_path = partial(_open_path, chosen=chosen or {}, metric=metric)
    if isinstance(source, str | os.PathLike):
        return open_path(Path(source).expanduser())
    if isinstance(source, list | tuple) and source:
        paths = [Path(each).expanduser() for each in source]
        parts = list(map(open_path, paths))
        return _combined(parts, paths) if len(paths) > 1 else parts[0]
    if not hasattr(source, "to_csv"):
        raise SedbenchError(
            f"Expected a score table's path or a DataFrame, and got a {type(source).__name__}. "
            "Give score an output folder, and analyze that folder."
        )
    return Opened(read_data_frame(source, chosen or {}, metric), RunFolder())


def _open_path(path: Path, chosen: Mapping[str, str], metric: str | None) -> Opened:
    path = path / "scores.csv" if path.is_dir() else path
    is_of_a_run = (
        path.match(f"{REAL_TEST}/scores.csv") and (path.parent.parent / "run.json").exists()
    )
    if is_of_a_run and (real := RunFolder.open(path.parent.parent).real_test()):
        return Opened(*real)
    run = RunFolder.open(path.parent) if path.name == "scores.csv" else RunFolder()
    return Opened(read_score_table(path, chosen, metric), run)


def _combined(opened: list[Opened], paths: list[Path]) -> Opened:
    """Runs of one seed had the same scenes, and stand side by side. Others are further repeats."""
    parts = [
        Opened(columns.with_column("repeat", "1", unless_present=True), run)
        for columns, run in opened
    ]
    seeds = {repr(run.info.recipe.seed) for _, run in parts if run.info.recipe.seed is not None}
    if len(seeds) < 2:
        folders = [path.parent if path.name == "scores.csv" else path for path in paths]
        return _side_by_side(parts, distinct_names(folders))
    if len(seeds) < len(parts):
        raise SedbenchError(
            "Give either runs of one seed, to compare their systems, or runs that all differ in "
            "their seed, to count them as repeats."
        )
    return _as_repeats(parts, paths)


def _side_by_side(parts: list[Opened], labels: list[str] | None) -> Opened:
    if labels is None:
        raise SedbenchError("The same run is given twice.")
    repeats = set.intersection(*(columns.distinct("repeat") or {"1"} for columns, _ in parts))
    tests = {tuple(r.test for r in run.info.repeats[: len(repeats)]) for _, run in parts}
    if len(tests - {()}) > 1:
        raise SedbenchError(
            f"{listing(labels)} were tested on different audio, so their systems cannot be "
            "compared. Run them with the same recipe and files."
        )
    systems = [columns.distinct("system") | set(run.summaries) for columns, run in parts]
    uses = Counter(name for own in systems for name in own)
    tables, folders, infos = [], [], []
    for (columns, run), label, own in zip(parts, labels, systems):
        names = {name: f"{label}/{name}" for name in own if uses[name] > 1}
        tables.append(columns.renamed("system", names).where("repeat", list(repeats)))
        folders += [replace(f, new_names=names) for f in run.folders if f.repeat in repeats]
        infos.append(run.info.renamed(names))
    return Opened(Columns.joined(tables), RunFolder(folders, _merged(infos, len(repeats))))


def _merged(infos: list[RunInfo], repeats: int) -> RunInfo:
    """The first run's description, with the systems of all."""
    merged = {
        key: {name: value for info in infos for name, value in getattr(info, key).items()}
        for key in ("decoders", "failures", "sweeps")
    }
    lists = {
        key: [name for info in infos for name in getattr(info, key)]
        for key in ("given_thresholds", "unknown_material")
    }
    shared = {"repeats": infos[0].repeats[:repeats], "planned_repeats": repeats}
    return infos[0].model_copy(update=merged | lists | shared)


def _as_repeats(parts: list[Opened], paths: list[Path]) -> Opened:
    recipes = [run.info.recipe.model_dump(exclude=_MAY_DIFFER_BETWEEN_REPEATS) for _, run in parts]
    for path, recipe, (columns, _) in zip(paths, recipes, parts):
        keys = [key for key in recipe | recipes[0] if recipe.get(key) != recipes[0].get(key)]
        if keys or "seed" in columns or not parts[0].run.info.test:
            cause = f"its recipe differs in {listing(keys)}" if keys else "its test is a fixed one"
            raise SedbenchError(f"{path} cannot count as repeats of {paths[0]}: {cause}.")
    tables, folders, done = [], [], 0
    for columns, run in parts:
        numbers = {folder.repeat: str(done + n) for n, folder in enumerate(run.folders, 1)}
        tables.append(columns.renamed("repeat", numbers))
        folders += [replace(folder, repeat=numbers[folder.repeat]) for folder in run.folders]
        done += len(numbers)
    first = parts[0].run.info
    sweeps = {
        name: sweep.model_copy(
            update={"chosen": [c for _, run in parts for c in run.info.sweeps[name].chosen]}
        )
        for name, sweep in first.sweeps.items()
    }
    repeats = [repeat for _, run in parts for repeat in run.info.repeats]
    info = first.model_copy(update={"repeats": repeats, "sweeps": sweeps})
    return Opened(Columns.joined(tables), RunFolder(folders, info))
