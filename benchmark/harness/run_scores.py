"""The scores and costs of the systems that the harness ran."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.annotations import read_annotation_files
from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import EventTable
from ...common.files import digest, write_bytes
from ...common.output import OutputFolder
from ...common.progress import log, progress
from ...common.tables import write_csv
from ..frame_scores import FrameScores
from ..metrics import evaluate, psds
from ..metrics.tolerances import Tolerances
from ..scoring.score_files import SystemScores
from ..scoring.scorer import Scorer
from .runner import Harness
from .supervision import Assignment
from .trials import Trial, finished_systems


class _Task(NamedTuple):
    assignments: list[Assignment]
    outputs: Path | None
    """A folder or table of finished outputs, in place of the assignments' files."""
    psds: Path | None
    """Where the PSDS is kept between runs, if there are frame scores."""


def score_trials(
    reference: EventTable, labels: Sequence[str], trials: Sequence[Trial], harness: Harness
) -> dict[str, SystemScores]:
    """Score each system that has not failed. One whose output cannot be scored fails here."""
    output, systems = harness.output, finished_systems(trials)
    steps = [_psds_step(reference, own) for own in systems.values()]
    tasks = []
    for own, (step, inputs) in zip(systems.values(), steps):
        system, fitted = own[0].system, own[0].fitted
        has_scores = harness.wants_psds and fitted and fitted.decoder
        if has_scores and not output.recall(step, inputs):
            output.claim({step: [step]})
        outputs = system.path if system.source.kind == "outputs" else None
        assignments = [harness.assignment(trial, clip) for trial in own for clip in trial.clips]
        tasks.append(_Task(assignments, outputs, output.path / step if has_scores else None))
    results = {}
    with progress("Scoring systems", len(tasks)) as advance:
        scored = harness.executor.map(partial(_score, reference), tasks)
        for (name, own), step, scores in zip(systems.items(), steps, scored):
            advance(1)
            own[0].error = (
                scores if isinstance(scores, str) else _check_labels(name, scores, labels)
            )
            if isinstance(scores, SystemScores) and not own[0].error:
                results[name] = scores
                output.record([(*step, True)] if scores.psds else [])
    return results


def write_costs(output: OutputFolder, trials: Sequence[Trial]) -> None:
    rows = []
    for name, own in finished_systems(trials).items():
        if fits := [trial.fitted for trial in own if trial.fitted]:
            audio = sum(clip.duration for trial in own for clip in trial.clips)
            detecting = sum(sum(trial.seconds.values()) for trial in own)
            fitting, tuning = sum(f.fit_seconds for f in fits), sum(f.tune_seconds for f in fits)
            seconds = (round(value, 4) for value in (fitting, tuning, detecting, audio))
            rows.append([name, *seconds, detecting / audio])
    times = [f"{step}_seconds" for step in ("fit", "tune", "detect", "audio")]
    write_csv(output.file("costs.csv"), ["system", *times, "real_time_factor"], rows)


def _psds_step(reference: EventTable, trials: list[Trial]) -> tuple[str, str]:
    answers = [(trial.inputs, [(clip.name, clip.key) for clip in trial.clips]) for trial in trials]
    columns = reference.file, reference.label, reference.onset, reference.offset
    truth = reference.files, reference.labels, [column.tobytes() for column in columns]
    return f".sedbench/psds/{trials[0].system.file_name}.pickle", digest(answers, truth)


def _score(reference: EventTable, task: _Task) -> SystemScores | str:
    """The scores, or what is wrong with the outputs."""
    try:
        if task.outputs:
            scores = Scorer(reference, False, Tolerances(), None, {}, map).score(task.outputs)
            return (
                scores if scores.evaluation else "its outputs: they are frame scores, not events."
            )
        events = read_annotation_files({each.clip.name: each.events for each in task.assignments})
    except SedbenchError as error:
        return f"its outputs: {error}"
    evaluation = evaluate(reference, events)
    if not task.psds:
        return SystemScores(evaluation)
    if not task.psds.exists():
        durations = {each.clip.name: each.clip.duration for each in task.assignments}
        curves = psds(reference, _StoredScores(task.assignments), durations)
        write_bytes(task.psds, pickle.dumps(curves))
    return SystemScores(evaluation, pickle.loads(task.psds.read_bytes()))


def _check_labels(system: str, scores: Any, labels: Sequence[str]) -> str | None:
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
    log.warning("%s: %s Such answers count as wrong.", system, problem)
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
