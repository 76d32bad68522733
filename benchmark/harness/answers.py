"""What a detector returns: checked, and brought into one of two plain forms."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from ...common.errors import SedbenchError
from ...common.events import Event, EventTable
from ...common.units import Seconds
from ..frame_scores import FrameScores
from .windows import frames_of_windows

Answer: TypeAlias = list[Event] | FrameScores

_OVERRUN: Seconds = 2
"""How far past the audio's end a padded last window may reach."""
_LONGEST_WINDOW: Seconds = 120


def checked(answer: Any, duration: Seconds, window: Seconds | None = None) -> Answer:
    """The answer in its plain form. Nonsense is an error, lest it be scored as a poor result."""
    if isinstance(answer, FrameScores):
        scores = _checked_scores(answer, duration, window or 0)
        return frames_of_windows(scores, window, duration) if window else scores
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


def _checked_scores(scores: FrameScores, duration: Seconds, window: Seconds) -> FrameScores:
    values = np.asarray(scores.values, np.float32)
    hop = float(scores.hop)
    labels = list(scores.labels)
    are_names = labels and all(isinstance(label, str) for label in labels)
    if not are_names or len(set(labels)) < len(labels):
        raise SedbenchError("the labels of its FrameScores must be distinct names of classes")
    if values.ndim != 2 or values.shape[1] != len(labels):
        raise SedbenchError(
            f"its FrameScores have the shape {values.shape}, and not [frames, {len(labels)}]"
        )
    if not np.isfinite(values).all():
        raise SedbenchError("its FrameScores hold NaN or infinite values")
    if not 0 <= window <= _LONGEST_WINDOW:
        raise SedbenchError(f"its window_seconds must be from 0 to {_LONGEST_WINDOW}")
    slack = 0.05 * duration + max(_OVERRUN, window)
    if not (hop > 0 and abs(len(values) * hop - duration) <= slack):
        raise SedbenchError(
            f"its {len(values)} frames at a hop of {hop:g} s do not span {duration:g} s of audio"
        )
    return FrameScores(values, hop, [str(label) for label in labels])
