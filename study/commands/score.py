"""`score`: systems' outputs against a reference."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...benchmark.metrics.pairing import find_clips
from ...benchmark.metrics.tolerances import Tolerances
from ...benchmark.metrics.tradeoff import Goals
from ...benchmark.scoring.clip_tables import read_durations
from ...benchmark.scoring.coverage import name_late_events, on_shared_clips
from ...benchmark.scoring.frame_metrics import Scope, Sweeping
from ...benchmark.scoring.outputs import OutputReader, read_reference
from ...benchmark.scoring.parts import SystemScores, count
from ...benchmark.scoring.score_files import Summary, read_conditions, summarise, write_scores
from ...common.coding import Column
from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import EventTable
from ...common.files import PathLike, distinct_names, names_for
from ...common.formats.annotations import Annotations
from ...common.formats.event_files.reading import AS_OUTPUT, AS_REFERENCE
from ...common.labels import check_classes, name_key
from ...common.limits import SYSTEMS, check_limit
from ...common.runtime.executor import open_executor
from ...common.runtime.output import OutputFolder
from ...common.runtime.progress import log
from ...common.units import Seconds

Estimates = PathLike | Sequence[PathLike] | Mapping[str, PathLike]


def score(
    reference: PathLike,
    estimates: Estimates,
    output: PathLike | None = None,
    *,
    collar: Seconds = Tolerances.collar,
    offset_ratio: float = Tolerances.offset_ratio,
    segment: Seconds = Tolerances.segment,
    dtc: float = Tolerances.dtc,
    gtc: float = Tolerances.gtc,
    convention: str = Tolerances.convention,
    false_alarm_budget: float = Goals.false_alarm_budget,
    wanted_recall: float = Goals.wanted_recall,
    classes: Sequence[str] = (),
    durations: PathLike | None = None,
    operating_points: bool = False,
    rename: Mapping[str, str] | None = None,
    scenes: PathLike | None = None,
    per_class: bool = False,
    shared_clips: bool = False,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    label: str | None = None,
    min_confidence: float | None = None,
    reference_format: str | None = None,
    reference_columns: Mapping[str, str] | None = None,
    reference_label: str | None = None,
    reference_min_confidence: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Score the outputs of one or more systems against a reference.

    Args:
        reference: One clip's annotation file, a folder of those, or one table of all clips.
        estimates: A system's outputs in one of those forms, several systems' in a list, or a dict
            by name.
        output: A folder for the score files, which `analyze` and `view` read.
        collar: How many seconds an onset may be off.
        offset_ratio: By what share of an event's length its offset may be off.
        segment: The seconds of one segment.
        dtc: The share of a detection that events must cover.
        gtc: The share of an event that detections must cover.
        convention: "exact", or "sed_eval" to get the F-scores of that library.
        false_alarm_budget: The false alarms an hour at which `recall_at_budget` is taken.
        wanted_recall: The recall at which `false_alarms_at_recall` is taken.
        classes: The only classes to score. By default all are scored.
        durations: A table of each clip's seconds, for PSDS and the rates of false alarms.
        operating_points: Whether the estimates are one system's outputs at several thresholds.
        rename: New names for labels of the outputs.
        scenes: A table of the clips, whose other columns are copied into scores.csv.
        per_class: Whether to add an entry named `system/label` for each class.
        shared_clips: Whether to score only the clips that the reference and every system have.
        format: The format of the outputs. By default it is recognised.
        columns: The column of the outputs for a role such as `label`, by name or by number from 1.
        label: The class of the detections that have none.
        min_confidence: Detections with a lower confidence are dropped.
        reference_format: As `format`, for the reference.
        reference_columns: As `columns`, for the reference.
        reference_label: As `label`, for the reference.
        reference_min_confidence: As `min_confidence`, for the reference.
        jobs: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        Each system's metrics, pooled over all clips. An undefined metric is None.

    Example:
        score("truth.tsv", {"mine": "found/mine"}, collar=0.25)["mine"]["onset_f"]
    """
    of_outputs = AS_OUTPUT.with_options(format, columns, label, min_confidence, flag="--")
    of_reference = AS_REFERENCE.with_options(
        reference_format,
        reference_columns,
        reference_label,
        reference_min_confidence,
        "--reference-",
    )
    rules = Tolerances(collar, offset_ratio, segment, dtc, gtc, convention)
    goals = Goals(false_alarm_budget, wanted_recall)
    classes = [classes] if isinstance(classes, str) else classes
    if shared_clips and operating_points:
        raise SedbenchError(
            "--shared-clips cannot serve --operating-points, where a strict threshold leaves clips "
            "with no row."
        )
    _check_paths([reference])
    reference, rename = Path(reference).expanduser(), rename or {}
    systems = _named(estimates)
    if scheduler:  # its workers stand in folders of their own
        reference, systems = reference.absolute(), {n: p.absolute() for n, p in systems.items()}
    with open_executor(jobs, scheduler) as executor:
        spread = executor.map
        truth = read_reference(reference, of_reference, spread)
        if not truth.events.files:
            raise SedbenchError(f"{reference} lists no clips.")
        seconds = read_durations(Path(durations).expanduser()) if durations else None
        if seconds and truth.one_table:
            truth = _with_empty_clips(truth, list(seconds))
        elif not seconds and operating_points and (beside := _beside(reference, "durations.tsv")):
            seconds = read_durations(beside)
        is_one_file = reference.is_file() and not truth.one_table
        if shared_clips and not is_one_file:
            shared = on_shared_clips(truth.events, list(systems.values()), of_outputs)
            truth = replace(truth, events=shared)
        if seconds:
            name_late_events(reference, truth.events, seconds)
        table = {} if output is None else _conditions(scenes, reference, truth.events)
        check_classes("--class", classes, truth.events.labels)
        scored = truth.events.of_classes(classes)
        scopes = (
            Scope.all_of(scored, table, resamples=True) if output else [Scope.everything(scored)]
        )
        reader = OutputReader(
            truth.events,
            is_one_file,
            seconds,
            rename,
            spread,
            sweeping=Sweeping(scored, scopes, rules, goals),
            reading=of_outputs,
            skips_other_clips=shared_clips,
            classes=classes,
        )
        if operating_points:
            points = _operating_points(systems, reader).items()
            outputs = ((name, reader.read_operating_points(paths)) for name, paths in points)
        else:
            outputs = ((name, reader.read(path)) for name, path in systems.items())
        if output is None:
            # Counting alone takes less time than sending the events to another process.
            counting = spread if scheduler else map
            results = {name: count(scored, each, rules, counting) for name, each in outputs}
        else:
            with OutputFolder(output, "score") as folder:
                folder.protect(filter(None, [reference, *systems.values(), scenes, durations]))
                results = write_scores(folder, scored, outputs, rules, spread, table)
    seen = set(map(name_key, reader.seen_labels))
    for old in (old for old in rename if name_key(old) not in seen):
        log.warning("--map: no system uses '%s'.%s", old, suggestion(old, reader.seen_labels))
    return _with_classes(results) if per_class else summarise(results)


def _named(estimates: Any) -> dict[str, Path]:
    """A system is named after its path, with as much of it as tells the systems apart."""
    if isinstance(estimates, str | os.PathLike) or hasattr(estimates, "columns"):
        estimates = [estimates]
    _check_paths(estimates.values() if isinstance(estimates, Mapping) else estimates)
    check_limit("Systems", len(estimates), SYSTEMS)
    if isinstance(estimates, Mapping):
        given = list(estimates.items())
    else:
        given = [_split_name(estimate) for estimate in estimates]
    paths = [Path(path).expanduser() for _, path in given]
    if names := distinct_names(paths, [name for name, _ in given]):
        return dict(zip(names, paths))
    if not given:
        raise SedbenchError("There is no output to score.")
    raise SedbenchError("Two systems have the same name. Name them with NAME=PATH.")


def _check_paths(paths: Iterable[object]) -> None:
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise SedbenchError(
                f"score takes paths, and got a {type(path).__name__}. For events in memory, use "
                "sedbench.benchmark.evaluate."
            )


def _split_name(estimate: PathLike) -> tuple[str, PathLike]:
    name, equals, path = os.fspath(estimate).partition("=")
    return (name, path) if equals and not Path(estimate).exists() else ("", estimate)


def _operating_points(systems: dict[str, Path], reader: OutputReader) -> dict[str, list[Path]]:
    """A folder of outputs is a system. Outputs that were given one by one make one together."""
    points = {name: reader.operating_points_in(path) for name, path in systems.items()}
    if all(points.values()):
        return points
    if any(points.values()):
        raise SedbenchError(
            "With --operating-points, give either one folder of outputs for each system, or the "
            "outputs of one system."
        )
    paths = list(systems.values())
    return {names_for(paths[0].parent)[0]: paths}


def _with_empty_clips(reference: Annotations, listed: list[str]) -> Annotations:
    """Tables often leave out the clips with no events, which the list of durations still has."""
    events = reference.events
    known = set(find_clips(listed, events.files).tolist())
    empty = [clip for row, clip in enumerate(listed) if row not in known]
    if empty:
        log.warning("Clips with a duration and no annotation count as empty: %s.", listing(empty))
    return replace(reference, events=replace(events, files=events.files + empty))


def _beside(reference: Path, name: str) -> Path | None:
    """A scene set's file, from the set's folder or from anything within it."""
    folders = reference, *reference.absolute().parents[:2]
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def _conditions(given: PathLike | None, reference: Path, events: EventTable) -> dict[str, Column]:
    if given:
        return read_conditions(Path(given).expanduser(), events.files)
    path = _beside(reference, "scenes.csv")
    try:
        return read_conditions(path, events.files) if path else {}
    except SedbenchError as error:
        log.warning("%s Its columns are left out of scores.csv.", error)
        return {}


def _with_classes(results: dict[str, SystemScores]) -> Summary:
    summary: Summary = {}
    for system, scores in results.items():
        summary[system] = scores.pooled()
        for part in filter(None, scores):
            summary |= {f"{system}/{label}": row for label, row in part.per_class().items()}
    return summary
