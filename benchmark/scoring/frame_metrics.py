"""One system's swept metrics: over all clips, at each level of each factor, and on resamples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...common.coding import Column, factorise
from ...common.events import EventTable, Indices
from ...common.formats.cells import column_key
from ...common.measures import FRAME_METRICS, SWEPT_METRICS, TRADEOFF_METRICS
from ...common.resampling import FRAME_RESAMPLES, resampled_weights
from ...common.units import Seconds
from ..metrics import SCENARIOS, Metrics, Psds
from ..metrics.frames import Frames
from ..metrics.pairing import align
from ..metrics.partial_auc import Segments, SegmentScores
from ..metrics.tolerances import Tolerances
from ..metrics.tradeoff import Goals, mean_figures
from ..metrics.tradeoff_sweep import TradeoffSweep
from .tradeoff_tables import class_rows, curve_rows, plain

COLUMNS = ("by", "level", "resample", *SWEPT_METRICS)

_NOT_FACTORS = ("layout", "recording", "replication", "repeat", "seed")
_MOST_LEVELS = 40
_MOST_BLOCKS = 500
"""More subjects than this are resampled in blocks, which bounds the memory."""
_CURVE_POINTS = 501


class FrameResults(NamedTuple):
    """Plain values, so that they can be stored as JSON."""

    overall: Metrics
    classes: dict[str, Metrics]
    curves: list[list[Any]]
    """Rows of scenario, eFPR and eTPR."""
    rows: list[list[Any]]
    """With the `COLUMNS`. Resample 0 is the clips as they are."""
    tradeoffs: list[list[Any]]
    tradeoff_curves: list[list[Any]]

    def pooled(self) -> Metrics:
        return self.overall

    def per_class(self) -> dict[str, Metrics]:
        return self.classes


@dataclass(frozen=True)
class Scope:
    """Some clips on which the metrics are taken."""

    by: str
    level: str
    has_clip: NDArray[np.bool_]
    block: Indices | None
    """For each of its clips, the block that is resampled as a whole, if any is."""

    @classmethod
    def everything(cls, reference: EventTable) -> Self:
        return cls("", "", np.ones(len(reference.files), bool), None)

    @classmethod
    def all_of(
        cls, reference: EventTable, conditions: Mapping[str, Column], resamples: bool
    ) -> list[Self]:
        """All clips, and then those at each level of each factor."""
        keys = {column_key(name): column for name, column in conditions.items()}
        drawn = keys.get("layout") or keys.get("recording")
        subject = factorise(drawn.cells() if drawn else reference.files)[1]

        def scope(by: str, level: str, has_clip: NDArray[np.bool_]) -> Self:
            block = np.unique(subject[has_clip], return_inverse=True)[1] % _MOST_BLOCKS
            return cls(by, level, has_clip, block if resamples else None)

        scopes = [scope("", "", np.ones(len(subject), bool))]
        for name, column in conditions.items():
            levels, codes = factorise(column.cells())
            is_factor = not (column_key(name) in _NOT_FACTORS or name.startswith("measured_"))
            if is_factor and 1 < len(levels) <= _MOST_LEVELS:
                scopes += [scope(name, level, codes == code) for code, level in enumerate(levels)]
        return scopes

    def events(self, table: EventTable) -> EventTable:
        return replace(table.of_clips(self.has_clip), groupings={})


@dataclass(frozen=True)
class Sweeping:
    """Where and how the swept metrics are taken."""

    reference: EventTable
    scopes: Sequence[Scope]
    """The first is that of all clips."""
    rules: Tolerances
    goals: Goals
    takes_psds: bool = True
    """If not, there are only the tradeoffs."""

    def of_frame_scores(
        self, clips: Iterable[Frames], durations: Mapping[str, Seconds] | None
    ) -> FrameResults:
        """`clips` come in the reference's order, and are read once."""
        sweeps = self._sweeps(durations)
        segments = SegmentScores(self.reference, durations) if self.takes_psds else None
        for clip, frames in enumerate(clips):
            if segments:
                segments.add(frames)
            for scope, sweep in zip(self.scopes, sweeps):
                if scope.has_clip[clip]:
                    sweep.add_clip(frames)
        return self._results(sweeps, segments and segments.segments(), has_scores=True)

    def of_operating_points(
        self, estimates: Iterable[EventTable], durations: Mapping[str, Seconds]
    ) -> FrameResults:
        sweeps = self._sweeps(durations)
        for estimate in estimates:
            estimate = align(self.reference, estimate)[1]
            for scope, sweep in zip(self.scopes, sweeps):
                sweep.add_operating_point(scope.events(estimate))
        return self._results(sweeps, None, has_scores=False)

    def of_events(self, events: EventTable, durations: Mapping[str, Seconds]) -> FrameResults:
        """The tradeoffs of a system that gives events. One operating point is too few for PSDS."""
        return replace(self, takes_psds=False).of_operating_points([events], durations)

    def _sweeps(self, durations: Mapping[str, Seconds] | None) -> list[TradeoffSweep]:
        scenarios = SCENARIOS if self.takes_psds else {}
        return [
            TradeoffSweep(s.events(self.reference), durations, scenarios, self.rules, s.block)
            for s in self.scopes
        ]

    def _results(
        self, sweeps: Sequence[TradeoffSweep], segments: Segments | None, has_scores: bool
    ) -> FrameResults:
        results = [sweep.result() for sweep in sweeps]
        rows, pooled = [], []
        for scope, sweep, psds in zip(self.scopes, sweeps, results):
            own = segments and segments.of_clips(scope.has_clip)
            pooled.append(psds.pooled() | ({"mpauc": own.mean_area()} if own else {}))
            if sweep.labels:
                pooled[-1] |= _named(mean_figures(sweep.tradeoffs(), self.goals))
            observed = list(map(pooled[-1].get, SWEPT_METRICS))
            for number, values in enumerate([observed, *self._resampled(scope, sweep, own)]):
                rows.append([scope.by, scope.level, number, *values])
        tradeoffs, psds_by_class = sweeps[0].tradeoffs(), results[0].per_class()
        areas = segments.areas() if segments else None
        classes = {
            label: psds_by_class.get(label, {})
            | ({} if areas is None else {"mpauc": areas.get(label)})
            | _named(own.figures(self.goals))
            for label, own in tradeoffs.items()
        }
        weights, drawn = _weights(self.scopes[0]), {}
        if tradeoffs and weights is not None and weights.shape[1] > 1:
            drawn = sweeps[0].resampled_tradeoffs(weights)
        return FrameResults(
            pooled[0],
            classes,
            _curve_rows(results[0]),
            rows,
            class_rows(tradeoffs, drawn, self.goals),
            curve_rows(tradeoffs, has_scores),
        )

    def _resampled(
        self, scope: Scope, sweep: TradeoffSweep, segments: Segments | None
    ) -> list[list[float | None]]:
        if (weights := _weights(scope)) is None or not sweep.labels:
            return []
        values = np.full((len(SWEPT_METRICS), len(weights)), np.nan)
        if self.takes_psds:
            values[: len(SCENARIOS)] = list(sweep.resampled(weights))
        if segments and scope.block is not None:
            block = np.zeros(len(scope.has_clip), np.intp)
            block[scope.has_clip] = scope.block
            values[len(SCENARIOS)] = segments.resampled(block, weights)
        values[len(FRAME_METRICS) :] = mean_figures(sweep.resampled_tradeoffs(weights), self.goals)
        return np.where(np.isfinite(values), values.round(6), np.array(None)).T.tolist()


def _weights(scope: Scope) -> NDArray[np.float64] | None:
    return None if scope.block is None else _draws(int(scope.block.max()) + 1)


@lru_cache(maxsize=8)
def _draws(blocks: int) -> NDArray[np.float64]:
    return np.concatenate(list(resampled_weights(blocks, FRAME_RESAMPLES)))


def _named(figures: NDArray[np.float64]) -> Metrics:
    return dict(zip(TRADEOFF_METRICS, map(plain, figures.tolist())))


def _curve_rows(psds: Psds) -> list[list[Any]]:
    return [
        [scenario, *point]
        for scenario, curve in psds.curves.items()
        for point in np.column_stack(curve.thinned(_CURVE_POINTS)).tolist()
    ]
