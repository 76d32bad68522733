"""The swept metrics of systems with frame scores, kept in the ledger until an input changes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...common.files import code_digest, digest
from ...common.runtime.executor import Executor
from ...common.runtime.output import OutputFolder
from ...common.units import Seconds
from ..metrics.frames import Frames, as_frames
from ..scoring.frame_metrics import FrameResults, Sweeping
from .decoder import Decoder
from .store.answers import StoredAnswer
from .trials import Attempt


class _Answered(NamedTuple):
    answer: StoredAnswer
    duration: Seconds
    decoder: Decoder


def frame_metrics_of_systems(
    sweeping: Sweeping,
    name_of_test: str,
    systems: Mapping[str, Sequence[Attempt]],
    output: OutputFolder,
    executor: Executor,
) -> dict[str, FrameResults]:
    reference, scopes = sweeping.reference, sweeping.scopes
    tested, how = set(reference.files), (sweeping.rules, sweeping.goals, sweeping.takes_psds)
    columns = reference.file, reference.label, reference.onset, reference.offset
    truth = digest(reference.files, reference.labels, *(column.tobytes() for column in columns))
    parts = [
        (s.by, s.level, s.has_clip.tobytes(), s.block is None or s.block.tobytes()) for s in scopes
    ]
    results, due = {}, {}
    for name, attempts in systems.items():
        clips = {
            clip.name: _Answered(answer, clip.duration, attempt.decoder)
            for attempt in attempts
            if attempt.decoder
            for clip, answer in attempt.answered()
            if clip.name in tested
        }
        if not clips:
            continue
        answers = [each.answer.id for each in clips.values()]
        inputs = digest(code_digest(), truth, parts, how, answers, [a.decoder for a in attempts])
        results[name] = output.recall(f"{name_of_test}psds/{name}", inputs)
        if results[name] is None:
            due[name, inputs] = clips
    output.claim({f"{name_of_test}psds/{name}": [] for name, _ in due})
    computed = executor.map(partial(_computed, sweeping), due.values())
    for (name, inputs), found in zip(due, computed):
        results[name] = found
        output.record([(f"{name_of_test}psds/{name}", inputs, found)])
    return {name: FrameResults(*values) for name, values in results.items()}


def _computed(sweeping: Sweeping, clips: Mapping[str, _Answered]) -> FrameResults:
    """Take the metrics after the decoder's smoothing, so that they match the system's events."""
    has_folds = len({id(each.decoder) for each in clips.values()}) > 1

    def frames(name: str) -> Frames:
        answer, _, decoder = clips[name]
        scores = decoder.smoothed(answer.read_scores())
        if has_folds:  # each fold's model has a scale of its own, so their thresholds are lined up
            thresholds = np.array([decoder.thresholds[label] for label in scores.labels], "f4")
            scores = scores._replace(values=scores.values - thresholds)
        return as_frames(name, scores)

    durations = {name: each.duration for name, each in clips.items()}
    return sweeping.of_frame_scores(map(frames, sweeping.reference.files), durations)
