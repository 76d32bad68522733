"""The optional files that stand beside a run's scores.csv, and beside those of its repeats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from ...common.errors import SedbenchError
from ...common.files import REAL_TEST, read_pieces, repeat_folder
from ...common.runtime.output import OutputFolder
from ..arrays import Floats
from .columns import Columns
from .run_info import RunInfo, Summary, Tolerances, read_model
from .score_tables import read_our_table

Locate: TypeAlias = Callable[[str], str]


@dataclass
class RepeatFolder:
    """The files of one repeat."""

    path: Path
    repeat: str = "1"
    new_names: Mapping[str, str] = field(default_factory=dict)
    """Of systems whose names occur in another run that is analysed with this one."""
    locate: Locate | None = None
    """Finds each file's newest version, while a command is still writing to the folder."""

    def file(self, name: str) -> Path | None:
        path = Path(self.locate(name)) if self.locate else self.path / name
        return path if path.exists() else None

    def inner(self, name: str) -> "RepeatFolder":
        def locate(file: str) -> str:
            return self.locate(f"{name}/{file}") if self.locate else str(self.path / name / file)

        return replace(self, path=self.path / name, locate=locate)

    def info(self) -> RunInfo:
        return read_model(RunInfo, path) if (path := self.file("run.json")) else RunInfo()

    def table(self, name: str, as_written: bool = False) -> Columns | None:
        if not (path := self.file(name)):
            return None
        columns = read_our_table(self.path / name, read_pieces(path)).renamed(
            "system", self.new_names
        )
        return columns if as_written else columns.with_column("repeat", self.repeat)


class RunFolder:
    """With no folders, it has none of the files."""

    def __init__(self, folders: Sequence[RepeatFolder] = (), info: RunInfo | None = None) -> None:
        self.folders, self.info = list(folders), info or RunInfo()

    @classmethod
    def open(cls, path: Path, unpublished: Mapping[Path, Locate] | None = None) -> Self:
        unpublished = unpublished or {}
        folders = [RepeatFolder(path, locate=unpublished.get(path))]
        info = folders[0].info()
        for number, repeat in enumerate(info.repeats[1:], 2):
            own = repeat_folder(path, number)
            folders.append(folder := RepeatFolder(own, str(number), locate=unpublished.get(own)))
            if folder.info().id not in ("", repeat.id):
                raise _unfinished(path)
        if any(OutputFolder(folder.path, "analyze").is_half_published for folder in folders):
            raise _unfinished(path)
        return cls(folders, info)

    def real_test(self) -> "tuple[Columns, RunFolder] | None":
        """The scores on real recordings, and their files, if every repeat has some."""
        changes = {"factors": [], "training": None, "test": None, "levels": {}, "conditions": None}
        real = RunFolder(
            [f.inner(REAL_TEST) for f in self.folders], self.info.model_copy(update=changes)
        )
        tables = [table for f in real.folders if (table := f.table("scores.csv")) is not None]
        return (Columns.joined(tables), real) if len(tables) == len(real.folders) > 0 else None

    @cached_property
    def tolerances(self) -> Tolerances | None:
        path = self.folders[0].file("tolerances.json") if self.folders else None
        return read_model(Tolerances, path) if path else None

    @cached_property
    def summaries(self) -> dict[str, list[dict[str, float | None]]]:
        """Each system's pooled metrics in each repeat."""
        found: dict[str, list[dict[str, float | None]]] = {}
        for folder in self.folders:
            if path := folder.file("summary.json"):
                for name, metrics in read_model(Summary, path, is_versioned=False).root.items():
                    found.setdefault(folder.new_names.get(name, name), []).append(metrics)
        return found

    def mean_summary(self, system: str) -> dict[str, float]:
        """A system's pooled metrics, averaged over the repeats. NaN if a repeat has no value."""
        return {key: float(values.mean()) for key, values in self.pooled_metrics(system).items()}

    def pooled_metrics(self, system: str) -> dict[str, Floats]:
        """Each metric's value in each repeat."""
        own = self.summaries.get(system, [{}])
        return {key: np.array([each.get(key) for each in own], float) for key in own[0]}

    def is_in_every_repeat(self, name: str) -> bool:
        return {f.repeat for f in self.folders} == {f.repeat for f in self.folders if f.file(name)}

    def table(self, name: str, systems: Sequence[str], every_repeat: bool = True) -> Columns | None:
        """A file's rows for these systems, with a `repeat` column."""
        wanted = [f for f in self.folders if every_repeat or f.repeat == self.folders[0].repeat]
        tables = [table for folder in wanted if (table := folder.table(name)) is not None]
        if not tables:
            return None
        columns = Columns.joined(tables).where("system", systems)
        return columns if len(columns) else None


def _unfinished(path: Path) -> SedbenchError:
    return SedbenchError(
        f"The results in {path} are partly old and partly new, since a command was stopped while "
        "it replaced them. Give that command again, and it will finish."
    )
