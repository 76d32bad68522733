"""Runs systems over audio files, doing only what is missing or stale."""

import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ..common.audio import audio_info
from ..common.errors import SedbenchError
from ..common.executor import Executor, batched
from ..common.files import digest, file_digest, version
from ..common.output import OutputFolder
from ..common.progress import progress
from ..common.units import Seconds
from . import supervision
from .saved_models import MODEL_FILES
from .session import Fitted, Places
from .supervision import Assignment, Clip, Job, Result
from .systems import System
from .training import Curriculum

# A task pays for starting a process, and its results reach the ledger only when it ends.
_MOST_AUDIO_PER_TASK: Seconds = 3600
_CLIPS_PER_HASHING_TASK = 256


@dataclass
class Outcome:
    """What became of a system. If it has an `error`, its detections are incomplete."""

    system: System
    log: str
    fitted: Fitted | None = None
    assignments: dict[str, Assignment] = field(default_factory=dict)
    """Where the events and frame scores of each clip are."""
    seconds: dict[str, Seconds] = field(default_factory=dict)
    error: str | None = None
    inputs: str = ""
    """A digest of all that its answers depend on, but for the audio."""


class DetectorError(SedbenchError):
    """Some systems failed. All that the others gave has been written."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def read_clips(paths: Mapping[str, str], executor: Executor) -> list[Clip]:
    batches = batched(paths.items(), _CLIPS_PER_HASHING_TASK)
    return [clip for batch in executor.map(_read_batch, batches) for clip in batch]


def raise_failures(outcomes: Sequence[Outcome], folder: Path, result: Any = None) -> None:
    lines = [
        f"{outcome.system.name} failed on {outcome.error}"
        + (f" Its log is {folder / outcome.log}" if outcome.log else "")
        for outcome in outcomes
        if outcome.error
    ]
    if lines:
        raise DetectorError("\n".join(lines), result)


@dataclass
class Harness:
    output: OutputFolder
    executor: Executor
    clips: list[Clip]
    curriculum: Curriculum | None
    seed: int = 0
    kind: str = "onset"
    """The kind of metric that decoders are tuned for."""
    detections: str = "detections/"
    """Where each system's folder of events goes."""
    keeps_frame_scores: bool = True

    def run(self, systems: Sequence[System]) -> list[Outcome]:
        """The outcomes in the same order. A system of finished outputs has nothing to run."""
        runnable = [system for system in systems if system.source.kind != "outputs"]
        self._fingerprints = {system.name: system.fingerprint() for system in runnable}
        outcomes = {system.name: self._outcome(system) for system in runnable}
        self._shares_features = sum(system.is_bundled for system in systems) > 1
        self._scratch = self.output.private / "scratch"
        self._scratch.mkdir(exist_ok=True)
        self._logging: set[str] = set()
        try:
            self._fit(outcomes)
            self._detect(outcomes)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
        for system in systems:
            self.output.sweep(f"detect/{system.file_name}/")
        self._sweep_others()
        return [outcomes.get(system.name) or Outcome(system, "") for system in systems]

    def _sweep_others(self) -> None:
        """Systems that are no longer asked for keep their results until the audio changes."""
        audio = digest(sorted((clip.name, clip.sha256) for clip in self.clips))
        if not self.output.recall("audio", audio):
            self.output.sweep("detect/")
            self.output.record([("audio", audio, True)])

    def _outcome(self, system: System) -> Outcome:
        """The system as the ledger knows it."""
        outcome = Outcome(system, f"logs/{system.file_name}.log")
        # In an order that says nothing of their conditions.
        for clip in sorted(self.clips, key=lambda clip: clip.sha256):
            events, *scores = (self.output.path / name for name in self._files(system, clip))
            outcome.assignments[clip.name] = Assignment(clip, events, next(iter(scores), None))
        if recorded := self.output.recall(*self._fit_step(system)):
            fitted = Fitted(*recorded)
            code = fitted.code.items()
            if all(Path(path).is_file() and file_digest(path) == sha for path, sha in code):
                self._adopt(outcome, fitted)
        return outcome

    def _adopt(self, outcome: Outcome, fitted: Fitted) -> None:
        """Note how the system is fitted, and which clips it has already done in that state."""
        material = self._fit_step(outcome.system)[1] if fitted.learnt else self.seed
        outcome.fitted = fitted
        outcome.inputs = digest(
            self._fingerprints[outcome.system.name], sorted(fitted.code.values()), material
        )
        for clip in self.clips:
            if (seconds := self.output.recall(*self._detect_step(outcome, clip))) is not None:
                outcome.seconds[clip.name] = seconds

    def _fit(self, outcomes: dict[str, Outcome]) -> None:
        due = [
            outcome
            for outcome in outcomes.values()
            if not outcome.fitted or (not outcome.fitted.is_saved and self._missing(outcome))
        ]
        task = partial(supervision.fit, self.curriculum, self.kind)
        due.sort(key=lambda outcome: -outcome.system.fit_threads)
        with progress("Fitting systems", len(due)) as advance:
            for threads, group in groupby(due, lambda outcome: outcome.system.fit_threads):
                jobs = [self._fit_job(outcome) for outcome in group]
                ahead = len(jobs) if threads == 1 else max(1, self.executor.jobs // threads)
                for result in self.executor.map(task, jobs, supervises=True, ahead=ahead):
                    outcome = outcomes[result.system]
                    if result.fitted:
                        self.output.record([(*self._fit_step(outcome.system), result.fitted)])
                        self._adopt(outcome, result.fitted)
                    self._note(outcome, result)
                    advance(1)

    def _fit_job(self, outcome: Outcome) -> Job:
        system = outcome.system
        self.output.claim({self._fit_step(system)[0]: self._state_files(system)})
        # Only fitting shows whether the old detections still hold, so they stay for now.
        steps = {self._detect_step(outcome, c)[0]: self._files(system, c) for c in self.clips}
        self.output.claim(steps, keep=True)
        outcome.fitted, outcome.seconds = None, {}
        return self._job(outcome, list(outcome.assignments.values()))

    def _detect(self, outcomes: dict[str, Outcome]) -> None:
        due = [each for each in outcomes.values() if not each.error and self._missing(each)]
        with progress("Detecting", sum(len(self._missing(each)) for each in due)) as advance:
            tasks = self._detect_tasks(due)
            for result in self.executor.map(supervision.detect, tasks, supervises=True):
                self._note(outcomes[result.system], result)
                advance(len(result.seconds))
        # What a failed system wrote under an earlier recipe must not pass for its answer now.
        for outcome in outcomes.values():
            self._claim(outcome, self._missing(outcome))

    def _detect_tasks(self, due: list[Outcome]) -> Iterator[tuple[Job, Fitted]]:
        for outcome in due:
            missing = self._missing(outcome)
            audio = sum(assignment.clip.duration for assignment in missing)
            tasks = max(self.executor.jobs, math.ceil(audio / _MOST_AUDIO_PER_TASK))
            for batch in batched(missing, math.ceil(len(missing) / tasks)):
                if outcome.fitted and not outcome.error:
                    self._claim(outcome, batch)
                    yield self._job(outcome, batch), outcome.fitted

    def _claim(self, outcome: Outcome, assignments: list[Assignment]) -> None:
        clips = [assignment.clip for assignment in assignments]
        files = partial(self._files, outcome.system)
        self.output.claim({self._detect_step(outcome, clip)[0]: files(clip) for clip in clips})

    def _note(self, outcome: Outcome, result: Result) -> None:
        self.output.record(
            (*self._detect_step(outcome, outcome.assignments[name].clip), seconds)
            for name, seconds in result.seconds.items()
        )
        outcome.seconds |= result.seconds
        outcome.error = outcome.error or result.error

    def _job(self, outcome: Outcome, assignments: list[Assignment]) -> Job:
        system = outcome.system
        if outcome.log not in self._logging:
            self._logging.add(outcome.log)
            self.output.file(outcome.log)
        state = self.output.path / self._state_files(system)[0]
        places = Places(
            state.parent if system.is_bundled else state, self._scratch, self._shares_features
        )
        return Job(system, places, self.seed, self.output.path / outcome.log, assignments)

    def _missing(self, outcome: Outcome) -> list[Assignment]:
        return [each for name, each in outcome.assignments.items() if name not in outcome.seconds]

    def _fit_step(self, system: System) -> tuple[str, str]:
        material = self.curriculum and self.curriculum.key
        inputs = digest(version(), self._fingerprints[system.name], material, self.kind, self.seed)
        return f"fit/{system.file_name}/", inputs

    def _detect_step(self, outcome: Outcome, clip: Clip) -> tuple[str, str]:
        step = f"detect/{outcome.system.file_name}/{clip.name}"
        return step, digest(outcome.inputs, clip.sha256, self.detections, self.keeps_frame_scores)

    def _state_files(self, system: System) -> list[str]:
        if system.is_bundled:
            return [f"models/{system.file_name}/{name}" for name in MODEL_FILES]
        return [f".sedbench/fitted/{system.file_name}.pickle"]

    def _files(self, system: System, clip: Clip) -> list[str]:
        events = f"{self.detections}{system.file_name}/{clip.name}.txt"
        scores = f".sedbench/frame_scores/{system.file_name}/{clip.name}.npz"
        return [events, scores] if self.keeps_frame_scores else [events]


def _read_batch(paths: list[tuple[str, str]]) -> list[Clip]:
    clips = []
    for name, path in paths:
        if not (duration := audio_info(path).duration):
            raise SedbenchError(f"{path} is empty.")
        clips.append(Clip(name, str(Path(path).absolute()), file_digest(path), duration))
    return clips
