"""What a detector returns: checked, joined from the chunks of a long recording, and kept."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...common.errors import SedbenchError
from ...common.events import Event, EventTable
from ...common.units import Audio, Seconds
from ..frame_scores import FrameScores
from .clips import Clip

Answer: TypeAlias = list[Event] | FrameScores

_OVERRUN: Seconds = 2
"""How far past the audio's end a padded last window may reach."""
_CHUNK_MARGIN = 5


class Shelf(NamedTuple):
    """Where a system's answers are kept: folders within an output folder."""

    root: Path
    events: str
    frame_scores: str | None

    def names(self, clip: str) -> list[str]:
        scores = [f"{self.frame_scores}/{clip}.npz"] if self.frame_scores else []
        return [f"{self.events}/{clip}.txt", *scores]

    def paths(self, clip: str) -> list[str]:
        return [f"{self.root}/{name}" for name in self.names(clip)]


def checked(answer: Any, duration: Seconds) -> Answer:
    """The answer in its plain form. Nonsense is an error, lest it be scored as a poor result."""
    if isinstance(answer, FrameScores):
        return _checked_scores(answer, duration)
    if hasattr(answer, "itertuples"):
        answer = list(answer.itertuples(index=False))
    if not isinstance(answer, Iterable) or isinstance(answer, str | bytes | dict):
        raise SedbenchError(
            f"detect returned {type(answer).__name__}, where (onset, offset, label) rows or "
            "FrameScores are expected"
        )
    rows = list(answer)
    events = EventTable.from_events({"detect": rows}).by_file()["detect"]
    for event, row in zip(events, rows):
        if not isinstance(row[2], str) or not row[2].strip():
            raise SedbenchError(f"it returned the label {row[2]!r}, which is no class's name")
        if event.offset > duration * 1.05 + _OVERRUN:
            raise SedbenchError(
                f"detect returned {tuple(event)} for {duration:g} s of audio. Times are in seconds"
            )
    return sorted(events)


def answer_for_clip(
    clip: Clip, rate: int, chunk: Seconds | None, detect: Callable[[Audio, int], Answer]
) -> Answer:
    """Detect in a clip. One much longer than `chunk` is given in overlapping chunks."""
    if not chunk or clip.duration <= 1.5 * chunk:
        return detect(clip.read(rate), rate)
    count = round(clip.duration / max(chunk, 1))
    bounds = [math.ceil(clip.duration * number / count) for number in range(count + 1)]
    events: list[Event] = []
    parts: list[FrameScores] = []
    frames = 0
    for start, stop in pairwise(bounds):
        first = max(0, start - _CHUNK_MARGIN)
        answer = detect(clip.read(rate, first, stop + _CHUNK_MARGIN), rate)
        if isinstance(answer, FrameScores):
            skipped = round(first / answer.hop)
            values = answer.values[frames - skipped : round(stop / answer.hop) - skipped]
            parts.append(answer._replace(values=values.copy()))
            frames += len(values)
        else:
            shifted = (
                Event(onset + first, offset + first, label) for onset, offset, label in answer
            )
            events += [event for event in shifted if start <= event.onset < stop]
    return parts[0]._replace(values=np.concatenate([p.values for p in parts])) if parts else events


def _checked_scores(scores: FrameScores, duration: Seconds) -> FrameScores:
    values, hop, labels = (
        np.asarray(scores.values, np.float32),
        float(scores.hop),
        list(scores.labels),
    )
    if not all(isinstance(label, str) for label in labels) or len(set(labels)) < max(
        1, len(labels)
    ):
        raise SedbenchError("the labels of its FrameScores must be distinct names of classes")
    if values.ndim != 2 or values.shape[1] != len(labels):
        raise SedbenchError(
            f"its FrameScores have the shape {values.shape}, and not [frames, {len(labels)}]"
        )
    if not np.isfinite(values).all():
        raise SedbenchError("its FrameScores hold NaN or infinite values")
    if not (hop > 0 and abs(len(values) * hop - duration) <= 0.05 * duration + _OVERRUN):
        raise SedbenchError(
            f"its {len(values)} frames at a hop of {hop:g} s do not span {duration:g} s of audio"
        )
    return FrameScores(values, hop, [str(label) for label in labels])
