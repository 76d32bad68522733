"""A trial: one system, fitted once and run over some clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...common.errors import SedbenchError
from ...common.files import digest, safe_name, version
from ...common.units import Seconds
from ..training import Curriculum
from .clips import Clip
from .saved_models import MODEL_FILES
from .session import Fitted
from .systems import System


class DetectorError(SedbenchError):
    """Some systems failed. All that the others gave has been written, and is in `result`."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass
class Trial:
    system: System
    clips: Sequence[Clip]
    curriculum: Curriculum | None
    fold: str = ""

    fitted: Fitted | None = None
    inputs: str = ""
    """A digest of all that its answers depend on, but for the audio."""
    seconds: dict[str, Seconds] = field(default_factory=dict)
    """The detector's time for each clip that is done."""
    error: str | None = None

    def __post_init__(self) -> None:
        if self.curriculum:  # a detector hears its clips at the rate that it was trained at
            rate = self.curriculum.full.training.sample_rate
            self.clips = [
                c if c.sample_rate == rate else c._replace(sample_rate=rate) for c in self.clips
            ]

    @cached_property
    def name(self) -> str:
        return self.system.file_name + (f"/{safe_name(self.fold)}" if self.fold else "")

    @cached_property
    def fingerprint(self) -> str:
        return digest(version(), self.system.fingerprint())

    @property
    def log(self) -> str:
        return "" if self.system.source.kind == "outputs" else f"logs/{self.name}.log"

    @property
    def state_files(self) -> list[str]:
        """Where the fitted detector is kept."""
        if self.system.is_bundled:
            return [f"models/{self.name}/{file}" for file in MODEL_FILES]
        return [f".sedbench/fitted/{self.name}.pickle"]

    def missing(self) -> list[Clip]:
        """The clips still to do, in an order that says nothing of their conditions."""
        clips = (clip for clip in self.clips if clip.name not in self.seconds)
        return sorted(clips, key=lambda clip: clip.sha256)

    def needs_fitting(self) -> bool:
        return not self.fitted or (not self.fitted.is_saved and bool(self.missing()))


def describe_trials(trials: Sequence[Trial]) -> dict[str, Any]:
    """What run.json says of the systems."""
    return {
        "decoders": {
            "/".join(filter(None, (trial.system.name, trial.fold))): trial.fitted.decoder
            for trial in trials
            if trial.fitted and trial.fitted.decoder
        },
        "failures": {name: {"error": t.error, "log": t.log} for name, t in _failed(trials).items()},
    }


def raise_failures(trials: Sequence[Trial], folder: Path, result: Any = None) -> None:
    lines = [
        f"{name} failed on {trial.error}" + f" Its log is {folder / trial.log}" * bool(trial.log)
        for name, trial in _failed(trials).items()
    ]
    if lines:
        raise DetectorError("\n".join(lines), result)


def finished_systems(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """The trials of each system that has not failed in any."""
    failed = _failed(trials)
    systems: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.system.name not in failed:
            systems.setdefault(trial.system.name, []).append(trial)
    return systems


def _failed(trials: Sequence[Trial]) -> dict[str, Trial]:
    return {trial.system.name: trial for trial in trials if trial.error}
