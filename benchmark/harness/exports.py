"""A recording's results in the forms that other programs read."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...common.events import Event
from ...common.files import write_text, writing_text
from ...common.formats.raven_tables import RAVEN_SUFFIX, format_selections
from ..frame_scores import FrameScores
from .clips import Clip
from .decoder import Decoder
from .store.answers import StoredAnswer


class Found(NamedTuple):
    """What one system found in one recording."""

    clip: Clip
    answer: StoredAnswer
    decoder: Decoder | None

    def detections(self) -> list[tuple[Event, str]]:
        """Each event with its highest frame score as its confidence. Plain events have none."""
        answer = self.answer.read()
        if not isinstance(answer, FrameScores):
            return [(_rounded(event), "") for event in answer]
        assert self.decoder
        values, hop, labels = answer
        detections = []
        for event in self.decoder.events(answer, self.clip.duration):
            first = round(event.onset / hop)
            stop = max(first + 1, int(np.ceil(event.offset / hop - 1e-6)))
            peak = values[first:stop, labels.index(event.label)].max()
            detections.append((_rounded(event), f"{peak:.6g}"))
        return detections


def _rounded(event: Event) -> Event:
    return Event(round(event.onset, 9), round(event.offset, 9), event.label)


def _write_raven(path: Path, found: Found) -> None:
    write_text(path, format_selections(found.detections(), found.clip.sample_rate / 2))


def _write_frame_scores(path: Path, found: Found) -> None:
    """Write frame scores in the format of sed_scores_eval, up to the end of the audio."""
    values, hop, labels = found.answer.read_scores()
    edges = np.minimum(np.arange(len(values) + 1) * hop, found.clip.duration).round(6)
    rows = np.column_stack([edges[:-1], edges[1:], values])[np.diff(edges) > 0]
    with writing_text(path) as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(["onset", "offset", *labels])
        np.savetxt(file, rows, ["%.6f"] * 2 + ["%.9g"] * len(labels), delimiter="\t")


class Export(NamedTuple):
    name: str
    """Follows the system's name in that of the folder."""
    suffix: str
    write: Callable[[Path, Found], None]
    needs_scores: bool


RAVEN = Export("raven", RAVEN_SUFFIX, _write_raven, needs_scores=False)
FRAME_SCORES = Export("scores", ".tsv", _write_frame_scores, needs_scores=True)
