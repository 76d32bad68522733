"""The files that users get: each system's events, its saved model, and where they came from."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...common.errors import SedbenchError, counted
from ...common.files import code_digest, digest, write_text, writing
from ...common.formats.annotations import format_events
from ...common.runtime.executor import Executor, batched
from ...common.runtime.output import OutputFolder
from ...common.runtime.progress import log, progress
from ...common.units import Seconds
from .clips import Clip
from .decoder import Decoder
from .detection_tables import TABLES, DetectionTables
from .exports import Export
from .provenance import Origin, audio_of_old_run, write_provenance
from .store.answers import StoredAnswer
from .systems.bundled_kinds import Bundled
from .systems.saved_models import MODEL_FILES, read_description
from .systems.system import System
from .trials import Attempt

_STEPS = "detect/"
_CLIPS_PER_TASK = 500


class _File(NamedTuple):
    name: str
    step: str
    inputs: str
    answer: StoredAnswer
    duration: Seconds


class DetectionFiles:
    def __init__(
        self, output: OutputFolder, prefix: str, accumulates: bool, exports: Collection[Export]
    ) -> None:
        """A folder that `accumulates` keeps the detections in other audio, and tables of all."""
        self._output = output
        self._prefix = prefix
        self._accumulates = accumulates
        self._exports = exports

    def name(self, system: System, clip: Clip) -> str:
        name = clip.name.removeprefix(clip.test)
        return f"{clip.test}{self._prefix}{system.file_name}/{name}.txt"

    def check(self, attempts: Sequence[Attempt]) -> None:
        """Refuse now what could not be written once the work is done."""
        self._output.check_writable(TABLES if self._accumulates else TABLES[:1])
        for attempt in attempts:
            system, clips = attempt.system, attempt.trial.clips
            self._output.check_writable(self.name(system, clip) for clip in clips)
            self._output.check_writable(_model_files(attempt))
            for clip in clips if self._accumulates else ():
                self._refuse_namesake(system, clip)

    def write(self, attempts: Sequence[Attempt], clips: Sequence[Clip], executor: Executor) -> None:
        """Write the results of these attempts. `clips` are all those of the command."""
        origins: dict[str, Origin] = {}
        with progress("Writing the detections of systems", len(attempts)) as advance:
            for attempt in attempts:
                origins |= self._write_events(attempt, executor)
                self._write_model(attempt)
                advance(1)
        earlier = dict(self._earlier_results(clips))
        tables = DetectionTables(attempts, self._output, executor)
        if self._accumulates:
            _warn_of_mixed_fits(attempts, earlier)
            tables.write(earlier)
            tables.export(self._exports)
        else:
            tables.write_for_a_study()
        write_provenance(self._output, earlier | origins)

    def _write_events(self, attempt: Attempt, executor: Executor) -> dict[str, Origin]:
        assert attempt.fit
        output = self._output
        fit_id = attempt.fit.id
        version = attempt.fit.versions["sedbench"]
        decoding = digest(code_digest(), attempt.decoder)
        origins: dict[str, Origin] = {}
        due: list[_File] = []
        for clip, answer in attempt.answered():
            name, step = self.name(attempt.system, clip), _step(attempt.system, clip)
            path = self._audio_path(clip)
            span = (clip.start, clip.duration) if clip.is_piece else ()
            origins[name] = origin = Origin(path, clip.sha256, fit_id, version, *span)
            inputs = digest(decoding, answer.id, name, origin)
            if output.recall(step, inputs) is None:
                due.append(_File(name, step, inputs, answer, clip.duration))
        root = output.claim({file.step: [file.name] for file in due})
        task = partial(_write_events, root, attempt.decoder)
        list(executor.map(task, batched(due, _CLIPS_PER_TASK)))
        output.record((file.step, file.inputs, origins[file.name]) for file in due)
        return origins

    def _write_model(self, attempt: Attempt) -> None:
        fit, material = attempt.fit, attempt.trial.material
        if not (fit and fit.material and material and (names := _model_files(attempt))):
            return
        decoder = asdict(attempt.decoder) if attempt.decoder else None
        description = read_description(fit.state).completed(decoder, material.sources)
        step, inputs = f"fit/{attempt.file_name}/", digest(fit.folder.name, description)
        if not self._output.recall(step, inputs):
            folder = (self._output.claim({step: names}) / names[0]).parent
            with writing(folder / "weights.npz") as part:
                shutil.copyfile(fit.state / "weights.npz", part)
            description.write(folder)
            self._output.record([(step, inputs, True)])

    def _earlier_results(self, clips: Sequence[Clip]) -> Iterator[tuple[str, Origin]]:
        """Earlier results that are kept. In a study, those whose audio has changed are removed."""
        hashes = {clip.name: clip.sha256 for clip in clips}
        old_hash_of = audio_of_old_run(self._output.path)
        for step in self._output.leftovers(_STEPS):
            clip = step.split("/", 2)[2]
            origin = self._earlier_origin(step) or Origin("", old_hash_of(clip), "", "0.1.0")
            if not (self._accumulates or hashes.get(clip) == origin.audio_sha256):
                self._output.remove([step])
            elif self._output.earlier_result(step) is not None:
                names = self._output.earlier_files(step)
                yield next(name for name in names if name.endswith(".txt")), origin

    def _earlier_origin(self, step: str) -> Origin | None:
        result = self._output.earlier_result(step)
        return Origin(*result) if isinstance(result, list) else None  # 0.1.0 kept only a time

    def _refuse_namesake(self, system: System, clip: Clip) -> None:
        earlier = self._earlier_origin(_step(system, clip))
        if (
            earlier
            and earlier.audio_sha256 != clip.sha256
            and earlier.audio != self._audio_path(clip)
        ):
            raise SedbenchError(
                f"{self._output.path / self.name(system, clip)} holds the results for "
                f"{earlier.audio}, and {clip.path} has the same name. Choose another output "
                "folder, or give a folder that holds both recordings."
            )

    def _audio_path(self, clip: Clip) -> str:
        """A run's own scenes need none, as they move with it."""
        is_own = not self._accumulates and clip.path.startswith(f"{self._output.path}{os.sep}")
        return "" if is_own else clip.path


def _step(system: System, clip: Clip) -> str:
    return f"{_STEPS}{system.file_name}/{clip.name}"


def _model_files(attempt: Attempt) -> list[str]:
    if not isinstance(attempt.system.kind, Bundled):
        return []
    return [f"models/{attempt.file_name}/{name}" for name in MODEL_FILES]


def _write_events(root: Path, decoder: Decoder | None, files: list[_File]) -> None:
    for file in files:
        events = file.answer.read_events(decoder, file.duration)
        write_text(root / file.name, format_events(events))


def _warn_of_mixed_fits(attempts: Sequence[Attempt], earlier: dict[str, Origin]) -> None:
    fits = {attempt.system.file_name: attempt.fit.id for attempt in attempts if attempt.fit}
    folders = ((name.partition("/")[0], origin) for name, origin in earlier.items())
    others = Counter(f for f, origin in folders if fits.get(f, origin.fit) != origin.fit)
    for folder, count in others.items():
        log.warning(
            "%s/ also holds the results of an earlier version of this system, for %s. They were "
            "not made again. provenance.csv says which they are.",
            folder,
            counted(count, "other recording"),
        )
