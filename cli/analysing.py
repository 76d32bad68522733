"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import typer

from .app import Output, app


@app.command()
def analyze(
    scores: Annotated[Path, typer.Argument(help="A score table, or the folder of a run.")],
    output: Output,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The column to compare.  [default: onset_f_macro, score]"
        ),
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
        float, typer.Option(metavar="X", help="The difference that a next study should detect.")
    ] = 0.02,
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
        difference=difference,
    )
    typer.echo(f"{report.ranking_text()}\n\nReport: {report.path}")
