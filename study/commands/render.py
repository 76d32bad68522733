"""`render`: audio again from scene descriptions."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...common.files import PathLike
from ...common.runtime.executor import open_executor
from ...common.runtime.trust import Trust
from ...simulator.render.from_jams import render_jams


def render(
    jams: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    sounds: PathLike | None = None,
    backgrounds: PathLike | None = None,
    stems: bool = False,
    trust: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[Path]:
    """Make audio again from the JAMS files of sedbench or Scaper.

    Args:
        jams: JAMS files, or folders of them.
        output: The folder to write to.
        sounds: A folder in which to look for the sounds, if they have moved.
        backgrounds: The same for the backgrounds.
        stems: Whether to write the background and each event as well.
        trust: Whether to run a channel's function that someone else's JAMS file names.
        jobs: How many processes to use. By default there is one for each core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        The paths of the audio files.

    Example:
        render("runs/demo/scenes/test/jams", "again", stems=True)
    """
    paths = [jams] if isinstance(jams, str | os.PathLike) else jams
    libraries = [library for library in (sounds, backgrounds) if library]
    with open_executor(jobs, scheduler) as executor:
        return render_jams(paths, output, libraries, stems, executor, Trust.of_user(trust))
