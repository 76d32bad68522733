"""The tables that only cross-validation writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from ...common.events import Event, EventTable
from ...common.files import write_json
from ...common.formats.csv_files import write_csv
from ...common.runtime.output import OutputFolder
from ..harness.aim import Aim
from ..metrics import evaluate
from ..metrics.pairing import align
from ..metrics.tolerances import Tolerances
from ..scoring.frame_metrics import Scope, Sweeping
from ..scoring.parts import Output, Spread
from ..scoring.score_files import (
    SCORE_FILES,
    Summary,
    constant_columns,
    read_conditions,
    summarise,
    write_scores,
)
from .folds import Fold
from .protocol import Division
from .recordings import Recording

Answers = Mapping[str, Mapping[str, list[Event]]]
"""By system and clip."""

_SCENE_METRICS = ("segment_er", "segment_f", "event_er", "event_f")


def write_folds(folder: OutputFolder, folds: Sequence[Fold]) -> None:
    rows = (
        (recording.acoustic_scene, fold.name, side, recording.clip.name, recording.group)
        for fold in folds
        for side, recordings in (("train", fold.train), ("test", fold.test))
        for recording in recordings
    )
    header = "acoustic_scene", "fold", "side", "scene", "recording"
    write_csv(folder.file("folds.csv"), header, rows)


def write_fold_scores(
    folder: OutputFolder,
    division: Division,
    outputs_for: Callable[[Sweeping], Iterable[tuple[str, Output]]],
    aim: Aim,
    scored: Sequence[str],
    spread: Spread,
    repeat: Mapping[str, int],
) -> Summary:
    """Pool the folds, and write every table of scores.

    Only the `scored` classes count, if any are given.
    `repeat` has the columns that say which repeat this is.
    """
    tested = [(fold, recording) for fold in division.folds for recording in fold.test]
    reference = EventTable.from_events({each.clip.name: each.events for _, each in tested})
    reference, tolerances = reference.of_classes(scored), aim.tolerances
    conditions = {}
    if not division.is_classification:
        conditions = read_conditions(_write_clips(folder, tested), reference.files)
    whole = Scope.all_of(reference, conditions, resamples=True)[:1]
    outputs = dict(outputs_for(Sweeping(reference, whole, tolerances, aim.goals, takes_psds=False)))
    found = {
        name: align(reference, events)[1].by_file()
        for name, (events, _) in outputs.items()
        if events is not None
    }
    if division.is_classification:
        folder.remove([*SCORE_FILES, "scenes.csv", "acoustic_scenes.csv"])
        return _write_accuracy(folder, tested, found, repeat)
    truth = reference.by_file()
    recordings = [each._replace(events=truth[each.clip.name]) for _, each in tested]
    _write_acoustic_scenes(folder, recordings, found, tolerances)
    conditions |= constant_columns(repeat, len(tested))
    return summarise(
        write_scores(folder, reference, outputs.items(), tolerances, spread, conditions)
    )


def _write_clips(folder: OutputFolder, tested: Sequence[tuple[Fold, Recording]]) -> Path:
    width = 4 if any(recording.acoustic_scene for _, recording in tested) else 3
    rows = ((r.clip.name, r.group, fold.name, r.acoustic_scene or "other") for fold, r in tested)
    path = folder.file("scenes.csv")
    header = "scene", "recording", "fold", "acoustic_scene"
    write_csv(path, header[:width], (row[:width] for row in rows))
    return path


def _write_accuracy(
    folder: OutputFolder,
    tested: Sequence[tuple[Fold, Recording]],
    systems: Answers,
    repeat: Mapping[str, int],
) -> Summary:
    rows: list[tuple[Any, ...]] = []
    summary: Summary = {}
    for system, answers in systems.items():
        for fold, each in tested:
            scene, truth = each.clip.name, each.events[0].label
            predicted = answers[scene][0].label if answers[scene] else "(none)"
            where = each.group, fold.name, *repeat.values()
            rows.append((system, scene, *where, truth, predicted, int(predicted == truth)))
        summary[system] = {"accuracy": fmean(row[-1] for row in rows[-len(tested) :])}
    header = "system", "scene", "recording", "fold", *repeat, "label", "predicted", "accuracy"
    write_csv(folder.file("scores.csv"), header, rows)
    write_json(folder.file("summary.json"), summary)
    return summary


def _write_acoustic_scenes(
    folder: OutputFolder, recordings: Sequence[Recording], systems: Answers, tolerances: Tolerances
) -> None:
    """Tables II and III of Mesaros et al.: each acoustic scene, its classes, and the average."""
    rows: list[list[Any]] = []
    for system, found in systems.items():
        pooled = []
        for scene in sorted({recording.acoustic_scene for recording in recordings}):
            truth = {r.clip.name: r.events for r in recordings if r.acoustic_scene == scene}
            answers = {name: found[name] for name in truth}
            own = evaluate(truth, answers, kinds=("segment", "event"), **asdict(tolerances))
            pooled.append(own.pooled())
            for label, metrics in {"": pooled[-1], **own.per_class()}.items():
                rows.append([system, scene, label, *map(metrics.get, _SCENE_METRICS)])
        columns = ([metrics[name] for metrics in pooled] for name in _SCENE_METRICS)
        means = [None if None in column else fmean(column) for column in columns]  # pyright: ignore
        rows.append([system, "average", "", *means])
    header = "system", "acoustic_scene", "label", *_SCENE_METRICS
    write_csv(folder.file("acoustic_scenes.csv"), header, rows)
