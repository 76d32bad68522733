"""The real recordings that a run's fits are tested on, beside its simulated scenes."""

from collections.abc import Mapping, Sequence

from ..benchmark.harness import Aim, Clip, Results
from ..benchmark.scoring.frame_metrics import Scope, Sweeping
from ..benchmark.scoring.score_files import constant_columns, write_scores
from ..common.coding import Column, factorise
from ..common.files import REAL_TEST
from ..common.runtime.executor import Executor
from ..common.runtime.output import OutputFolder
from ..simulator.library.recordings import AnnotatedRecording, reference_of

_PREFIX = f"{REAL_TEST}/"


class RealTest:
    def __init__(self, recordings: Sequence[AnnotatedRecording], scored: Sequence[str]) -> None:
        """There is none unless the recordings have events of the classes that are `scored`."""
        self._recordings = {_PREFIX + each.name: each for each in recordings}
        self._reference, self._scored = reference_of(self._recordings).of_classes(scored), scored
        if not len(self._reference):
            self._recordings = {}

    @property
    def clips(self) -> list[Clip]:
        return [
            Clip(name, *each.source, each.sample_rate, each.duration, test=_PREFIX)
            for name, each in self._recordings.items()
        ]

    def score(
        self,
        output: OutputFolder,
        results: Results,
        labels: Sequence[str],
        aim: Aim,
        repeat: Mapping[str, int],
        executor: Executor,
    ) -> None:
        """Stage a folder of score files like the run's own."""
        if self._recordings:
            reference, recordings = self._reference, self._recordings
            conditions = {"recording": Column(*factorise([r.origin for r in recordings.values()]))}
            scopes = Scope.all_of(reference, conditions, resamples=True)
            sweeping = Sweeping(reference, scopes, aim.tolerances, aim.goals)
            outputs = results.outputs(sweeping, labels, self._scored, _PREFIX)
            conditions |= constant_columns(repeat, len(recordings))
            rules, spread = aim.tolerances, executor.map
            write_scores(output, reference, outputs, rules, spread, conditions, _PREFIX)
        output.remove(output.leftovers(_PREFIX))
