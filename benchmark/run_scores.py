"""The scores and costs of the systems that the harness ran."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..common.annotations import Annotations, read_annotation_files
from ..common.errors import SedbenchError, listing, suggestion
from ..common.events import EventTable
from ..common.executor import Executor
from ..common.files import digest, writing
from ..common.output import OutputFolder
from ..common.progress import log, progress
from ..common.tables import write_csv
from .frame_scores import FrameScores
from .harness import Outcome
from .metrics import evaluate, psds
from .metrics.tolerances import Tolerances
from .score_files import SystemScores
from .scorer import Scorer
from .supervision import Assignment


class _Task(NamedTuple):
    assignments: list[Assignment]
    outputs: Path | None
    """A folder or table of finished outputs, in place of assignments."""
    psds: Path | None
    """Where the PSDS is kept between runs, if there are frame scores."""


def score_outcomes(
    reference: EventTable,
    labels: Sequence[str],
    outcomes: Sequence[Outcome],
    output: OutputFolder,
    executor: Executor,
) -> dict[str, SystemScores]:
    """Score each system that has not failed. One whose output cannot be scored fails here."""
    finished = [outcome for outcome in outcomes if not outcome.error]
    steps = [_psds_step(reference, outcome) for outcome in finished]
    tasks = []
    for outcome, (step, inputs) in zip(finished, steps):
        system, has_scores = outcome.system, outcome.fitted and outcome.fitted.decoder
        if has_scores and not output.recall(step, inputs):
            output.claim({step: [step]})
        outputs = system.path if system.source.kind == "outputs" else None
        assignments = list(outcome.assignments.values())
        tasks.append(_Task(assignments, outputs, output.path / step if has_scores else None))
    results = {}
    with progress("Scoring systems", len(tasks)) as advance:
        scored = executor.map(partial(_score, reference), tasks)
        for outcome, step, scores in zip(finished, steps, scored):
            advance(1)
            is_error = isinstance(scores, str)
            outcome.error = scores if is_error else _check_labels(outcome, scores, labels)
            if not is_error and not outcome.error:
                results[outcome.system.name] = scores
                output.record([(*step, True)] if scores.psds else [])
    return results


def write_costs(output: OutputFolder, outcomes: Sequence[Outcome]) -> None:
    rows = []
    for outcome in outcomes:
        if outcome.fitted and not outcome.error:
            audio = sum(each.clip.duration for each in outcome.assignments.values())
            detecting = sum(outcome.seconds.values())
            seconds = outcome.fitted.fit_seconds, outcome.fitted.tune_seconds, detecting, audio
            rows.append([outcome.system.name, *(round(s, 4) for s in seconds), detecting / audio])
    times = [f"{step}_seconds" for step in ("fit", "tune", "detect", "audio")]
    write_csv(output.file("costs.csv"), ["system", *times, "real_time_factor"], rows)


def _psds_step(reference: EventTable, outcome: Outcome) -> tuple[str, str]:
    audio = [(name, each.clip.sha256) for name, each in outcome.assignments.items()]
    columns = reference.file, reference.label, reference.onset, reference.offset
    truth = reference.files, reference.labels, [column.tobytes() for column in columns]
    return f".sedbench/psds/{outcome.system.file_name}.pickle", digest(outcome.inputs, audio, truth)


def _score(reference: EventTable, task: _Task) -> SystemScores | str:
    try:
        if task.outputs:
            scorer = Scorer(Annotations(reference, one_table=False), Tolerances(), None, {}, map)
            scores = scorer.score(task.outputs)
            return (
                scores if scores.evaluation else "its outputs: these are frame scores, not events."
            )
        events = read_annotation_files({each.clip.name: each.events for each in task.assignments})
    except SedbenchError as error:
        return f"its outputs: {error}"
    if task.psds and not task.psds.exists():
        durations = {each.clip.name: each.clip.duration for each in task.assignments}
        curves = psds(reference, _StoredScores(task.assignments), durations)
        with writing(task.psds) as partial_file:
            partial_file.write_bytes(pickle.dumps(curves))
    return SystemScores(
        evaluate(reference, events), task.psds and pickle.loads(task.psds.read_bytes())
    )


def _check_labels(outcome: Outcome, scores: Any, labels: Sequence[str]) -> str | None:
    """Name the labels that are no class. With none but those, a score of 0 would mislead."""
    estimate: EventTable = scores.evaluation.estimate
    used = [estimate.labels[label] for label in np.unique(estimate.label)]
    known = {label.casefold() for label in labels}
    unknown = [label for label in used if label.casefold() not in known]
    if not unknown:
        return None
    problem = f"no class is called {listing(map(repr, unknown))}.{suggestion(unknown[0], labels)}"
    if len(unknown) == len(used):
        return f"its labels: {problem}"
    log.warning("%s: %s Such events count as false alarms.", outcome.system.name, problem)
    return None


class _StoredScores(Mapping[str, FrameScores]):
    """Frame scores by clip, read one at a time."""

    def __init__(self, assignments: list[Assignment]) -> None:
        self._paths: dict[str, Any] = {each.clip.name: each.frame_scores for each in assignments}

    def __getitem__(self, clip: str) -> FrameScores:
        with np.load(self._paths[clip]) as stored:
            return FrameScores(stored["values"], float(stored["hop"]), stored["labels"].tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
