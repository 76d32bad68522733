"""A split on disk: its scenes, and the tables that list them."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...common.audio import ENCODINGS
from ...common.files import clip_name, code_digest, digest, read_text, version, writing_text
from ...common.formats.annotations import format_events, quoted
from ...common.formats.csv_files import write_rows
from ...common.runtime.executor import Executor
from ...common.runtime.output import OutputFolder, require_space
from ...common.runtime.progress import progress
from ..layout.layouts import Layout, Split
from ..scene import Scene, Source
from .scene_files import Destination, write_layouts

# Tasks are sized by the work alone, so that nothing written depends on the number of jobs.
_SAMPLES_PER_TASK = 12_000_000
_LAYOUTS_PER_TASK = 64
_LAYOUTS_KEPT_IN_MEMORY = 2000
_LIBRARIES = ("numpy", "scipy", "soundfile", "soxr", "pyloudnorm", "python-stretch")


@dataclass
class _Job:
    layout: Layout
    step: str
    inputs: str
    measured: list[dict[str, Any]] | None


class SceneSet:
    """A split that has been checked, and can be written below `scenes/` in an output folder."""

    def __init__(self, split: Split, root: Path, library: Path | None = None) -> None:
        self.split = split
        self.destination = Destination(root, f"scenes/{split.name}/", split.recipe.stems, library)
        self.folder = root / self.destination.prefix
        self.missing_bytes = 0
        self.heard: set[str] = set()
        """The hashes of the files that its scenes hold."""
        kept = []
        is_new = not self.folder.exists()
        for number, layout in enumerate(split.checked(), 1):
            self.heard.update(source.sha256 for source in _sources(layout))
            for scene in layout.scenes:
                if is_new or not (root / self.destination.names(scene)[0]).exists():
                    self.missing_bytes += self.destination.size(scene)
            if number == len(split.versions):  # one replication is enough for a quick refusal
                require_space(root, self.missing_bytes * split.replications // 2)
            if len(split) <= _LAYOUTS_KEPT_IN_MEMORY:
                kept.append(layout)
        self.layouts: Iterable[Layout] = kept or split

    def write(self, output: OutputFolder, executor: Executor) -> None:
        """Write the scenes that are missing or stale, and the tables."""
        prefix = self.destination.prefix
        names = "scenes.csv", "ground_truth.tsv", "durations.tsv", "weak_labels.tsv"
        names += ("distractors.csv",) if self.split.side.distractors else ()
        with ExitStack() as stack:
            table, truth, durations, weak, *optional = (
                stack.enter_context(writing_text(output.file(prefix + name))) for name in names
            )
            advance = stack.enter_context(
                progress(f"Scenes of {self.split.name}", self.split.scene_count)
            )
            truth.write("filename\tonset\toffset\tevent_label\n")
            durations.write("filename\tduration\n")
            weak.write("filename\tevent_labels\n")
            for distractors in optional:
                write_rows(distractors, [["scene", "onset", "offset", "label", "scene_duration"]])
            for number, (scene, row) in enumerate(self._written(output, executor)):
                write_rows(table, [row.values()] if number else [row, row.values()])
                file = scene.name + ENCODINGS[scene.format].suffix
                truth.write(format_events(scene.annotation(), f"{file}\t") or f"{file}\t\t\t\n")
                durations.write(f"{file}\t{scene.duration}\n")
                labels = sorted({event.sound.label for event in scene.events})
                weak.write(f"{file}\t{quoted(','.join(labels))}\n")
                for distractors in optional:
                    times = scene.times(scene.distractors)
                    write_rows(distractors, ([scene.name, *each, scene.duration] for each in times))
                advance(1)

    def is_written(self, output: OutputFolder) -> bool:
        return all(job.measured is not None for jobs in self._batches(output) for job in jobs)

    def files(self, output: OutputFolder) -> tuple[dict[str, str], dict[str, str]]:
        """Once written, where the audio files and the annotations can be read, by scene."""
        # Drawing the layouts again would take far longer than reading their names back.
        prefix = self.destination.prefix
        rows = read_text(output.locate(f"{prefix}durations.tsv")).splitlines()[1:]
        names = {clip_name(name): name for name, _, _ in (row.rpartition("\t") for row in rows)}
        return (
            {scene: output.locate(f"{prefix}sound/{name}") for scene, name in names.items()},
            {scene: output.locate(f"{prefix}annotation/{scene}.txt") for scene in names},
        )

    def _written(
        self, output: OutputFolder, executor: Executor
    ) -> Iterator[tuple[Scene, dict[str, Any]]]:
        """Each scene in order, once it is on disk, with its row of scenes.csv."""
        queue: deque[list[_Job]] = deque()

        def tasks() -> Iterator[tuple[Path, list[list[Scene]]]]:
            for jobs in self._batches(output):
                queue.append(jobs)
                stale = [job for job in jobs if job.measured is None]
                root = output.claim({job.step: self._names(job.layout) for job in stale})
                yield root, [job.layout.scenes for job in stale]

        task = partial(write_layouts, self.destination)
        for measurements in executor.map(task, tasks()):
            jobs = queue.popleft()
            stale = [job for job in jobs if job.measured is None]
            for job, measured in zip(stale, measurements):
                job.measured = measured
            output.record((job.step, job.inputs, job.measured) for job in stale)
            for job in jobs:
                for scene, row, measured in zip(
                    job.layout.scenes, job.layout.rows, job.measured or ()
                ):
                    yield scene, row | measured

    def _batches(self, output: OutputFolder) -> Iterator[list[_Job]]:
        software = code_digest(), list(map(version, _LIBRARIES))
        jobs, samples = [], 0
        for layout in self.layouts:
            step = self.destination.prefix + layout.name
            paths = sorted(self.destination.source_name(source.path) for source in _sources(layout))
            inputs = digest(software, layout.scenes, self.destination.stems, paths)
            jobs.append(_Job(layout, step, inputs, output.recall(step, inputs)))
            samples += sum(map(_cost, layout.scenes))
            if samples >= _SAMPLES_PER_TASK or len(jobs) == _LAYOUTS_PER_TASK:
                yield jobs
                jobs, samples = [], 0
        if jobs:
            yield jobs

    def _names(self, layout: Layout) -> list[str]:
        return [name for scene in layout.scenes for name in self.destination.names(scene)]


def _sources(layout: Layout) -> set[Source]:
    placements = [each for scene in layout.scenes for each in scene.background + scene.foreground]
    steps = (step.value for scene in layout.scenes for step in scene.channel)
    rooms = {each.effects.reverb for each in placements if isinstance(each.effects.reverb, Source)}
    return (
        {each.sound.source for each in placements}
        | rooms
        | {value for value in steps if isinstance(value, Source)}
    )


def _cost(scene: Scene) -> int:
    """The work of rendering, in samples of plain mixing."""
    with_effects = sum(each.sound.length for each in scene.foreground if each.effects.are_slow)
    return scene.length * (1 + 20 * len(scene.channel)) + 50 * with_effects
