"""Fitting systems and getting their answers, doing only what the store lacks."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, tee
from operator import attrgetter
from pathlib import Path

from ...common.limits import LOG_BYTES
from ...common.runtime.executor import Executor, LocalExecutor
from ...common.runtime.progress import log, progress
from ...common.units import Seconds
from .clips import AnyClip
from .process import supervisor
from .process.fit_progress import fits_under_way
from .process.job import Job, Outcome, fingerprints_of, places_of
from .store.answers import stored_answers
from .store.fits import digest_of_state
from .systems.bundled_kinds import SavedModel
from .trials import Attempt

# A task pays for starting a process.
_MOST_AUDIO_PER_TASK: Seconds = 3600
_LEAST_AUDIO_PER_TASK: Seconds = 20
_TASKS_PER_CORE = 2


class Detection:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._logs_begun: set[Path] = set()
        self._reasons_given: set[tuple[str, str]] = set()
        self.unreadable: dict[str, str] = {}
        """What is wrong with each clip that could not be read, by its key."""

    def complete(self, attempts: Sequence[Attempt]) -> None:
        """Bring each attempt to its end, or to its error.

        Only its first answer shows whether a system needs tuning, and only its fit whether that
        needs a second copy. So the work is done in rounds, until nothing is missing.
        """
        for attempt in attempts:
            self._recall(attempt)
        while True:
            going = [each for attempt in attempts for each in self._still_going(attempt)]
            to_fit = [attempt for attempt in going if self._needs_fitting(attempt)]
            to_detect = [attempt for attempt in going if any(self._missing(attempt))]
            if to_fit:
                # Systems that differ only in name share one fit.
                distinct = {(a.output.path, repr(self._inputs(a))): a for a in reversed(to_fit)}
                self._fit(list(reversed(distinct.values())))
                for attempt in to_fit:
                    if all(attempt is not fitted for fitted in distinct.values()):
                        self._recall(attempt)
            elif to_detect:
                self._detect(to_detect)
            else:
                return

    def _recall(self, attempt: Attempt) -> None:
        places = places_of(attempt.system)
        attempt.fit = attempt.conditions.store.find(*self._inputs(attempt), places)
        attempt.answers = stored_answers(attempt.fit, places) if attempt.fit else {}

    def _inputs(self, attempt: Attempt) -> tuple[dict[str, str], dict[str, str]]:
        trial = attempt.trial
        system = fingerprints_of(attempt.system, trial.seed, attempt.conditions.classifies)
        return system, trial.material.fingerprints if trial.material else {}

    def _still_going(self, attempt: Attempt) -> list[Attempt]:
        """The attempt and its copy for tuning, unless one of them has failed."""
        if not attempt.tuning_copy and attempt.is_tuned_on_a_copy():
            assert attempt.trial.with_sounds_held_back
            trial = attempt.trial.with_sounds_held_back
            copy = Attempt(
                attempt.system, trial, attempt.output, attempt.conditions, is_for_tuning=True
            )
            self._recall(copy)
            attempt.tuning_copy = copy
        if attempt.tuning_copy:
            attempt.error = attempt.error or attempt.tuning_copy.error
        return [] if attempt.error else list(filter(None, (attempt, attempt.tuning_copy)))

    def _needs_fitting(self, attempt: Attempt) -> bool:
        return not attempt.fit or (not attempt.fit.is_saved and any(self._missing(attempt)))

    def _missing(self, attempt: Attempt) -> tuple[list[AnyClip], list[AnyClip]]:
        """The test clips and the development clips that it has still to answer."""
        # The order of their hashes says nothing of the clips' conditions.
        in_order = sorted(attempt.trial.clips, key=attrgetter("sha256"))
        test = self._unanswered(attempt, in_order)
        may_be_tuned = attempt.needs_development() or (test and attempt.needs_development() is None)
        may_need_copy = attempt.memorises and attempt.trial.with_sounds_held_back is not None
        is_tuned_elsewhere = may_need_copy or isinstance(attempt.system.kind, SavedModel)
        if attempt.is_for_tuning or (may_be_tuned and not is_tuned_elsewhere):
            return test, self._unanswered(attempt, (clip for clip, _ in attempt.trial.development))
        return test, []

    def _unanswered(self, attempt: Attempt, clips: Iterable[AnyClip]) -> list[AnyClip]:
        distinct = {clip.key: clip for clip in clips}
        done = attempt.answers, self.unreadable
        return [clip for key, clip in distinct.items() if not any(key in each for each in done)]

    def _fit(self, due: list[Attempt]) -> None:
        def needs(attempt: Attempt) -> tuple[bool, int]:
            return attempt.uses_gpu, attempt.system.threads

        details = partial(fits_under_way, {attempt.conditions.scratch for attempt in due})
        with progress("Fitting systems", len(due), details) as advance:
            for (on_gpu, threads), group in groupby(sorted(due, key=needs, reverse=True), needs):
                ahead = len(due) if threads == 1 else max(1, self._executor.jobs // threads)
                jobs = ((attempt, self._fitting_job(attempt)) for attempt in group)
                for _ in self._run(jobs, on_gpu, ahead):
                    advance(1)

    def _fitting_job(self, attempt: Attempt) -> Job:
        store, places = attempt.conditions.store, places_of(attempt.system)
        if attempt.fit and attempt.fit.material:
            reason = "there is new audio to answer, and its trained state was not kept"
        else:
            reason = store.explain_change(attempt.name_of_fit, *self._inputs(attempt), places)
        if reason and not (attempt.is_for_tuning or (attempt.name, reason) in self._reasons_given):
            self._reasons_given.add((attempt.name, reason))
            log.info("Fitting %s again: %s.", attempt.name, reason)
        attempt.fit, attempt.answers = None, {}
        test, development = self._missing(attempt)
        return replace(
            self._job(attempt, test, development),
            material=attempt.trial.material,
            keeps_model=not attempt.is_for_tuning,
        )

    def _detect(self, due: list[Attempt]) -> None:
        for attempt in due:
            self._check_trust(attempt)
        most = min(self._executor.jobs, math.ceil(_TASKS_PER_CORE * self._executor.jobs / len(due)))
        missing = (clips for attempt in due for clips in self._missing(attempt))
        seconds = sum(clip.duration for clips in missing for clip in clips)
        with progress("Detecting in seconds of audio", math.ceil(seconds)) as advance:
            # A cluster's workers cannot say how far they are within a job.
            told = advance if isinstance(self._executor, LocalExecutor) else None
            for on_gpu in True, False:
                own = [attempt for attempt in due if attempt.uses_gpu == on_gpu]
                jobs = ((attempt, job) for attempt in own for job in self._shares(attempt, most))
                for job in self._run(jobs, on_gpu, advance=told):
                    if not told:
                        advance(sum(clip.duration for clip in (*job.clips, *job.development)))

    def _shares(self, attempt: Attempt, most: int) -> Iterator[Job]:
        """The missing clips as jobs, until one of them fails."""
        test, development = self._missing(attempt)
        audio = sum(clip.duration for clip in test or development)
        count = min(most, math.ceil(audio / _LEAST_AUDIO_PER_TASK))
        count = max(count, math.ceil(audio / _MOST_AUDIO_PER_TASK))
        count = 1 if attempt.uses_gpu else min(count, len(test or development))
        for first in range(count):
            if not attempt.error:
                yield self._job(attempt, test[first::count], development[first::count])

    def _check_trust(self, attempt: Attempt) -> None:
        fit = attempt.fit
        if fit and fit.material and attempt.system.kind.runs_code:
            attempt.conditions.trust.require(
                digest_of_state(fit.state),
                f"The trained {attempt.name} is a pickle that you did not write, and loading it "
                f"could run any code. To train it anew, delete {fit.folder}.",
            )

    def _job(self, attempt: Attempt, test: list[AnyClip], development: list[AnyClip]) -> Job:
        path = attempt.output.path / attempt.log
        if path not in self._logs_begun:
            self._logs_begun.add(path)
            attempt.output.log(attempt.log)
            # What a detector printed while it learnt stays for as long as that fit does.
            is_new_fit = not (attempt.fit or attempt.is_for_tuning)
            if path.exists() and (is_new_fit or path.stat().st_size >= LOG_BYTES):
                path.unlink()
        return Job(
            name=attempt.name_of_fit,
            system=attempt.system,
            seed=attempt.trial.seed,
            conditions=attempt.conditions,
            log=path,
            fit=attempt.fit,
            clips=test,
            development=development,
        )

    def _run(
        self,
        jobs: Iterable[tuple[Attempt, Job]],
        on_gpu: bool,
        ahead: int | None = None,
        advance: Callable[[Seconds], None] | None = None,
    ) -> Iterator[Job]:
        """Run the jobs, and yield each once its outcome is noted."""
        to_start, started = tee(jobs)
        tasks = (replace(job, has_gpu=on_gpu) for _, job in to_start)
        work = partial(supervisor.work, advance=advance)
        if on_gpu:
            outcomes = self._executor.map_on_gpus(work, tasks)
        else:
            outcomes = self._executor.map(work, tasks, supervises=True, ahead=ahead)
        for outcome, (attempt, job) in zip(outcomes, started):
            self._note(attempt, outcome)
            yield job

    def _note(self, attempt: Attempt, outcome: Outcome) -> None:
        attempt.fit = outcome.fit or attempt.fit
        attempt.fit = attempt.fit and attempt.fit.without(outcome.written)
        attempt.needs_gpu |= outcome.needs_gpu
        attempt.answers |= outcome.answers
        attempt.error = attempt.error or outcome.error
        self.unreadable |= outcome.unreadable
        if len({answer.is_scores for answer in attempt.answers.values()}) > 1:
            attempt.error = "its answers: some are FrameScores, and others are events."
