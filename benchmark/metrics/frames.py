"""Frame scores whose frames may have any lengths, as sed_scores_eval's tables allow."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.errors import SedbenchError, listing
from ...common.events import Times, first_bad_time
from ...common.labels import name_key
from ...common.limits import ANNOTATED_SECONDS
from ..frame_scores import FrameScores
from .pairing import pair_clips

_ROUNDING = 1e-5
"""Seconds by which a frame's offset may miss the next onset."""


class Frames(NamedTuple):
    values: NDArray[Any]
    """[frames, classes]"""
    edges: Times
    """Frame i lasts from edges[i] to edges[i + 1]."""
    labels: Sequence[str]


class BadFrameError(ValueError):
    def __init__(self, frame: int, problem: str) -> None:
        super().__init__(f"frame {frame}: {problem}")
        self.frame, self.problem = frame, problem


def as_frames(clip: str, scores: Any) -> Frames:
    """Convert FrameScores, or a DataFrame of onset, offset and a column for each class."""
    if isinstance(scores, Frames):
        return scores
    try:
        if isinstance(scores, FrameScores):
            if not 0 < scores.hop <= ANNOTATED_SECONDS / max(1, len(scores.values)):
                raise ValueError(f"the hop cannot be {scores.hop} seconds.")
            edges = np.arange(len(scores.values) + 1, dtype=np.float64) * np.float64(scores.hop)
            return checked_frames(scores.values, edges, scores.labels)
        names = [str(name) for name in getattr(scores, "columns", ())]
        if names[:2] != ["onset", "offset"]:
            raise ValueError("expected FrameScores, or a table of onset, offset and the classes.")
        table = scores.to_numpy(float)
        return checked_frames(table[:, 2:], frame_edges(table[:, 0], table[:, 1]), names[2:])
    except (TypeError, ValueError) as error:
        raise SedbenchError(f"The frame scores of {clip}: {error}") from None


def frames_in_order(clips: Sequence[str], scores: Mapping[str, Any]) -> Iterator[Frames]:
    """The scores of these clips, which are read one at a time."""
    names = list(scores)
    name_of = dict(zip(pair_clips(clips, names).tolist(), names))
    if missing := [clip for file, clip in enumerate(clips) if file not in name_of]:
        raise SedbenchError(f"There are no frame scores for the clips {listing(missing)}.")
    return (as_frames(name_of[file], scores[name_of[file]]) for file in range(len(names)))


def frame_edges(onset: Times, offset: Times) -> Times:
    if fault := first_bad_time(onset, offset):
        raise BadFrameError(*fault)
    for problem, is_bad in (
        ("the frame has no length.", offset == onset),
        ("the frame does not end where the next starts.", abs(onset[1:] - offset[:-1]) > _ROUNDING),
    ):
        if is_bad.any():
            raise BadFrameError(int(is_bad.argmax()), problem)
    return np.append(onset, offset[-1] if len(offset) else 0)


def checked_frames(values: Any, edges: Times, labels: Sequence[str]) -> Frames:
    values, labels = np.asarray(values), list(map(str, labels))
    if values.shape != (len(edges) - 1, len(labels)):
        raise ValueError(f"the shape is {values.shape}, and there are {len(labels)} labels.")
    if len(set(map(name_key, labels))) < len(labels):
        raise ValueError("a class has two columns.")
    values = values if values.dtype == np.float32 else values.astype(float, copy=False)
    if not np.isfinite(values).all():
        if np.isnan(values).any():
            raise BadFrameError(int(np.isnan(values).any(axis=1).argmax()), "a score is NaN.")
        values = np.nan_to_num(values)  # the logarithm of 0 is a score like any other
    return Frames(values, edges, labels)
