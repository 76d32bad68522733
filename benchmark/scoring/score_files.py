"""The files that hold scores, the same for a run and for `score -o DIR`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.coding import Column
from ...common.events import OUTCOMES, EventTable
from ...common.files import FORMAT_VERSION, write_json, writing_text
from ...common.formats.csv_files import format_columns, write_csv, write_rows
from ...common.runtime.output import OutputFolder
from ..metrics import KINDS, Evaluation, Metrics
from ..metrics.evaluation import metric_names
from ..metrics.tolerances import Tolerances
from ..metrics.totals import Totals
from .clip_tables import read_scene_table
from .frame_metrics import COLUMNS
from .parts import Output, Part, Spread, SystemScores, split
from .tradeoff_tables import CLASS_COLUMNS, CURVE_COLUMNS

Summary = dict[str, Metrics]
"""Each system's metrics, pooled over all files."""

SCORE_FILES = (
    *("scores.csv", "class_scores.csv", "matches.csv", "confusions.csv"),
    *("psd_roc.csv", "frame_metrics.csv", "frame_scenes.csv", "tolerances.json", "summary.json"),
    *("tradeoffs.csv", "tradeoff_curves.csv"),
)

_COUNTS = ("tp", "fp", "fn")
_SIDES = ("reference", "estimate")
_EVENT = ("label", "onset", "offset")


class _Counted(NamedTuple):
    totals: Totals
    confusions: Mapping[tuple[str | None, str | None], int]
    texts: list[str]
    """The rows of scores.csv, class_scores.csv and matches.csv."""


def summarise(results: Mapping[str, SystemScores]) -> Summary:
    return {system: scores.pooled() for system, scores in results.items()}


def read_conditions(path: Path, scenes: list[str]) -> dict[str, Column]:
    """What a table of scenes adds to scores.csv."""
    return read_scene_table(path, scenes, taken=metric_names())


def constant_columns(cells: Mapping[str, object], rows: int) -> dict[str, Column]:
    return {name: Column([str(cell)], np.zeros(rows, np.intp)) for name, cell in cells.items()}


def write_scores(
    folder: OutputFolder,
    reference: EventTable,
    outputs: Iterable[tuple[str, Output]],
    rules: Tolerances,
    spread: Spread,
    conditions: Mapping[str, Column],
    prefix: str = "",
) -> dict[str, SystemScores]:
    """Count one system after another, and write every score file, unless there is no system."""
    headers = {
        "scores.csv": [*conditions, *metric_names()],
        "class_scores.csv": ["label", *(f"{kind}_{n}" for kind in KINDS for n in _COUNTS)],
        "matches.csv": ["outcome", *(f"{side}_{cell}" for side in _SIDES for cell in _EVENT)],
    }
    results: dict[str, SystemScores] = {}
    confusions: list[tuple[Any, ...]] = []
    with ExitStack() as stack:
        files = []
        for system, (events, frame_metrics) in outputs:
            if not files:
                paths = (folder.file(prefix + name) for name in headers)
                files = [stack.enter_context(writing_text(path)) for path in paths]
                for file, header in zip(files, headers.values()):
                    write_rows(file, [["system", "scene", *header]])
            totals, confused = None, Counter()
            tasks = (
                (part, [column.at(part.clips) for column in conditions.values()])
                for part in (() if events is None else split(reference, events))
            )
            for counted in spread(partial(_count, system, rules), tasks):
                totals = totals + counted.totals if totals else counted.totals
                confused.update(counted.confusions)
                for file, text in zip(files, counted.texts):
                    file.write(text)
            results[system] = SystemScores(totals, frame_metrics)
            confusions += _confusions(system, confused, totals.labels if totals else [])
    if results:
        _write_totals(folder, prefix, results, confusions, rules)
        _write_frame_metrics(folder, prefix, results, reference.files, conditions)
    return results


def _write_totals(
    folder: OutputFolder,
    prefix: str,
    results: Mapping[str, SystemScores],
    confusions: list[tuple[Any, ...]],
    rules: Tolerances,
) -> None:
    header = "system", "reference_label", "estimate_label", "count"
    write_csv(folder.file(f"{prefix}confusions.csv"), header, confusions)
    tolerances = {"format_version": FORMAT_VERSION} | asdict(rules)
    write_json(folder.file(f"{prefix}tolerances.json"), tolerances)
    write_json(folder.file(f"{prefix}summary.json"), summarise(results))


def _write_frame_metrics(
    folder: OutputFolder,
    prefix: str,
    results: Mapping[str, SystemScores],
    scenes: list[str],
    conditions: Mapping[str, Column],
) -> None:
    scored = {system: own.frame_metrics for system, own in results.items() if own.frame_metrics}
    cells = [scenes, *(column.cells() for column in conditions.values())]
    tables = {
        "psd_roc.csv": (("scenario", "efpr", "etpr"), {s: own.curves for s, own in scored.items()}),
        "frame_metrics.csv": (COLUMNS, {system: own.rows for system, own in scored.items()}),
        "tradeoffs.csv": (CLASS_COLUMNS, {system: own.tradeoffs for system, own in scored.items()}),
        "tradeoff_curves.csv": (
            CURVE_COLUMNS,
            {system: own.tradeoff_curves for system, own in scored.items()},
        ),
        # A system with no events has no rows in scores.csv to say what it was tested on.
        "frame_scenes.csv": (
            ("scene", *conditions),
            {system: zip(*cells) for system in scored if not results[system].totals},
        ),
    }
    for name, (header, systems) in tables.items():
        if any(systems.values()):
            rows = ((system, *row) for system, own in systems.items() for row in own)
            write_csv(folder.file(prefix + name), ("system", *header), rows)
        else:
            folder.remove([prefix + name])


def _count(system: str, rules: Tolerances, task: tuple[Part, list[Column]]) -> _Counted:
    part, conditions = task
    evaluation, clips = part.evaluate(rules), part.reference.files
    measures = map(Column.of, evaluation.file_measures().values())
    tables = [
        (np.arange(len(clips)), [*conditions, *measures]),
        (evaluation.tracks.file, _class_scores(evaluation)),
        _matches(evaluation),
    ]
    texts = [
        format_columns([Column([system], np.zeros_like(clip)), Column(clips, clip), *columns])
        for clip, columns in tables
    ]
    return _Counted(evaluation.totals(), evaluation.confusions(), texts)


def _class_scores(evaluation: Evaluation) -> list[Column]:
    counts = (getattr(evaluation.counts[kind], n) for kind in KINDS for n in _COUNTS)
    return [Column(evaluation.reference.labels, evaluation.tracks.label), *map(Column.of, counts)]


def _matches(evaluation: Evaluation) -> tuple[Any, list[Column]]:
    clip, outcome, pairs = evaluation.match_rows("onset")
    columns = [Column(OUTCOMES, outcome)]
    for events, rows in zip((evaluation.reference, evaluation.estimate), pairs):
        columns.append(Column([*events.labels, ""], np.append(events.label, -1)[rows]))
        columns += [Column.of(np.append(t, np.nan)[rows]) for t in (events.onset, events.offset)]
    return clip, columns


def _confusions(system: str, counts: Counter[Any], labels: list[str]) -> list[tuple[Any, ...]]:
    place = {label: place for place, label in enumerate([*labels, None])}
    pairs = sorted(counts, key=lambda pair: (place[pair[0]], place[pair[1]]))
    return [(system, *pair, counts[pair]) for pair in pairs]
