"""What every reader gives: a file's events, some rows at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...coding import factorise
from ...errors import SedbenchError
from ...events import Times, first_bad_time
from ...files import PathLike

_ROUNDING = 1e-6


@dataclass(kw_only=True)
class Rows:
    path: PathLike
    lines: Sequence[int]
    """Where each row stands in the file, or 0 in a format that has no lines."""
    onset: Times
    offset: Times
    label: list[str]
    clip: list[str] | None = None
    """None unless the rows name their clips."""
    named_clips: list[str] = field(default_factory=list)
    """Every clip that was named, also by a row that is no event."""
    confidence: Times | None = None
    bands: NDArray[np.float64] | None = None
    """[rows, 2]: the lowest and the highest frequency."""
    are_unknown: bool = False
    """Whether these are stretches in which the class may or may not sound."""
    groupings: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, path: PathLike, events: Sequence[tuple[float, float, str]]) -> Self:
        onset, offset = (np.array([event[side] for event in events], float) for side in (0, 1))
        label = [event[2] for event in events]
        return cls(path=path, lines=[0] * len(events), onset=onset, offset=offset, label=label)

    def error(self, row: int, problem: str) -> SedbenchError:
        line = f", line {self.lines[row]}" if self.lines[row] else ""
        return SedbenchError(f"{self.path}{line}: {problem}")

    def check_times(self) -> None:
        if fault := first_bad_time(self.onset, self.offset):
            raise self.error(*fault)

    def bands_or_nan(self) -> NDArray[np.float64]:
        return np.full((len(self.onset), 2), np.nan) if self.bands is None else self.bands

    def where(self, is_kept: Sequence[bool] | NDArray[np.bool_]) -> Self:
        mask = np.asarray(is_kept, bool)
        if mask.all():
            return self
        return replace(
            self,
            lines=list(compress(self.lines, mask)),
            onset=self.onset[mask],
            offset=self.offset[mask],
            label=list(compress(self.label, mask)),
            clip=None if self.clip is None else list(compress(self.clip, mask)),
            confidence=None if self.confidence is None else self.confidence[mask],
            bands=None if self.bands is None else self.bands[mask],
        )


def joined_frames(parts: Iterable[Rows]) -> list[Rows]:
    """Events from a list of frames: those of one class and clip that touch become one."""
    parts = list(parts)
    frames, unknown = ([p for p in parts if p.are_unknown == kind] for kind in (False, True))
    for part in frames:
        part.check_times()
    if not frames:
        return unknown
    onset, offset = (np.concatenate(times) for times in zip(*((p.onset, p.offset) for p in frames)))
    label = [label for part in frames for label in part.label]
    clip = [clip for part in frames for clip in part.clip or ()]
    lines = [line for part in frames for line in part.lines]
    track = factorise(list(zip(clip, label)) if clip else label)[1]
    order = np.lexsort((onset, track))
    starts = np.ones(len(order), bool)
    starts[1:] = (np.diff(track[order]) != 0) | (onset[order[1:]] > offset[order[:-1]] + _ROUNDING)
    first = order[starts].tolist()
    events = Rows(
        path=frames[0].path,
        lines=[lines[row] for row in first],
        onset=onset[first],
        offset=np.maximum.reduceat(offset[order], np.flatnonzero(starts)) if first else offset,
        label=[label[row] for row in first],
        clip=None if frames[0].clip is None else [clip[row] for row in first],
        named_clips=[clip for part in frames for clip in part.named_clips],
    )
    return [events, *unknown]
