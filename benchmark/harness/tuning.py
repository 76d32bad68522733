"""A decoder for each system that gives frame scores, from its answers on development clips."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ...common.errors import SedbenchError, as_sentence
from ...common.events import Event
from ...common.files import code_digest, digest, read_json, write_durable_json
from ...common.runtime.executor import Executor
from .aim import Aim
from .decoder import Decoder, tune
from .given_decoders import fixed_decoder, saved_decoder
from .process.session import NEEDS_MATERIAL
from .store.answers import StoredAnswer
from .systems.bundled_kinds import SavedModel
from .systems.system import System
from .trials import Attempt


class _Task(NamedTuple):
    path: Path
    answers: list[StoredAnswer]
    references: list[list[Event]]
    aim: Aim
    candidates: Mapping[str, Sequence[float]]


def tune_decoders(attempts: Sequence[Attempt], aim: Aim, executor: Executor) -> None:
    """Give each attempt its decoder. No detector runs for this."""
    tasks: list[tuple[Attempt, _Task]] = []
    for attempt in attempts:
        if attempt.error or not (answer := attempt.any_answer()):
            continue
        try:
            attempt.decoder = _given_decoder(attempt.system, answer)
        except SedbenchError as error:
            attempt.error = as_sentence(f"its scores: {error}")
        if attempt.error or attempt.decoder or not attempt.gives_scores():
            continue
        if attempt.trial.development:
            tasks.append((attempt, _task(attempt, aim)))
        else:
            attempt.error = f"tuning: it has no threshold, so {NEEDS_MATERIAL}, or set threshold."
    due = {task.path: task for _, task in tasks if not task.path.exists()}
    errors = dict(zip(due, executor.map(_tune, due.values())))
    for attempt, task in tasks:
        if error := errors.get(task.path):
            attempt.error = as_sentence(f"tuning: {error}")
            continue
        stored, copy = read_json(task.path), attempt.tuning_copy
        attempt.decoder = Decoder(**stored["decoder"])
        attempt.tuning_seconds = stored["seconds"] + sum(answer.seconds for answer in task.answers)
        attempt.tuning_seconds += copy.fit.seconds if copy and copy.fit else 0


def _given_decoder(system: System, answer: StoredAnswer) -> Decoder | None:
    if system.threshold is not None:
        if not answer.is_scores:
            raise SedbenchError("it returns events, and a threshold acts only on FrameScores")
        return fixed_decoder(system, answer.read_scores().labels)
    if answer.is_scores and isinstance(model := system.kind, SavedModel):
        return saved_decoder(model, answer.renaming)
    return None


def _task(attempt: Attempt, aim: Aim) -> _Task:
    assert attempt.fit
    tuned = attempt.tuning_copy or attempt
    answers = attempt.development_answers()
    references = [events for _, events in tuned.trial.development]
    key = digest(
        code_digest(),
        [answer.id for answer in answers],
        references,
        aim.kind,
        aim.tolerances,
        aim.goals,
    )
    path = attempt.fit.folder / "decoders" / f"{key[:16]}.json"
    return _Task(path, answers, references, aim, attempt.fit.decoding)


def _tune(task: _Task) -> str | None:
    """Store the decoder, or return what is wrong with the scores."""
    started = time.perf_counter()
    try:
        scores = [answer.read_scores() for answer in task.answers]
        aim = task.aim
        decoder = tune(
            scores, task.references, aim.kind, task.candidates, aim.tolerances, aim.goals
        )
    except SedbenchError as error:
        return str(error)
    task.path.parent.mkdir(exist_ok=True)
    seconds = time.perf_counter() - started
    write_durable_json(task.path, {"decoder": asdict(decoder), "seconds": seconds})
    return None
