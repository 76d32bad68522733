"""The `score` command."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .. import study
from .app import Jobs, Scheduler, app, pairs

_SHOWN = (
    "onset_f onset_f_macro onset_er event_f event_f_macro event_er "
    "segment_f segment_f_macro segment_er intersection_f psds1 psds2 mpauc "
    "average_precision recall_at_budget"
)
_of_outputs = partial(Option, rich_help_panel="Reading the outputs")
_of_reference = partial(
    Option, rich_help_panel="Reading the reference", help="The same, for the reference."
)


@app.command()
def score(
    reference: Annotated[
        Path, Argument(help="One clip's annotation, a folder of those, or one table of all clips.")
    ],
    estimates: Annotated[
        list[str],
        Argument(
            metavar="ESTIMATE...",
            help="Each system's output in the same forms, or its folder of frame scores. "
            "NAME=PATH names the system.",
        ),
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Write the score files, ready for analyze."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every metric, as JSON.")] = False,
    per_class: Annotated[bool, Option("--per-class", help="Also print each class.")] = False,
    collar: Annotated[float, Option(metavar="SECONDS", help="How far an onset may be off.")] = 0.2,
    offset_ratio: Annotated[
        float, Option(metavar="SHARE", help="How far an offset may be off, by the event's length.")
    ] = 0.5,
    segment: Annotated[float, Option(metavar="SECONDS", help="The length of a segment.")] = 1.0,
    dtc: Annotated[
        float, Option(metavar="SHARE", help="For intersection_f: of a detection, on events.")
    ] = 0.5,
    gtc: Annotated[
        float, Option(metavar="SHARE", help="For intersection_f: of an event, detected.")
    ] = 0.5,
    convention: Annotated[
        str, Option(metavar="exact|sed_eval", help="sed_eval gives that tool's F values.")
    ] = "exact",
    false_alarm_budget: Annotated[
        float, Option(metavar="RATE", help="For recall_at_budget: per class and hour.")
    ] = 10,
    wanted_recall: Annotated[
        float, Option(metavar="SHARE", help="For false_alarms_at_recall.")
    ] = 0.8,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="CLASS", help="Score only these. Repeatable.")
    ] = None,
    durations: Annotated[
        Path | None, Option(metavar="FILE", help="A table of filename and duration, for rates.")
    ] = None,
    operating_points: Annotated[
        bool,
        Option("--operating-points", help="PSDS from a folder of outputs at several thresholds."),
    ] = False,
    rename: Annotated[
        list[str] | None,
        Option("--map", metavar="OLD=NEW", help="Rename a label in the outputs. Repeatable."),
    ] = None,
    scenes: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of each clip's factors or recording, for scores.csv."),
    ] = None,
    shared_clips: Annotated[
        bool, Option("--shared-clips", help="Score only the clips that all sides have.")
    ] = False,
    format: Annotated[
        str | None, _of_outputs(metavar="NAME", help="Such as raven.  [default: as recognised]")
    ] = None,
    column: Annotated[
        list[str] | None,
        _of_outputs(
            metavar="ROLE=NAME",
            help="The column, by name or number, for onset, offset, duration, label, file, "
            "confidence or presence. Repeatable.",
        ),
    ] = None,
    label: Annotated[
        str | None, _of_outputs(metavar="CLASS", help="The class of events that have none.")
    ] = None,
    min_confidence: Annotated[
        float | None, _of_outputs(metavar="X", help="Drop the rows with a lower confidence.")
    ] = None,
    reference_format: Annotated[str | None, _of_reference(metavar="NAME")] = None,
    reference_column: Annotated[list[str] | None, _of_reference(metavar="ROLE=NAME")] = None,
    reference_label: Annotated[str | None, _of_reference(metavar="CLASS")] = None,
    reference_min_confidence: Annotated[float | None, _of_reference(metavar="X")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Score the outputs of systems against a reference."""
    # Scoring has no linear algebra, and starting these threads takes longer than scoring a file.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    summary = study.score(
        reference,
        estimates,
        output,
        collar=collar,
        offset_ratio=offset_ratio,
        segment=segment,
        dtc=dtc,
        gtc=gtc,
        convention=convention,
        false_alarm_budget=false_alarm_budget,
        wanted_recall=wanted_recall,
        classes=classes or (),
        durations=durations,
        operating_points=operating_points,
        rename=pairs("--map", "OLD=NEW", rename),
        scenes=scenes,
        per_class=per_class,
        shared_clips=shared_clips,
        format=format,
        columns=pairs("--column", "ROLE=NAME", column),
        label=label,
        min_confidence=min_confidence,
        reference_format=reference_format,
        reference_columns=pairs("--reference-column", "ROLE=NAME", reference_column),
        reference_label=reference_label,
        reference_min_confidence=reference_min_confidence,
        jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo(json.dumps(summary, indent=2) if as_json else summary_table(summary))


def summary_table(summary: Mapping[str, Mapping[str, float | None]]) -> str:
    """The main metrics with a row for each system, under a header of kinds over measures."""
    metrics = [name for name in _SHOWN.split() if any(name in row for row in summary.values())]
    kinds, measures = zip(*(name.partition("_")[::2] for name in metrics))
    rows = [["", *kinds], ["system", *measures]]
    for system, values in summary.items():
        cells = ("-" if values.get(name) is None else f"{values[name]:.3f}" for name in metrics)
        rows.append([system, *cells])
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    )
