"""What the harness gives back: each system's detections and costs, or its failure."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import EventTable
from ...common.formats.csv_files import write_csv
from ...common.labels import name_key
from ...common.runtime.executor import Executor
from ...common.runtime.output import OutputFolder
from ...common.runtime.progress import log, progress
from ..scoring.frame_metrics import Sweeping
from ..scoring.outputs import OutputReader, read_folder
from ..scoring.parts import Output
from .clips import Clip
from .detection_files import DetectionFiles
from .stored_frame_metrics import frame_metrics_of_systems
from .systems.bundled_kinds import SavedModel
from .systems.outside_kinds import FinishedOutputs
from .systems.system import System
from .trials import Attempt


class DetectorError(SedbenchError):
    """Some systems failed. All that the others gave has been written, and is in `result`."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class Failure(NamedTuple):
    error: str
    log: str = ""


class Results:
    def __init__(
        self,
        systems: Sequence[System],
        attempts: Sequence[Attempt],
        clips: Sequence[Clip],
        files: DetectionFiles,
        output: OutputFolder,
        executor: Executor,
    ) -> None:
        self._systems = systems
        self._files = files
        self._output = output
        self._executor = executor
        self._attempts = {s.name: [a for a in attempts if a.system is s] for s in systems}
        self._clips = clips
        self._classifies = any(attempt.conditions.classifies for attempt in attempts)
        self.failures = {a.system.name: Failure(a.error, a.log) for a in attempts if a.error}
        self.unreadable: list[str] = []
        """What is wrong with each recording that was passed over."""

    @property
    def finished(self) -> list[System]:
        """The systems that have not failed in any trial."""
        return [system for system in self._systems if system.name not in self.failures]

    def has_detections(self, system: System) -> bool:
        return any(attempt.answered() for attempt in self._attempts[system.name])

    def outputs(
        self,
        sweeping: Sweeping,
        labels: Sequence[str],
        scored: Sequence[str] = (),
        name_of_test: str = "",
    ) -> Iterator[tuple[str, Output]]:
        """Of each finished system, for the clips of the sweeping's reference.

        A system whose output cannot be scored fails here. Of the study's `labels`, only those that
        are `scored` count, if any are given. Finished outputs have only the test with no name.
        """
        systems = [s for s in self.finished if self._attempts[s.name] or not name_of_test]
        attempts = {system.name: self._attempts[system.name] for system in systems}
        durations = {clip.name: clip.duration for clip in self._clips}
        with progress("Scoring systems", len(attempts)) as advance:
            swept = frame_metrics_of_systems(
                sweeping, name_of_test, attempts, self._output, self._executor
            )
            for system in systems:
                try:
                    events = self._events(system, sweeping.reference, labels)
                    _check_labels(system.name, events, labels)
                except SedbenchError as error:
                    logs = [attempt.log for attempt in attempts[system.name]]
                    self.failures[system.name] = Failure(f"its outputs: {error}", *logs[:1])
                else:
                    events, own = events.of_classes(scored), swept.get(system.name)
                    if not (own or self._classifies):
                        own = sweeping.of_events(events, durations)
                    yield system.name, Output(events, own)
                advance(1)

    def write_costs(self) -> None:
        rows = []
        for system in self.finished:
            attempts = self._attempts[system.name]
            answered = [pair for attempt in attempts for pair in attempt.answered()]
            if answered:
                fitting = sum(attempt.fit.seconds for attempt in attempts if attempt.fit)
                tuning = sum(attempt.tuning_seconds for attempt in attempts)
                detecting = sum(answer.seconds for _, answer in answered)
                audio = sum(clip.duration for clip, _ in answered)
                seconds = (round(value, 4) for value in (fitting, tuning, detecting, audio))
                rows.append([system.name, *seconds, detecting / audio])
        times = [f"{step}_seconds" for step in ("fit", "tune", "detect", "audio")]
        write_csv(self._output.file("costs.csv"), ["system", *times, "real_time_factor"], rows)

    def describe(self) -> dict[str, Any]:
        """What run.json says of the systems."""
        attempts = [attempt for system in self.finished for attempt in self._attempts[system.name]]
        return {
            "fits": {
                a.name: {"id": a.fit.id, "versions": a.fit.versions} for a in attempts if a.fit
            },
            "decoders": {a.name: asdict(a.decoder) for a in attempts if a.decoder},
            "given_thresholds": [
                system.name
                for system in self.finished
                if system.threshold is not None or isinstance(system.kind, SavedModel)
            ],
            "unknown_material": [
                system.name
                for system in self.finished
                if isinstance(kind := system.kind, SavedModel)
                and kind.description.training_material is None
            ],
            "sweeps": {
                system.name: self._sweep(system) for system in self.finished if system.sweep
            },
            "failures": {name: failure._asdict() for name, failure in self.failures.items()},
        }

    def _sweep(self, system: System) -> dict[str, Any]:
        [(setting, values)] = system.model_dump(mode="json", fallback=repr)["sweep"].items()
        chosen = (attempt.chosen_from for attempt in self._attempts[system.name])
        return {
            "setting": setting,
            "values": {variant.name: value for variant, value in zip(system.variants, values)},
            "chosen": [variant.name for variant in chosen if variant],
        }

    def raise_failures(self, result: Any) -> None:
        """Raise DetectorError, with this `result`, if any system or recording failed."""
        lines = list(map(self.problem_of, self.failures))
        if self.unreadable:
            lines += ["These recordings were left out:", *sorted(set(self.unreadable))]
        if lines:
            raise DetectorError("\n".join(lines), result)

    def problem_of(self, system: str) -> str:
        error, log = self.failures[system]
        return f"{system} failed on {error}" + (
            f" Its log is {self._output.path / log}" if log else ""
        )

    def _events(self, system: System, reference: EventTable, labels: Sequence[str]) -> EventTable:
        spread, kind = self._executor.map, system.kind
        if isinstance(kind, FinishedOutputs):
            reader = OutputReader(reference, False, None, {}, spread, reading=kind.reading)
            events = reader.read(kind.path).events
            if events is None:
                raise SedbenchError("they are frame scores, not events.")
            if renaming := system.renaming(labels):
                renamed = {clip: renaming.events(own) for clip, own in events.by_file().items()}
                return EventTable.from_events(renamed)
            return events
        tested = set(reference.files)
        clips = (clip for clip in self._clips if clip.name in tested)
        paths = [(clip.name, self._output.locate(self._files.name(system, clip))) for clip in clips]
        return read_folder(paths, spread)


def _check_labels(system: str, estimate: EventTable, labels: Sequence[str]) -> None:
    """Name the labels that are no class. With none but those, a score of 0 would mislead."""
    known = set(map(name_key, labels))
    unknown = sorted(label for label in estimate.labels if name_key(label) not in known)
    if not unknown:
        return
    problem = f"no class is called {listing(map(repr, unknown))}.{suggestion(unknown[0], labels)}"
    if len(unknown) == len(estimate.labels):
        raise SedbenchError(problem)
    log.warning("%s: %s Such answers count as wrong.", system, problem)
