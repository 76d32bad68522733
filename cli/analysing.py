"""The commands that write a report, and that show results in the browser."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .app import Output, app, pairs

_IS_WORSE = 3
"""The exit status, which scripts can tell from that of an error."""
Audio = Annotated[
    Path | None, typer.Option(metavar="PATH", help="The recordings, if the folder has no audio.")
]


@app.command()
def analyze(
    scores: Annotated[list[Path], typer.Argument(help="A score table, or the folders of runs.")],
    output: Output,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The column to compare.  [default: onset_f_macro, score]"
        ),
    ] = None,
    better: Annotated[
        str | None,
        typer.Option(metavar="higher|lower", help="For a metric whose name does not tell."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The system to set the others against.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A system to leave out. Repeatable.")
    ] = None,
    factor: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column that is a factor. Repeatable.  [default: all]"),
    ] = None,
    difference: Annotated[
        float | None,
        typer.Option(metavar="X", help="What a next study should detect.  [default: 2 points]"),
    ] = None,
    criterion: Annotated[
        float | None,
        typer.Option(metavar="X", help="The score at an EBR threshold.  [default: 50 %]"),
    ] = None,
    check: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Exit with 3 if this system is worse than the baseline."),
    ] = None,
    margin: Annotated[float, typer.Option(metavar="X", help="The loss that --check allows.")] = 0,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="The column for system or scene. Repeatable."),
    ] = None,
    audio: Audio = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
) -> None:
    """Write the significance report for any table of scores."""
    from .. import analysis

    report = analysis.analyze(
        scores,
        output,
        metric=metric,
        baseline=baseline,
        exclude=exclude or (),
        factors=factor or None,
        better=better,
        difference=difference,
        criterion=criterion,
        check=check,
        margin=margin,
        columns=pairs("--column", "ROLE=NAME", column),
        audio=audio,
    )
    if as_json:
        typer.echo(json.dumps(report.verdict(), indent=2))
    else:
        typer.echo(f"{report.ranking_text()}\n\nReport: {report.path}")
    if report.check and report.check.verdict == "worse":
        raise typer.Exit(_IS_WORSE)


@app.command()
def view(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The output of run, crossval, detect or score.")
    ],
    audio: Audio = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="[default: 8765, or any that is free]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the address, and not only print it.")] = True,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only write the reviewed detections, as Raven tables."),
    ] = None,
) -> None:
    """See and hear the results in the browser, and review detections."""
    from .. import study

    if export:
        typer.echo(f"Tables: {study.export_review(folder, export, audio=audio)}")
    else:
        typer.echo("Open this address. Ctrl-C stops the viewer.", err=True)
        study.view(folder, audio=audio, port=port, browser=browser)
