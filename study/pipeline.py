"""The steps that `run` and `crossval` share: check, detect, score, report and publish."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .. import analysis
from ..benchmark.harness import DetectorError, Failure, Harness, Results, System
from ..benchmark.scoring.score_files import Summary
from ..common.errors import counted
from ..common.runtime.executor import Executor, batched
from ..common.runtime.progress import log, rough_time
from ..common.runtime.trust import Trust
from .manifest import read_manifest
from .repeats import Finished, Repeat, sum_up


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: Summary
    """Each system's metrics, pooled over the test scenes of the first repeat."""
    report: "analysis.Report"


def carry_out(repeats: Sequence[Repeat], executor: Executor, trust: bool) -> Run:
    """If some systems fail, the others' results are published, and DetectorError carries them."""
    if all(system.is_fixed for system in repeats[0].recipe.detectors):
        repeats = repeats[:1]  # there is nothing to train again
    with ExitStack() as folders:
        pipeline = _Pipeline(repeats, executor, Trust.of_user(accepts_all=trust), folders)
        run = pipeline.complete()
    if pipeline.problems:
        raise DetectorError("\n".join(pipeline.problems.values()), run)
    return run


class _Pipeline:
    """Does the repeats a few at a time: enough to keep the cores busy with the slowest system."""

    def __init__(
        self, repeats: Sequence[Repeat], executor: Executor, trust: Trust, folders: ExitStack
    ) -> None:
        self._repeats = repeats
        self._executor = executor
        self._trust = trust
        self._folders = folders
        self._root, self._systems = repeats[0].output.path, repeats[0].recipe.systems()
        self._harnesses: list[Harness] = []
        self._finished: list[Finished] = []
        self._failed: dict[str, Failure] = {}
        self.problems: dict[str, str] = {}
        """For each system that failed, a message about the first repeat in which it did."""

    def complete(self) -> Run:
        started, total = time.monotonic(), len(self._repeats)
        at_once = max(1, self._executor.jobs // max(each.threads for each in self._systems))
        earlier = _published_repeats(self._root)
        for group in batched(self._repeats, at_once):
            if not any(self._takes_part(system, group[0]) for system in self._systems):
                break
            self._do(group)
            done = len(self._finished)
            if done < total:
                left = (time.monotonic() - started) * (total - done) / done
                rate = f" At this rate the rest takes {rough_time(left)}." if done > earlier else ""
                log.info("Finished %d of %s.%s", done, counted(total, "repeat"), rate)
                if done > earlier:  # so an interrupted run has results, but never fewer than before
                    self._publish_so_far()
        sum_up(self._finished, total, self._failed)
        log.info("Writing the report")
        report = analysis.publish_with_report([each.output for each in self._finished])
        for harness in self._harnesses:
            harness.tidy()
        if earlier > total:
            log.info("The repeats after the first %d stay in the folder, and do not count.", total)
        summary = {
            name: own for name, own in self._finished[0].summary.items() if name not in self._failed
        }
        return Run(self._root, summary, report)

    def _do(self, group: Sequence[Repeat]) -> None:
        work = []
        for repeat in group:
            self._folders.enter_context(repeat.output)
            repeat.output.protect(each.kind.path for each in self._systems if each.is_fixed)
            systems = [each for each in self._systems if self._takes_part(each, repeat)]
            harness = Harness(
                systems, repeat.output, self._executor, aim=repeat.recipe.aim, trust=self._trust
            )
            if repeat.number == 1:
                harness.check(repeat.test_sources, repeat.seed)
            self._harnesses.append(harness)
            work.append((harness, repeat.prepare()))
        for repeat, (_, trials), results in zip(group, work, Harness.run_together(work)):
            summary = repeat.score(results)
            self._note_failures(repeat, results)
            if not results.finished:
                return
            self._finished.append(Finished(repeat, trials, results, summary))

    def _note_failures(self, repeat: Repeat, results: Results) -> None:
        for name, (error, log_name) in results.failures.items():
            path = (repeat.output.path / log_name).relative_to(self._root).as_posix()
            self._failed.setdefault(name, Failure(error, log_name and path))
            self.problems.setdefault(name, results.problem_of(name))
        if all(system.name in self._failed for system in self._systems):
            raise DetectorError("\n".join(self.problems.values()))

    def _takes_part(self, system: System, repeat: Repeat) -> bool:
        return system.name not in self._failed and (repeat.number == 1 or not system.is_fixed)

    def _publish_so_far(self) -> None:
        sum_up(self._finished, len(self._repeats), self._failed)
        outputs = [each.output for each in self._finished]
        if (self._root / "report").exists():  # or else it would describe other scores
            analysis.publish_with_report(outputs)
        else:
            for output in reversed(outputs):
                output.publish()


def _published_repeats(root: Path) -> int:
    if not (root / "scores.csv").exists():
        return 0
    return len(read_manifest(root).get("repeats", [])) or 1  # sedbench 0.1.0 listed none
