"""Each class's tradeoff, from the same pass over the scores as PSDS takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...common.events import EventTable, Indices
from ...common.units import Seconds
from .frames import frames_in_order
from .inputs import Events, as_table
from .polyphonic import Sweep
from .psd_roc import Scenario, Truth, Values
from .psds_resampling import BlockSteps
from .thresholds import Detections
from .tolerances import Tolerances
from .tradeoff import Tradeoff


def tradeoffs(
    reference: Events,
    scores: Mapping[str, Any],
    durations: Mapping[str, Seconds] | None = None,
    *,
    dtc: float = Tolerances.dtc,
    gtc: float = Tolerances.gtc,
) -> dict[str, Tradeoff]:
    """Hits and false alarms at every distinct threshold, for each class of the reference.

    Args:
        reference: Each clip's events.
        scores: Each clip's FrameScores, or its DataFrame in sed_scores_eval's format.
        durations: In seconds. By default a clip lasts until the end of its last frame.
        dtc: The share of a detection that events must cover.
        gtc: The share of an event that detections must cover.

    Example:
        tradeoffs(reference, scores)["cough"].recall_at(false_alarms_per_hour=10)
    """
    events = as_table(reference, is_reference=True)
    sweep = TradeoffSweep(events, durations, {}, Tolerances(dtc=dtc, gtc=gtc))
    for frames in frames_in_order(events.files, scores):
        sweep.add_clip(frames)
    return sweep.tradeoffs()


class TradeoffSweep(Sweep):
    def __init__(
        self,
        reference: EventTable,
        durations: Mapping[str, Seconds] | None,
        scenarios: Mapping[str, Scenario],
        rules: Tolerances,
        block: Indices | None = None,
    ) -> None:
        super().__init__(reference, durations, scenarios, block)
        self._may_skip_thresholds = False
        self._criteria = Scenario(rules.dtc, rules.gtc)
        self._block_of = np.zeros(len(reference.files), np.intp) if block is None else block
        self._gains = [BlockSteps(self._block_of.max(initial=0) + 1) for _ in self.labels]

    def tradeoffs(self) -> dict[str, Tradeoff]:
        self._add_batch()
        hours = sum(self._durations or self._ends) / 3600
        return {
            label: Tradeoff(*gains.pooled(), len(events.start), hours)
            for label, gains, events in zip(self.labels, self._gains, self._events)
        }

    def resampled_tradeoffs(self, weights: Values) -> dict[str, Tradeoff]:
        """Each class's tradeoff for each row of weights [resample, block]."""
        events, hours = self._by_block(weights.shape[1])
        classes = {}
        for label, gains, own in zip(self.labels, self._gains, events @ weights.T):
            hits, false_alarms = weights @ gains.totals()[:2]
            classes[label] = Tradeoff(np.empty(0), hits, false_alarms, own, weights @ hours)
        return classes

    def _add(self, truth: Truth, label: int, detections: Detections) -> None:
        super()._add(truth, label, detections)
        steps, times = truth.steps(label, detections, self._criteria)
        self._gains[label].add(steps, self._block_of[times // self._width])
