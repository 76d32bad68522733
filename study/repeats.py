"""One repeat of a study, and the files that sum up all the finished ones."""

import csv
import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from ..benchmark.harness import Failure, Results, Trial
from ..benchmark.scoring.score_files import Summary
from ..common.files import digest, write_json, writing_text
from ..common.formats.cells import cell_text
from ..common.runtime.output import OutputFolder
from ..simulator.split.items import Item
from .foreign_runs import vouch_for_detectors
from .recipes import Comparing


def repeat_seeds(seed: int, count: int) -> list[int]:
    """The first is the recipe's own. The others are not its neighbours, which users try next."""
    return [seed] + [int(digest(seed, "repeat", number)[:8], 16) for number in range(2, count + 1)]


@dataclass
class Repeat(ABC):
    """What `run` and `crossval` do in their own ways. Making one checks it and writes nothing."""

    output: OutputFolder
    recipe: Comparing
    number: int
    seed: int
    shares_test: bool
    """Whether all repeats have the same test audio, and differ only in the training seed."""

    @property
    def columns(self) -> dict[str, int]:
        """What its rows of scores.csv say of it."""
        return {"repeat": self.number} | ({"seed": self.seed} if self.shares_test else {})

    @property
    @abstractmethod
    def test_sources(self) -> list[Item]:
        """What the test audio is made of, as far as that is known."""

    @abstractmethod
    def prepare(self) -> list[Trial]:
        """Stage the scenes and the split, and say what the systems are to do."""

    @abstractmethod
    def score(self, results: Results) -> Summary:
        """Stage the score files."""

    @abstractmethod
    def manifest(self) -> dict[str, Any]:
        """What run.json says of the study, apart from its systems."""


class Finished:
    """A repeat whose files have been staged."""

    def __init__(
        self, repeat: Repeat, trials: Sequence[Trial], results: Results, summary: Summary
    ) -> None:
        self.output, self.summary = repeat.output, summary
        results.write_costs()
        self.scores = Path(self.output.locate("scores.csv")).read_bytes()
        """Kept here, because the first repeat's file is replaced by that of all repeats."""
        self.manifest = repeat.manifest() | results.describe()
        self.manifest |= {
            "training_seed": repeat.seed,
            "id": hashlib.sha256(self.scores).hexdigest()[:16],
        }
        self.test = digest(sorted((c.name, c.sha256) for trial in trials for c in trial.clips))[:16]
        write_json(self.output.file("run.json"), self.manifest)
        vouch_for_detectors(self.manifest)


def sum_up(repeats: Sequence[Finished], planned: int, failures: Mapping[str, Failure]) -> None:
    """Stage the run's own scores.csv and run.json, which cover all these repeats."""
    first = repeats[0]
    with writing_text(first.output.file("scores.csv")) as file:
        _write_all_scores(file, repeats, failures)
    sweeps = {
        name: sweep
        | {"chosen": [c for each in repeats for c in each.manifest["sweeps"][name]["chosen"]]}
        for name, sweep in first.manifest["sweeps"].items()
        if name not in failures
    }
    listed = [
        {
            "id": each.manifest["id"],
            "seed": each.manifest["training_seed"],
            "test": each.test,
            "test_backgrounds": (each.manifest.get("test") or {}).get("backgrounds", []),
        }
        for each in repeats
    ]
    failed = {name: failure._asdict() for name, failure in failures.items()}
    changes = {"failures": failed, "sweeps": sweeps, "planned_repeats": planned, "repeats": listed}
    write_json(first.output.file("run.json"), first.manifest | changes)


def _write_all_scores(file: TextIO, repeats: Sequence[Finished], failed: Collection[str]) -> None:
    """A system that failed in one repeat leaves them all, since the others would flatter it."""
    writer = csv.writer(file, lineterminator="\n")
    for each in repeats:
        rows = csv.reader(io.TextIOWrapper(io.BytesIO(each.scores), "utf-8", newline=""))
        header = next(rows)
        if each is repeats[0]:
            writer.writerow(header)
        writer.writerows(row for row in rows if cell_text(row[0]) not in failed)
