"""The harness's front door."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ...common.errors import SedbenchError
from ...common.runtime.executor import Executor
from ...common.runtime.output import OutputFolder
from ...common.runtime.trust import Trust
from ...simulator.split.items import Item
from ...simulator.split.leaks import refuse_leaks
from .aim import Aim
from .clips import Clip
from .detection import Detection
from .detection_files import DetectionFiles
from .exports import Export
from .process import supervisor
from .process.job import Conditions, Job, fingerprints_of
from .provenance import refuse_outputs_of_other_audio
from .results import Results
from .store.answer_index import write_answer_index
from .store.answers import keep_only
from .sweeps import check_choosable, chosen_attempt
from .systems.bundled_kinds import SavedModel
from .systems.outside_kinds import FinishedOutputs
from .systems.system import System
from .trials import Attempt, Trial
from .tuning import tune_decoders


class Harness:
    """Runs systems in trials, within an output folder that is open.

    Call `check`, then `run_together`, and `tidy` once the folder's new results are published.
    """

    def __init__(
        self,
        systems: Sequence[System],
        output: OutputFolder,
        executor: Executor,
        *,
        aim: Aim,
        trust: Trust,
        accumulates: bool = False,
        exports: Collection[Export] = (),
    ) -> None:
        """Decoders and sweeps are chosen for the `aim`.

        A study keeps the detections for its own audio, in `detections/`. A folder that
        `accumulates` keeps those for any audio, at its top, and passes over broken recordings.
        Only such a folder has `exports`.
        """
        self._output, self._executor = output, executor
        self._aim, self._accumulates = aim, accumulates
        self._systems = [each for system in systems for each in (system, *system.variants)]
        self._running = [
            each
            for each in self._systems
            if not (each.sweep or isinstance(each.kind, FinishedOutputs))
        ]
        self._files = DetectionFiles(
            output, "" if accumulates else "detections/", accumulates, exports
        )
        self._conditions = Conditions(
            output=output.path,
            classifies=aim.metric == "accuracy",
            trust=trust,
            isolates_detectors=executor.isolates_detectors,
        )
        self._finished: list[Attempt] = []

    def check(self, test_sources: Sequence[Item], seed: int) -> None:
        """Refuse, before any long work, a mistake in a system and a model that knows the test."""
        for kind in (system.kind for system in self._systems):
            if isinstance(kind, FinishedOutputs):
                self._output.protect([kind.path])
            elif isinstance(kind, SavedModel):
                self._output.protect([kind.model_folder])
                advice = (
                    f"The model {kind.path} was trained on that, so this test would flatter it. "
                    "Use its run's seed, or set split_file to its run's split.csv."
                )
                refuse_leaks(kind.description.training_material or [], test_sources, advice)
        conditions = self._conditions
        untried = [
            Job(
                name="",
                system=each,
                seed=seed,
                conditions=conditions,
                log=conditions.scratch / "log",
            )
            for each in self._running
            if (each.settings or each.kind.runs_code)
            and not conditions.store.knows(fingerprints_of(each, seed, conditions.classifies))
        ]
        with self._scratch():
            list(self._executor.map(supervisor.check_loading, untried, supervises=True))

    @staticmethod
    def run_together(work: Sequence[tuple["Harness", Sequence[Trial]]]) -> list[Results]:
        """Fit, detect and tune as far as each folder lacks it, and stage the files for users.

        The folders' tasks share the executor, so that it is kept busy.
        """
        own = [harness._begin(trials) for harness, trials in work]
        attempts, first = [attempt for each in own for attempt in each], work[0][0]
        detection = Detection(first._executor)
        with ExitStack() as stack:
            for harness, _ in work:
                stack.enter_context(harness._scratch())
            detection.complete(attempts)
        first._refuse_unreadable(detection.unreadable, work[0][1])
        tune_decoders(attempts, first._aim, first._executor)
        return [
            harness._conclude(trials, attempts, detection)
            for (harness, trials), attempts in zip(work, own)
        ]

    def _begin(self, trials: Sequence[Trial]) -> list[Attempt]:
        for system in self._systems:
            if isinstance(system.kind, FinishedOutputs):
                refuse_outputs_of_other_audio(system.kind.path, _clips(trials))
            if system.sweep:
                check_choosable(system, trials)
        encoders = sum(each.spec == "embedding" for each in self._running)
        self._conditions = replace(self._conditions, shares_features=encoders * len(trials) > 1)
        self._files.check(
            self._attempts(
                [s for s in self._systems if not isinstance(s.kind, FinishedOutputs)], trials
            )
        )
        return self._attempts(self._running, trials)

    def _attempts(self, systems: Sequence[System], trials: Sequence[Trial]) -> list[Attempt]:
        return [
            Attempt(s, trial, self._output, self._conditions) for s in systems for trial in trials
        ]

    def _conclude(
        self, trials: Sequence[Trial], attempts: list[Attempt], detection: Detection
    ) -> Results:
        for system in (system for system in self._systems if system.sweep):
            names = [variant.name for variant in system.variants]
            for trial in trials:
                variants = [a for a in attempts if a.trial is trial and a.system.name in names]
                attempts.append(chosen_attempt(system, variants, self._aim, self._executor))
        results = Results(
            self._systems, attempts, _clips(trials), self._files, self._output, self._executor
        )
        results.unreadable += detection.unreadable.values()
        self._finished = [each for each in attempts if each.system.name not in results.failures]
        self._files.write(self._finished, _clips(trials), self._executor)
        return results

    def tidy(self) -> None:
        """Remove the fits and the answers that the published ones have replaced."""
        write_answer_index(self._output.path, self._finished, self._accumulates)
        attempts = [each for each in self._finished if not each.chosen_from]
        attempts += [each.tuning_copy for each in attempts if each.tuning_copy]
        fits = {each.name_of_fit: each.fit for each in attempts if each.fit}
        self._conditions.store.keep_only_successors(fits)
        in_use = {fit.folder: (fit, []) for fit in fits.values()}
        for attempt in attempts:
            assert attempt.fit
            answers = attempt.answers
            if not self._accumulates:
                clips = [*attempt.trial.clips, *(clip for clip, _ in attempt.trial.development)]
                answers = {clip.key: answers[clip.key] for clip in clips if clip.key in answers}
            in_use[attempt.fit.folder][1].extend(answers.values())
        for fit, answers in in_use.values():
            keep_only(fit, answers)

    def _refuse_unreadable(self, unreadable: dict[str, str], trials: Sequence[Trial]) -> None:
        """A score needs every clip, and so does tuning."""
        may_be_left_out = {clip.key for clip in _clips(trials) if self._accumulates}
        for key, problem in unreadable.items():
            if key not in may_be_left_out:
                raise SedbenchError(problem)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        folder = self._conditions.scratch
        shutil.rmtree(folder, ignore_errors=True)  # a kill may have left one
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _clips(trials: Sequence[Trial]) -> list[Clip]:
    return [clip for trial in trials for clip in trial.clips]
