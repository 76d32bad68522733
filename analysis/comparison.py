"""From files to a ranking: which kind of study a table is, and what its statistics say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..common.errors import SedbenchError, suggestion
from ..common.measures import SWEPT_METRICS
from ..common.runtime.progress import log
from ..common.scene_settings import CLEAN, CONDITION
from .arrays import Floats
from .frame_metrics import FrameMetric, scenes_of_scored_systems, why_it_lacks
from .inputs.class_counts import ClassCounts, read_class_counts
from .inputs.columns import Columns
from .inputs.run_folder import RunFolder
from .inputs.scores import Scores, read_scores, without_systems
from .inputs.sources import Opened, Source, open_source
from .inputs.study_factors import with_factors
from .metric import Metric
from .statistics.bootstrap import Pooling, plain_mean, pooled_counts, pooled_estimates
from .statistics.designs import Designs, find_designs
from .statistics.estimates import Estimates
from .statistics.losses import Loss, losses
from .statistics.psychometric import Curve, class_curves, is_sweep, psychometric_curves
from .statistics.ranking import Standing, rank


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A designed study has `designs`. In any other, the metric is pooled over the scenes."""

    scores: Scores
    run: RunFolder
    overall: Estimates
    observed: Floats
    """The score of each trained model: [repeat, model]."""
    counts: ClassCounts | None = None
    baseline: str | None = None
    criterion: float | None = None
    """The score at which a psychometric curve has its threshold."""
    designs: Designs | None = None
    pooling: Pooling | None = None
    per_level: dict[tuple[str, str], Estimates] = field(default_factory=dict)
    """The systems at each level of each factor, where there are no designs to give that."""
    sweeps: dict[str, Estimates] = field(default_factory=dict)
    """For each system with a swept setting, the scores at all its values."""

    @property
    def metric(self) -> Metric:
        return self.scores.metric

    @property
    def is_repeated(self) -> bool:
        """Whether the claims allow for training again."""
        return self.scores.repeat is not None or self.scores.has_seeds

    @property
    def repeat_word(self) -> str:
        return "seed" if self.scores.repetition.seeds == "seed" else "repeat"

    @property
    def repeat_count(self) -> int:
        """The most that any system has."""
        return max(len(self.repeats_of(system)) for system in self.scores.systems)

    @property
    def is_pooled(self) -> bool:
        return self.designs is None

    def repeats_of(self, system: str) -> Floats:
        """A system's score in each repeat, or with each of its seeds."""
        own = self.scores.models.system == self.scores.systems.index(system)
        return self.observed[:, own].ravel()

    def wins(self, a: str, b: str) -> tuple[int, int]:
        """How often `a` did better than `b`, and out of how many repeats or pairs of seeds."""
        first, second = self.repeats_of(a), self.repeats_of(b)
        leads = np.subtract.outer(first, second) if self.scores.has_seeds else first - second
        return int(np.sum(leads.round(12) * self.metric.sign > 0)), leads.size

    @cached_property
    def ranking(self) -> list[Standing]:
        return rank(self.overall, self.metric)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """Each system's psychometric curve, if the study is a sweep of EBR."""
        return self._curves("ebr")

    @cached_property
    def ranges(self) -> dict[str, Curve]:
        """Each system's curve over distance, whose threshold is its detection range in metres."""
        return self._curves("distance")

    @cached_property
    def class_ranges(self) -> dict[str, list[Curve]]:
        """The same for each class's F, with a curve for each system."""
        if not (self.ranges and self.designs and self.counts and self.criterion is not None):
            return {}
        criterion = self.criterion if self.metric.kind and self.metric.is_percentage else 0.5
        return class_curves(self.designs.layout, self.counts, criterion, "distance")

    def _curves(self, factor: str) -> dict[str, Curve]:
        design = self.designs and self.designs.layout
        if not design or self.criterion is None or not is_sweep(design, factor):
            return {}
        return {c.system: c for c in psychometric_curves(design, self.criterion, factor)}

    @cached_property
    def degradation(self) -> str | None:
        """The paired factor, if any, whose other levels are set against its level `clean`."""
        factors = (self.scores.factors.get(name) for name in (CONDITION, "channel"))
        paired = (factor for factor in factors if factor and self.scores.is_paired(factor))
        return next((factor.name for factor in paired if CLEAN in factor.levels), None)

    @cached_property
    def losses(self) -> list[Loss]:
        """What each system loses under each condition, in the recipe's order."""
        per_level = self.designs.layout.per_level if self.designs else self.per_level
        own = {level: each for (name, level), each in per_level.items() if name == self.degradation}
        if CLEAN not in own or len(own) < 2:
            return []
        info = self.run.info
        order = info.conditions or (info.levels["channel"].test if "channel" in info.levels else [])
        conditions = {name: own[name] for name in [*order, *own] if name in own and name != CLEAN}
        return losses(own[CLEAN], conditions, self.metric.sign)

    @cached_property
    def real(self) -> "Comparison | None":
        """The same systems by the same metric, on the real recordings of the run."""
        if not (found := self.run.real_test()):
            return None
        table, run = found
        others = sorted(table.distinct("system") - set(self.scores.systems))
        try:
            return compare(Opened(table, run), metric=self.metric.name, exclude=others)
        except SedbenchError as error:
            log.warning("The systems cannot be compared on the real recordings: %s", error)
            return None

    @property
    def ranked(self) -> list[str]:
        """The systems' names, best first."""
        return [standing.system for standing in self.ranking]

    @property
    def order(self) -> list[int]:
        """Their positions in the arrays of `scores`."""
        return [self.scores.systems.index(name) for name in self.ranked]


def compare(
    scores: "Source | Opened",
    *,
    metric: str | None = None,
    better: str | None = None,
    baseline: str | None = None,
    exclude: Sequence[str] = (),
    factors: Sequence[str] | None = None,
    criterion: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> Comparison:
    """The statistics of `analyze`, with nothing drawn or written.

    Args:
        scores: A score table, a data frame, the folder of a run, or a list of such folders.
        metric: The column to compare. By default it is the recipe's metric.
        better: "higher" or "lower", for a metric whose name does not tell.
        baseline: The system to set the others against.
        exclude: Systems to leave out.
        factors: The columns that are factors. By default they are found in the table.
        criterion: The score at which an EBR threshold or a detection range lies.
        columns: The name of the column for `system` or `scene`, if it is an unusual one.

    Returns:
        The ranking, the pairs of systems and the tests of the factors.

    Example:
        compare("runs/demo").overall.pair("gmm", "mfcc-knn")
    """
    table, run = scores if isinstance(scores, Opened) else open_source(scores, columns, metric)
    info, notes, lacking = run.info, [], []
    metric = metric or info.recipe.metric or ("psds1" if run.summaries and not len(table) else None)
    if metric and metric.lower() in SWEPT_METRICS and metric not in table:
        metric, everyone = metric.lower(), table.distinct("system")
        table = scenes_of_scored_systems(table, run, metric)
        lacking = sorted(everyone - table.distinct("system"))
        notes += [why_it_lacks(name, metric) for name in lacking if name not in info.failures]
    present = table.distinct("system")
    # A recipe may name systems that failed, or that the command line replaced.
    left_out = [name for name in _names(exclude) if name not in (*info.failures, *lacking)]
    left_out = left_out or [name for name in info.recipe.exclude or () if name in present]
    if left_out:
        notes.append(f"Left out on request: {', '.join(left_out)}.")
    named_factors = info.factors if factors is None else _names(factors)

    def compared(rows: Columns) -> Comparison:
        return _statistics(with_factors(read_scores(rows, metric, better), named_factors), run)

    # The values of a swept setting are not ranked, or the best would be picked on the test.
    variants = [name for sweep in info.sweeps.values() for name in sweep.values if name in present]
    comparison = compared(without_systems(table, left_out + variants))
    comparison.scores.notes[:0] = notes
    return replace(
        comparison,
        baseline=_baseline(comparison.scores, run, baseline),
        criterion=comparison.metric.halfway if criterion is None else criterion,
        sweeps={
            name: compared(table.where("system", list(sweep.values))).overall
            for name, sweep in info.sweeps.items()
            if name in comparison.scores.systems and present >= set(sweep.values)
        },
    )


def _statistics(scores: Scores, run: RunFolder) -> Comparison:
    class_scores = run.table("class_scores.csv", scores.systems)
    is_whole = run.is_in_every_repeat("class_scores.csv")
    counts = read_class_counts(class_scores, scores) if class_scores and is_whole else None
    known: dict[str, Any] = {"scores": scores, "run": run, "counts": counts}
    if scores.metric.name in SWEPT_METRICS and run.summaries:
        return _by_frame_metric(known, FrameMetric(run, scores))
    if pooling := _pooling(scores, counts):
        overall, observed = pooled_estimates(scores, pooling)
        return Comparison(**known, overall=overall, observed=observed, pooling=pooling)
    if scores.metric.kind and not (scores.is_designed or counts) and len(scores.scene) > 1:
        scores.notes.append(
            "This compares the mean of each file's score. For the pooled metric, analyse the "
            "folder that holds scores.csv and class_scores.csv."
        )
    designs = find_designs(scores)
    overall, observed = designs.layout.overall, designs.layout.observed
    return Comparison(**known, overall=overall, observed=observed, designs=designs)


def _by_frame_metric(known: dict[str, Any], metric: FrameMetric) -> Comparison:
    per_level = {
        (factor.name, level): metric.estimates(factor.name, level)
        for factor in known["scores"].factors.values()
        for level in factor.levels
        if not np.isnan(metric.observed(factor.name, level)).any()
    }
    overall, observed = metric.estimates(), metric.observed()
    return Comparison(**known, overall=overall, observed=observed, per_level=per_level)


def _pooling(scores: Scores, counts: ClassCounts | None) -> Pooling | None:
    """How to pool the metric over scenes. None if each scene's own score is to be analysed."""
    pooling = pooled_counts(scores, counts)
    if not scores.is_designed:
        return pooling or (plain_mean(scores) if scores.is_of_recordings else None)
    if not (pooling and scores.empty_cells()):
        return None
    scores.notes.append(
        f"{scores.empty_cells()} No ANOVA can be fitted, so this report compares the pooled "
        "metric, and tests no factor."
    )
    return pooling


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _baseline(scores: Scores, run: RunFolder, asked: str | None) -> str | None:
    if asked is not None and asked not in (*scores.systems, *run.info.failures):
        raise SedbenchError(
            f"The baseline '{asked}' is not among the systems compared."
            + suggestion(asked, scores.systems)
        )
    if named := asked or run.info.recipe.baseline:
        return named if named in scores.systems else None
    so_called = [name for name in scores.systems if "baseline" in name.casefold()]
    return so_called[0] if len(so_called) == 1 else None
