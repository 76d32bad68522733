"""The commands that make scenes and run detectors."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import study
from .app import Jobs, Output, Scheduler, app

Recipe = Annotated[str, typer.Argument(metavar="RECIPE", help="A bundled name or a TOML file.")]
Sounds = Annotated[Path | None, typer.Option(metavar="PATH", help="A folder of isolated sounds.")]
Backgrounds = Annotated[Path | None, typer.Option(metavar="PATH", help="A file or a folder.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides every random draw.")]
Detectors = Annotated[
    list[str] | None,
    typer.Option("--detector", metavar="[NAME=]SPEC", help="In place of the recipe's. Repeatable."),
]
MoreDetectors = Annotated[
    list[str] | None,
    typer.Option("--add-detector", metavar="[NAME=]SPEC", help="Beside the recipe's. Repeatable."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change any key of the recipe. Repeatable."),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Run the code that a folder from someone else holds.")
]


@app.command()
def run(
    recipe: Recipe,
    output: Output,
    sounds: Sounds = None,
    backgrounds: Backgrounds = None,
    detectors: Detectors = None,
    more: MoreDetectors = None,
    seed: Seed = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    trust: Trust = False,
) -> None:
    """Run the whole study: scenes, detectors, scores and the report."""
    options = _options(
        settings, sounds=sounds, backgrounds=backgrounds, seed=seed, detectors=detectors
    )
    _show_even_if_some_fail(
        _show_ranking,
        study.run,
        recipe,
        output,
        add_detectors=more or (),
        jobs=jobs,
        scheduler=scheduler,
        trust=trust,
        **options,
    )


@app.command()
def simulate(
    recipe: Recipe,
    output: Output,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Only this split.")] = None,
    sounds: Sounds = None,
    backgrounds: Backgrounds = None,
    seed: Seed = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a recipe's scenes."""
    options = _options(settings, sounds=sounds, backgrounds=backgrounds, seed=seed)
    folders = study.simulate(recipe, output, split=split, jobs=jobs, scheduler=scheduler, **options)
    _show_folders(folders)


@app.command()
def render(
    jams: Annotated[list[Path], typer.Argument(metavar="JAMS...", help="Files or folders.")],
    output: Output,
    sounds: Sounds = None,
    backgrounds: Backgrounds = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="stems=true", help="Write stems too.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    trust: Trust = False,
) -> None:
    """Make audio again from scene descriptions, Scaper's too."""
    options = _options(settings)
    stems = options.pop("stems", False)
    if options or not isinstance(stems, bool):
        raise typer.BadParameter("render takes only stems=true or stems=false.", param_hint="--set")
    study.render(
        jams,
        output,
        sounds=sounds,
        backgrounds=backgrounds,
        stems=stems,
        trust=trust,
        jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo(f"Audio: {output / 'sound'}")


@app.command()
def detect(
    scenes: Annotated[Path, typer.Argument(metavar="SCENES", help="An audio file or folder.")],
    output: Output,
    detectors: Detectors = None,
    more: MoreDetectors = None,
    recipe: Annotated[
        str | None, typer.Option("--recipe", metavar="RECIPE", help="What to train with.")
    ] = None,
    sounds: Sounds = None,
    backgrounds: Backgrounds = None,
    seed: Seed = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    trust: Trust = False,
    raven: Annotated[bool, typer.Option("--raven", help="Also write Raven tables.")] = False,
    frame_scores: Annotated[
        bool, typer.Option("--frame-scores", help="Also write frame scores, which score reads.")
    ] = False,
) -> None:
    """Run detectors over any folder of audio."""
    options = _options(
        settings, sounds=sounds, backgrounds=backgrounds, seed=seed, detectors=detectors
    )
    _show_even_if_some_fail(
        _show_folders,
        study.detect,
        scenes,
        output,
        add_detectors=more or (),
        recipe=recipe,
        jobs=jobs,
        scheduler=scheduler,
        trust=trust,
        raven=raven,
        frame_scores=frame_scores,
        **options,
    )


@app.command()
def crossval(
    data_set: Annotated[
        str, typer.Argument(metavar="DATASET", help="A folder, or a TUT set's name.")
    ],
    output: Output,
    detectors: Detectors = None,
    more: MoreDetectors = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of the keys that --set takes.")
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    trust: Trust = False,
) -> None:
    """Cross-validate detectors or scene classifiers on recordings."""
    options = _options(settings, seed=seed, detectors=detectors, recipe=recipe)
    _show_even_if_some_fail(
        _show_ranking,
        study.crossval,
        data_set,
        output,
        add_detectors=more or (),
        jobs=jobs,
        scheduler=scheduler,
        trust=trust,
        **options,
    )


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="As -o.")] = None,
    output: Output = Path(),
    sounds: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Isolated sounds, or annotated recordings.")
    ] = None,
    annotations: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The recordings' events, if kept elsewhere.")
    ] = None,
    backgrounds: Backgrounds = None,
) -> None:
    """Write a commented recipe and a small detector to start from."""
    recipe, detector = study.init(
        folder or output, sounds=sounds, annotations=annotations, backgrounds=backgrounds
    )
    typer.echo(f"Wrote {recipe} and {detector}\nNext: sedbench run {recipe} -o runs/first")


@app.command("list")
def list_bundled() -> None:
    """Show the bundled recipes and detectors."""
    for heading, entries in study.catalogue().items():
        typer.echo(heading.capitalize())
        for name, description in entries.items():
            typer.echo(f"  {name:<20}{description}".rstrip())


def _show_folders(folders: dict[str, Path]) -> None:
    for name, folder in folders.items():
        typer.echo(f"{name}: {folder}")


def _show_ranking(result: Any) -> None:
    typer.echo(f"{result.report.ranking_text()}\n\nReport: {result.report.path}")


def _show_even_if_some_fail(
    show: Callable[[Any], None], function: Callable[..., Any], *arguments: Any, **options: Any
) -> None:
    from ..benchmark.harness import DetectorError

    result = None
    try:
        result = function(*arguments, **options)
    except DetectorError as error:
        result = error.result
        raise
    finally:
        if result:
            show(result)


def _options(settings: list[str] | None, **named: Any) -> dict[str, Any]:
    """The recipe's keys that --set and the options with their own names change."""
    from ..study.recipes import parse_settings

    options = parse_settings(settings or ())
    not_keys = {"jobs", "scheduler", "output", "recipe", "split", "scenes", "trust"}
    if wrong := not_keys & set(options):
        raise typer.BadParameter(
            f"{min(wrong)} is an option, and no key of a recipe.", param_hint="--set"
        )
    given = {key: value for key, value in named.items() if value is not None}
    # A named option wins over --set, and comes first so that --set can change a key within it.
    return given | options | given
