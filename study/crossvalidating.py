"""`crossval`: detectors or scene classifiers on recordings."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from .. import analysis
from ..benchmark.folds import Fold, labels_of
from ..benchmark.harness import Harness
from ..benchmark.metrics import Evaluation, evaluate
from ..benchmark.recorded_training import classification_curriculum, detection_curriculum
from ..benchmark.recordings import Recording
from ..benchmark.run_scores import score_trials, write_costs
from ..benchmark.score_files import Summary, write_scores
from ..benchmark.trials import Trial, describe_trials, raise_failures
from ..common.events import EventTable
from ..common.executor import open_executor
from ..common.files import PathLike, write_json
from ..common.output import OutputFolder
from ..common.tables import write_csv
from .manifest import clear_results, manifest_of
from .protocol import Protocol, load_folds
from .recipes import Detectors, RecipeLike, load_table
from .running import Run, check_comparison

_SCENE_METRICS = ("segment_er", "segment_f", "event_er", "event_f")


def crossval(
    data_set: PathLike,
    output: PathLike,
    *,
    detectors: Detectors | None = None,
    add_detectors: Detectors = (),
    recipe: RecipeLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Run:
    """Train and test on each fold of a folder or a named data set, pool the folds, and report."""
    load = partial(load_table, Protocol, recipe or {})
    # The data decide which systems are the usual ones, so their settings wait until it is read.
    general = {key: value for key, value in settings.items() if not key.startswith("detectors.")}
    protocol = load(detectors, (), general)
    with open_executor(jobs, scheduler) as executor:
        data, folds = load_folds(data_set, protocol, executor)
        classifies = data.is_classification
        usual = ["gmm-scene", "texture-scene"] if classifies else ["gmm", "mfcc-knn"]
        protocol = load(detectors if protocol.detectors else usual, add_detectors, settings)
        if "metric" not in protocol.model_fields_set:
            protocol = protocol.model_copy(
                update={"metric": "accuracy" if classifies else "segment_f"}
            )
        check_comparison(protocol, classifies=classifies)
        trials = list(_trials(protocol, folds, classifies))
        tested = [(fold, recording) for fold in folds for recording in fold.test]
        reference = EventTable.from_events({r.clip.name: r.events for _, r in tested})
        labels = labels_of([recording for fold in folds for recording in fold.train])
        with OutputFolder(output) as folder:
            clear_results(folder)
            _write_folds(folder, folds)
            harness = Harness(
                folder, executor, protocol.seed, protocol.kind, keeps_frame_scores=False
            )
            harness.run(trials)
            results = score_trials(reference, labels, trials, harness)
            inputs = {r.clip.path: r.clip.sha256 for fold in folds for r in fold.train + fold.test}
            manifest = manifest_of(protocol, labels, inputs) | describe_trials(trials)
            write_json(folder.file("run.json"), manifest)
            if not results:
                raise_failures(trials, folder.path)
            write_costs(folder, trials)
            evaluations = {name: s.evaluation for name, s in results.items() if s.evaluation}
            if classifies:
                summary = _write_accuracy(folder, tested, evaluations)
            else:
                summary = write_scores(folder, results, _write_clips(folder, tested))
                _write_acoustic_scenes(folder, [r for _, r in tested], evaluations)
            result = Run(
                folder.path, summary, analysis.analyze(folder.path, folder.path / "report")
            )
    raise_failures(trials, folder.path, result)
    return result


def _trials(protocol: Protocol, folds: Sequence[Fold], classifies: bool) -> Iterator[Trial]:
    material = classification_curriculum if classifies else detection_curriculum
    rates = [recording.clip.sample_rate for fold in folds for recording in fold.train]
    rate = protocol.sample_rate or int(np.median(rates))
    curricula = [material(fold.train, rate, protocol.seed) for fold in folds]
    for system in protocol.systems():
        for fold, curriculum in zip(folds, curricula):
            # A detector hears its test clips at the rate that it was trained at.
            clips = [recording.clip._replace(sample_rate=rate) for recording in fold.test]
            name = "_".join(filter(None, (fold.test[0].acoustic_scene, f"fold{fold.name}")))
            yield Trial(system, clips, curriculum, name.replace("foldevaluation", "evaluation"))


def _write_folds(folder: OutputFolder, folds: Sequence[Fold]) -> None:
    rows = (
        (recording.acoustic_scene, fold.name, side, recording.clip.name, recording.group)
        for fold in folds
        for side, recordings in (("train", fold.train), ("test", fold.test))
        for recording in recordings
    )
    header = "acoustic_scene", "fold", "side", "scene", "recording"
    write_csv(folder.file("folds.csv"), header, rows)


def _write_clips(folder: OutputFolder, tested: Sequence[tuple[Fold, Recording]]) -> Path:
    width = 3 + any(recording.acoustic_scene for _, recording in tested)
    rows = ((r.clip.name, r.group, fold.name, r.acoustic_scene or "other") for fold, r in tested)
    path = folder.file("scenes.csv")
    header = "scene", "recording", "fold", "acoustic_scene"
    write_csv(path, header[:width], (row[:width] for row in rows))
    return path


def _write_accuracy(
    folder: OutputFolder,
    tested: Sequence[tuple[Fold, Recording]],
    evaluations: Mapping[str, Evaluation],
) -> Summary:
    rows: list[tuple[Any, ...]] = []
    summary: Summary = {}
    for system, evaluation in evaluations.items():
        answers = evaluation.estimate.by_file()
        for fold, (clip, (truth,), *_) in tested:
            predicted = answers[clip.name][0].label if answers[clip.name] else "(none)"
            rows.append(
                (
                    system,
                    clip.name,
                    fold.name,
                    truth.label,
                    predicted,
                    int(predicted == truth.label),
                )
            )
        summary[system] = {"accuracy": fmean(row[-1] for row in rows[-len(tested) :])}
    groups = {recording.clip.name: recording.group for _, recording in tested}
    header = "system", "scene", "recording", "fold", "label", "predicted", "accuracy"
    write_csv(folder.file("scores.csv"), header, ((*r[:2], groups[r[1]], *r[2:]) for r in rows))
    write_json(folder.file("summary.json"), summary)
    return summary


def _write_acoustic_scenes(
    folder: OutputFolder, recordings: Sequence[Recording], evaluations: Mapping[str, Evaluation]
) -> None:
    """Tables II and III of Mesaros et al.: each acoustic scene, its classes, and the average."""
    rows: list[list[Any]] = []
    for system, evaluation in evaluations.items():
        found, pooled = evaluation.estimate.by_file(), []
        for scene in sorted({recording.acoustic_scene for recording in recordings}):
            truth = {r.clip.name: r.events for r in recordings if r.acoustic_scene == scene}
            own = evaluate(truth, {name: found[name] for name in truth}, kinds=("segment", "event"))
            pooled.append(own.pooled())
            for label, metrics in {"": pooled[-1], **own.per_class()}.items():
                rows.append([system, scene, label, *map(metrics.get, _SCENE_METRICS)])
        columns = ([metrics[name] for metrics in pooled] for name in _SCENE_METRICS)
        means = [None if None in column else fmean(column) for column in columns]  # pyright: ignore
        rows.append([system, "average", "", *means])
    header = "system", "acoustic_scene", "label", *_SCENE_METRICS
    write_csv(folder.file("acoustic_scenes.csv"), header, rows)
