"""Choosing among the values of a swept setting, by their scores on development clips."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from ...common.errors import SedbenchError
from ...common.events import Event
from ...common.measures import MEASURES, SWEPT_METRICS
from ...common.runtime.executor import Executor
from ...common.units import Seconds
from ..metrics import evaluate
from .aim import Aim
from .decoder import Decoder
from .store.answers import StoredAnswer
from .swept_merit import swept_merit
from .systems.system import System
from .trials import Attempt, Trial


class _Task(NamedTuple):
    answers: list[StoredAnswer]
    durations: list[Seconds]
    references: list[list[Event]]
    decoder: Decoder | None
    aim: Aim


def check_choosable(system: System, trials: Sequence[Trial]) -> None:
    if not all(trial.development for trial in trials):
        raise SedbenchError(
            f"{system.name}: a sweep needs development scenes to choose on, and there are none "
            "here. List each value as a system of its own."
        )


def chosen_attempt(
    system: System, variants: Sequence[Attempt], aim: Aim, executor: Executor
) -> Attempt:
    """The best of one trial's variants, under the swept system's own name. The first wins a tie."""
    if failed := next((each for each in variants if each.error), None):
        return replace(failed, system=system, chosen_from=failed.system)
    merits = list(executor.map(_merit, (_task(variant, aim) for variant in variants)))
    best = variants[merits.index(max(merits))]
    return replace(best, system=system, chosen_from=best.system)


def _task(attempt: Attempt, aim: Aim) -> _Task:
    tuned = attempt.tuning_copy or attempt
    clips, references = zip(*tuned.trial.development)
    answers, durations = attempt.development_answers(), [clip.duration for clip in clips]
    return _Task(answers, durations, list(references), attempt.decoder, aim)


def _merit(task: _Task) -> float:
    """Higher is better."""
    metric, decoder = task.aim.metric, task.decoder
    if metric in SWEPT_METRICS:
        if decoder:
            scores = [decoder.smoothed(answer.read_scores()) for answer in task.answers]
            return swept_merit(task.aim, scores, task.references)
        metric = "intersection_f_macro"
    found = {
        str(number): answer.read_events(decoder, duration)
        for number, (answer, duration) in enumerate(zip(task.answers, task.durations))
    }
    kind, _, measure = metric.removesuffix("_macro").partition("_")
    reference = {str(number): events for number, events in enumerate(task.references)}
    value = evaluate(reference, found, kinds=[kind], **asdict(task.aim.tolerances)).pooled()[metric]
    if value is None:
        return -float("inf")
    return -value if MEASURES[measure].is_error_rate else value
