"""Comparing by a metric that sweeps the thresholds, and so has no value for a single scene.

Scoring leaves them in frame_metrics.csv: for all scenes, for each level of each factor, and for
each resample of the layouts, recordings or clips.
"""

import numpy as np

from ..common.errors import SedbenchError
from .arrays import Floats, Indices
from .factors import Factor, plain_levels
from .inputs.columns import Columns
from .inputs.run_folder import RunFolder
from .inputs.scores import Scores
from .statistics.bootstrap import of_resamples
from .statistics.estimates import Estimates

FILE = "frame_metrics.csv"
_RATE = "false_alarms_at_recall"


def scenes_of_scored_systems(columns: Columns, run: RunFolder, metric: str) -> Columns:
    """The rows of the systems that have the metric, with a stand-in for its column."""
    systems = [
        name
        for name, repeats in run.summaries.items()
        if all(each.get(metric) is not None for each in repeats)
    ]
    systems = [name for name in systems if name not in run.info.failures]
    if not systems and any(metric in own[0] for own in run.summaries.values()) and metric == _RATE:
        raise SedbenchError(
            f"No system of {columns.path} reaches the wanted recall in every class. Lower "
            "wanted_recall, or choose another metric."
        )
    if not systems:
        raise SedbenchError(
            f"No system of {columns.path} has a {metric}. It needs a folder that `run` or `score` "
            "wrote, with systems that give frame scores, or with the clips' durations."
        )
    tables = [columns.where("system", systems).with_column("repeat", "1", unless_present=True)]
    if (without_events := run.table("frame_scenes.csv", systems)) is not None:
        tables.append(without_events)
    return Columns.joined(tables).with_column(metric, "0")


def why_it_lacks(system: str, metric: str) -> str:
    if metric == _RATE:
        return (
            f"{system} is not ranked, because for some class it reaches the wanted recall at no "
            "threshold. It is worse than all that are."
        )
    return f"{system} gave no frame scores, so it has no {metric}."


class FrameMetric:
    def __init__(self, run: RunFolder, scores: Scores) -> None:
        table = run.table(FILE, scores.systems)
        if table is None:
            raise SedbenchError(
                f"{scores.metric.name} cannot be tested without {FILE}, which sedbench 0.1.0 did "
                "not write. Give the command that made this folder again."
            )
        self._scores = scores
        self._model = scores.repetition.locate_models(table, scores.models.names)
        self._repeat = table.codes("repeat", scores.repeat.levels) if scores.repeat else None
        self._resample = table.numbers("resample").astype(int)
        self._values = table.numbers(scores.metric.name)
        levels = {level: plain_levels([level])[0] for level in table.distinct("level")}
        scopes = zip(table.texts("by"), table.renamed("level", levels).texts("level"))
        self._scope = Factor.of("scope", [f"{by.casefold()}={level}" for by, level in scopes])

    def observed(self, factor: str = "", level: str = "") -> Floats:
        """[repeat, model]"""
        count = len(self._scores.repeat) if self._scores.repeat else 1
        first = np.zeros_like(self._model) if self._repeat is None else self._repeat
        return self._grid(np.where(self._resample == 0, first, -1), count, factor, level)

    def estimates(self, factor: str = "", level: str = "") -> Estimates:
        scores, observed = self._scores, self.observed(factor, level)
        if np.isnan(observed).any():
            raise SedbenchError(f"A repeat lacks {scores.metric.name}. Give its command again.")
        if scores.repeat:
            return Estimates.of_samples(scores.systems, observed)
        resampled = self._grid(self._resample - 1, self._resample.max(), factor, level)
        subjects = len(scores.where({factor: [level]} if factor else {}).subject)
        estimates = of_resamples(scores.models.names, observed[0], resampled, subjects)
        return estimates.over_seeds(scores.systems, scores.models.system)

    def _grid(self, row: Indices, count: int, factor: str, level: str) -> Floats:
        grid = np.full((count, len(self._scores.models.names)), np.nan)
        own = self._scope.among([f"{factor.casefold()}={level}"]) & (row >= 0) & (self._model >= 0)
        grid[row[own], self._model[own]] = self._values[own]
        return grid
