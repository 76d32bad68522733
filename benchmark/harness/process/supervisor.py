"""The harness's tasks. Each starts a process for one detector, and survives whatever that does."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ....common.errors import SedbenchError, as_sentence
from ....common.runtime.capped_log import CappedLog
from ....common.runtime.worker import InProcessWorker, Worker
from ....common.units import Seconds
from ..clips import AnyClip
from ..store.answers import Pack
from ..store.fits import Fit
from ..systems.kind import MistakeError
from . import session
from .answering import Part
from .job import Job, Outcome

_FIT_TIME_LIMIT: Seconds = 24 * 3600
_LEAST_TIME_LIMIT: Seconds = 300
_TIME_LIMIT_PER_SECOND_OF_AUDIO = 10
_AUDIO_THAT_NEEDS_PROGRESS: Seconds = 600
# A kill or a loss of power costs the answers of one pack.
_SECONDS_PER_PACK = 20
_BYTES_PER_PACK = 32_000_000


def check_loading(job: Job) -> None:
    """Refuse a mistake in a system's spec or settings. Its other faults show when it runs."""
    with _supervised(job) as detector:
        detector.load()


def work(job: Job, advance: Callable[[Seconds], None] | None = None) -> Outcome:
    """`advance` is told of each stretch of audio that is done."""
    with _supervised(job) as detector:
        if detector.load() and not job.has_gpu:
            detector.outcome.needs_gpu = True
        elif job.fit:
            detector.call("loading", "restore")
            detector.answer_clips(job.fit, advance)
        else:
            fit = detector.outcome.fit = detector.call("fitting", "train")
            # Later jobs share out the clips, unless there is nothing to share.
            is_short = sum(clip.duration for clip in job.clips) < _AUDIO_THAT_NEEDS_PROGRESS
            is_trivial = not fit.material and len(job.clips) == job.threads == 1 and is_short
            if not fit.is_saved or fit.uses_gpu or is_trivial:
                detector.answer_clips(fit, advance)
    return detector.outcome


class _Supervised:
    def __init__(self, job: Job, worker: Worker | InProcessWorker) -> None:
        self.outcome, self.doing = Outcome(), "loading"
        self._job, self._worker = job, worker

    def load(self) -> bool:
        """True if the detector asks for a GPU."""
        self._worker.call(session.begin, self._job)
        return self.call("loading", "load")

    def call(self, doing: str, method: str, time_limit: Seconds | None = None) -> Any:
        self.doing = doing
        limit = time_limit or self._job.system.fit_time_limit or _FIT_TIME_LIMIT
        return self._worker.call(session.call, method, time_limit=limit)

    def answer_clips(self, fit: Fit, advance: Callable[[Seconds], None] | None) -> None:
        clips = [*self._job.clips, *self._job.development]
        batch_size = self.call("loading", "begin_answering")
        pack, begun = Pack(fit), time.monotonic()
        waiting: deque[Part] = deque()
        gives_events = False
        for index, clip in enumerate(clips):
            if gives_events and index >= len(self._job.clips) and not self._job.system.is_variant:
                break
            seconds, limit = 0.0, sum(map(self._limit, clips[index : index + batch_size]))
            while True:
                if not waiting:
                    waiting += self.call(clip.name, "step", max(limit - seconds, 1e-3))
                part = waiting.popleft()
                seconds += part.detector_seconds
                if part.answer is not None:
                    gives_events = isinstance(part.answer, list)
                    pack.add_part(part.answer)
                if advance:
                    advance(part.audio_seconds)
                if part.ends_clip:
                    break
            pack.finish_clip(None if part.unreadable else clip.key, seconds)
            if part.unreadable:
                self.outcome.unreadable[clip.key] = part.unreadable
            if time.monotonic() - begun > _SECONDS_PER_PACK or pack.size > _BYTES_PER_PACK:
                self._save(pack)
                pack, begun = Pack(fit), time.monotonic()
        self._save(pack)

    def _save(self, pack: Pack) -> None:
        if pack.answers:
            dependencies, written = self.call(self.doing, "dependencies")
            pack.save(dependencies)
            self.outcome.answers |= pack.answers
            self.outcome.written |= written

    def _limit(self, clip: AnyClip) -> Seconds:
        by_length = _TIME_LIMIT_PER_SECOND_OF_AUDIO * clip.duration
        return self._job.system.time_limit or max(_LEAST_TIME_LIMIT, by_length)


@contextmanager
def _supervised(job: Job) -> Iterator[_Supervised]:
    """Turns a failure into the outcome's error, and into the last line of the log."""
    log, failure = CappedLog(job.log), None
    with ExitStack() as stack:
        stack.callback(lambda: log.close(failure))
        if job.conditions.isolates_detectors:
            worker = stack.enter_context(Worker(log, job.threads))
        else:
            worker = InProcessWorker(log)
            stack.callback(session.call, "close")
        detector = _Supervised(job, worker)
        try:
            yield detector
        except MistakeError as error:
            raise MistakeError(as_sentence(f"{job.system.name}: {error}")) from None
        except SedbenchError as error:
            detector.outcome.error = as_sentence(f"{detector.doing}: {error}")
            failure = f"Failed on {detector.outcome.error}"
