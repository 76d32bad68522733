"""The files that hold scores, the same for a run and for `score -o DIR`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...common.files import write_json
from ...common.tables import write_csv
from ..metrics import Evaluation, Metrics, Psds
from .clip_tables import SceneTable, read_scene_table

if TYPE_CHECKING:  # its database is not loaded until there is something to write
    from ...common.output import OutputFolder

Summary = dict[str, Metrics]
"""Each system's metrics, pooled over all files."""

_Rows = Iterator[tuple[Any, ...]]
_CURVE_POINTS = 501
_EVENT_COLUMNS = ("label", "onset", "offset")


class SystemScores(NamedTuple):
    """A system that gave only frame scores or operating points has no evaluation."""

    evaluation: Evaluation | None
    psds: Psds | None = None

    def pooled(self) -> Metrics:
        return {name: value for part in self if part for name, value in part.pooled().items()}


def summarise(results: Mapping[str, SystemScores]) -> Summary:
    return {system: scores.pooled() for system, scores in results.items()}


def write_scores(
    output: "OutputFolder", results: Mapping[str, SystemScores], scenes: Path | None = None
) -> Summary:
    """Write every score file. The columns of the table `scenes` are joined into scores.csv."""
    evaluations = {name: scores.evaluation for name, scores in results.items() if scores.evaluation}
    curves = {name: scores.psds for name, scores in results.items() if scores.psds}
    clips = list(dict.fromkeys(clip for e in evaluations.values() for clip in e.reference.files))
    metrics = list(dict.fromkeys(name for e in evaluations.values() for name in e.pooled()))
    table = read_scene_table(scenes, clips, metrics) if scenes else SceneTable([], {})
    kinds = list(dict.fromkeys(kind for e in evaluations.values() for kind in e.counts))
    counts = [f"{kind}_{count}" for kind in kinds for count in ("tp", "fp", "fn")]
    sides = [f"{side}_{column}" for side in ("reference", "estimate") for column in _EVENT_COLUMNS]
    tables = {
        "scores.csv": (["scene", *table.columns, *metrics], lambda e: _scores(e, table, metrics)),
        "class_scores.csv": (["scene", "label", *counts], lambda e: _class_scores(e, kinds)),
        "matches.csv": (["scene", "outcome", *sides], _matches),
        "confusions.csv": (["reference_label", "estimate_label", "count"], _confusions),
    }
    for name, (header, rows_of) in tables.items():
        rows = ((system, *row) for system, e in evaluations.items() for row in rows_of(e))
        write_csv(output.file(name), ["system", *header], rows)
    if curves:
        rows = ((system, *row) for system, psds in curves.items() for row in _curves(psds))
        write_csv(output.file("psd_roc.csv"), ["system", "scenario", "efpr", "etpr"], rows)
    else:
        output.sweep("psd_roc.csv")
    summary = summarise(results)
    write_json(output.file("summary.json"), summary)
    return summary


def _scores(evaluation: Evaluation, table: SceneTable, metrics: list[str]) -> _Rows:
    for clip, values in evaluation.each_file():
        yield clip, *table.cells.get(clip, ()), *map(values.get, metrics)


def _class_scores(evaluation: Evaluation, kinds: list[str]) -> _Rows:
    events, tracks = evaluation.reference, evaluation.tracks
    counts = [evaluation.counts[kind] for kind in kinds]
    columns = [column for of_kind in counts for column in (of_kind.tp, of_kind.fp, of_kind.fn)]
    for row in np.column_stack([tracks.file, tracks.label, *columns]):
        file, label, *numbers = row.tolist()
        yield events.files[file], events.labels[label], *numbers


def _matches(evaluation: Evaluation) -> _Rows:
    for clip, outcome, *sides in evaluation.matches():
        wanted, found = ((e.label, e.onset, e.offset) if e else ("", "", "") for e in sides)
        yield clip, outcome, *wanted, *found


def _confusions(evaluation: Evaluation) -> _Rows:
    return ((*labels, count) for labels, count in evaluation.confusions().items())


def _curves(psds: Psds) -> _Rows:
    for scenario, curve in psds.curves.items():
        for point in np.column_stack(curve.thinned(_CURVE_POINTS)).tolist():
            yield scenario, *point
