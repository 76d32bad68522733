"""How well smoothed scores do by a swept metric, and the thresholds that meet a goal."""

from collections.abc import Sequence

from ...common.events import Event
from ...common.labels import name_key
from ..frame_scores import FrameScores
from ..metrics import SCENARIOS, Tradeoff, mpauc, psds, tradeoffs
from .aim import Aim

_UNREACHED = 1e6
"""Each share of recall that a class falls short by counts as this many false alarms an hour."""


def swept_merit(
    aim: Aim, smoothed: Sequence[FrameScores], references: Sequence[Sequence[Event]]
) -> float:
    """Higher is better."""
    reference, scores = _by_number(references, smoothed)
    if aim.metric == "mpauc":
        return mpauc(reference, scores) or 0
    if (name := aim.metric) in SCENARIOS:
        return psds(reference, scores, scenarios={name: SCENARIOS[name]}).pooled()[name] or 0
    merits = [_merit(aim, each) for each in _tradeoffs(aim, smoothed, references).values()]
    return sum(merits) / max(1, len(merits))


def thresholds_for_goal(
    aim: Aim, smoothed: Sequence[FrameScores], references: Sequence[Sequence[Event]]
) -> dict[str, float]:
    """The threshold that meets the metric's goal, by class. A metric with no goal gives none."""
    if aim.metric not in ("recall_at_budget", "false_alarms_at_recall"):
        return {}
    classes = _tradeoffs(aim, smoothed, references).items()
    found = {name_key(label): own.threshold_for(aim.metric, aim.goals) for label, own in classes}
    return {key: threshold for key, threshold in found.items() if threshold is not None}


def _merit(aim: Aim, tradeoff: Tradeoff) -> float:
    if aim.metric == "average_precision":
        return float(tradeoff.average_precision())
    if aim.metric == "recall_at_budget":
        return float(tradeoff.recall_at(aim.goals.false_alarm_budget))
    wanted = aim.goals.wanted_recall
    if (shortfall := wanted - float(tradeoff.recall.max(initial=0))) > 0:
        return -_UNREACHED * (1 + shortfall)
    return -float(tradeoff.false_alarms_at(wanted))


def _tradeoffs(
    aim: Aim, smoothed: Sequence[FrameScores], references: Sequence[Sequence[Event]]
) -> dict[str, Tradeoff]:
    rules = aim.tolerances
    return tradeoffs(*_by_number(references, smoothed), dtc=rules.dtc, gtc=rules.gtc)


def _by_number(
    references: Sequence[Sequence[Event]], smoothed: Sequence[FrameScores]
) -> tuple[dict[str, Sequence[Event]], dict[str, FrameScores]]:
    names = list(map(str, range(len(references))))
    return dict(zip(names, references)), dict(zip(names, smoothed))
