"""The harness's tasks. Each starts a process for one detector, and survives whatever that does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..common.errors import SedbenchError
from ..common.units import Seconds
from ..common.worker import Worker
from . import session
from .session import Fitted, Places
from .systems import System
from .training import Curriculum

_FIT_TIME_LIMIT: Seconds = 24 * 3600
_LEAST_TIME_LIMIT: Seconds = 300
_TIME_LIMIT_PER_SECOND_OF_AUDIO = 10


class Clip(NamedTuple):
    name: str
    path: str
    sha256: str
    duration: Seconds


class Assignment(NamedTuple):
    clip: Clip
    events: Path
    frame_scores: Path | None


class Job(NamedTuple):
    system: System
    places: Places
    seed: int
    log: Path
    assignments: list[Assignment]


@dataclass
class Result:
    """How far a task came."""

    system: str
    fitted: Fitted | None = None
    seconds: dict[str, Seconds] = field(default_factory=dict)
    """The detector's time for each clip that it finished."""
    error: str | None = None


def fit(curriculum: Curriculum | None, kind: str, job: Job) -> Result:
    """Fit and tune. The assignments are done here only if the detector cannot be saved."""
    limit = job.system.fit_time_limit or _FIT_TIME_LIMIT
    longest = max((assignment.clip.duration for assignment in job.assignments), default=0)
    with _supervised(job, job.system.fit_threads) as detector:
        for index in range(detector.call("fit", curriculum, doing="fitting", limit=limit)):
            doing = "a development scene"
            if not detector.call("rehearse", index, doing=doing, limit=_limit(job, longest)):
                break
        fitted = detector.result.fitted = detector.call("finish", kind, doing="tuning", limit=limit)
        if not fitted.is_saved:
            _detect_all(detector, job)
    return detector.result


def detect(task: tuple[Job, Fitted]) -> Result:
    job, fitted = task
    with _supervised(job, threads=1) as detector:
        detector.call("restore", fitted, doing="loading", limit=_LEAST_TIME_LIMIT * 4)
        _detect_all(detector, job)
    return detector.result


class _Supervised:
    def __init__(self, job: Job, worker: Worker) -> None:
        self.result, self.doing = Result(job.system.name), "loading"
        self._job, self._worker, self._has_begun = job, worker, False

    def call(self, method: str, *arguments: Any, doing: str, limit: Seconds) -> Any:
        if not self._has_begun:
            job, self._has_begun = self._job, True
            self._worker.call(session.begin, job.system, job.places, job.seed, time_limit=limit)
        self.doing = doing
        return self._worker.call(session.call, method, *arguments, time_limit=limit)


@contextmanager
def _supervised(job: Job, threads: int) -> Iterator[_Supervised]:
    """Turns a failure into the result's error, and the last line of the log."""
    with job.log.open("ab", buffering=0) as log, Worker(log, threads) as worker:
        detector = _Supervised(job, worker)
        try:
            yield detector
        except SedbenchError as error:
            detector.result.error = f"{detector.doing}: {str(error).rstrip('.')}."
            log.write(f"Failed on {detector.result.error}\n".encode())


def _detect_all(detector: _Supervised, job: Job) -> None:
    for clip, events, scores in job.assignments:
        detector.result.seconds[clip.name] = detector.call(
            "detect", clip.path, events, scores, doing=clip.name, limit=_limit(job, clip.duration)
        )


def _limit(job: Job, duration: Seconds) -> Seconds:
    default = max(_LEAST_TIME_LIMIT, _TIME_LIMIT_PER_SECOND_OF_AUDIO * duration)
    return job.system.time_limit or default
