"""What a fit answered for each piece of audio, before any threshold.

Answers are kept in packs, so that one wait for the disk serves many clips. A pack is a file with
scores as arrays and events as lines of JSON, and an index that is written once that file is safe.
"""

import json
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from ....common.errors import SedbenchError
from ....common.events import Event
from ....common.files import flush_to_disk, read_json, write_durable_json
from ....common.units import Seconds
from ...frame_scores import FrameScores
from ..answers import Answer
from ..renaming import Renaming
from .dependencies import Dependencies, Places
from .fits import Fit

if TYPE_CHECKING:  # a detector's process stores answers, and has no use for a decoder
    from ..decoder import Decoder


class StoredAnswer(NamedTuple):
    pack: str
    offset: int
    hop: Seconds | None
    """Of frame scores. Events have none."""
    seconds: Seconds
    """The time that the detector took."""
    parts: int = 1
    """The scores of a long recording lie in chunks, so that nothing need hold all its labels."""
    renaming: Renaming | None = None
    """It acts on reading, so another one needs no new detection."""

    @property
    def is_scores(self) -> bool:
        return self.hop is not None

    @property
    def id(self) -> str:
        return f"{Path(self.pack).stem} {self.offset} {self.renaming or ''}"

    def read(self) -> Answer:
        with Path(self.pack).open("rb") as file:
            file.seek(self.offset)
            parts = [self._read_part(file) for _ in range(self.parts)]
        if len(parts) == 1:
            return parts[0]
        scores = [part for part in parts if isinstance(part, FrameScores)]
        return scores[0]._replace(values=np.concatenate([part.values for part in scores]))

    def _read_part(self, file: BinaryIO) -> Answer:
        if self.hop is not None:
            scores = FrameScores(np.load(file), self.hop, np.load(file).tolist())
            return self.renaming.scores(scores) if self.renaming else scores
        events = [Event(*row) for row in json.loads(file.readline())]
        return self.renaming.events(events) if self.renaming else events

    def read_events(self, decoder: "Decoder | None", duration: Seconds) -> list[Event]:
        """The events as the detector gave them, or as the decoder finds them in its scores."""
        answer = self.read()
        if not isinstance(answer, FrameScores):
            return answer
        assert decoder
        return decoder.events(answer, duration)

    def read_scores(self) -> FrameScores:
        scores = self.read()
        assert isinstance(scores, FrameScores)
        return scores


class Pack:
    """Answers that are being written. They count only once the pack is saved."""

    def __init__(self, fit: Fit) -> None:
        self._path = fit.folder / "answers" / f"{uuid.uuid4().hex}.arrays"
        self._path.parent.mkdir(exist_ok=True)
        self._begun: StoredAnswer | None = None
        self.size = 0
        self.answers: dict[str, StoredAnswer] = {}

    def add_part(self, answer: Answer) -> None:
        """The whole answer for a clip, or the next of its frames."""
        hop = answer.hop if isinstance(answer, FrameScores) else None
        begun = self._begun or StoredAnswer(str(self._path), self.size, hop, 0, parts=0)
        if begun.is_scores != (hop is not None):
            raise SedbenchError("it returned FrameScores for one chunk, and events for another")
        self._begun = begun._replace(parts=begun.parts + 1)
        with self._path.open("ab") as file:
            if isinstance(answer, FrameScores):
                np.save(file, answer.values)
                np.save(file, np.array(answer.labels, str))
            else:
                file.write(f"{json.dumps(answer)}\n".encode())
            self.size = file.tell()

    def finish_clip(self, audio_key: str | None, seconds: Seconds) -> None:
        """Store the clip's parts under the key of its audio. With no key, they are dropped."""
        if audio_key and self._begun:
            self.answers[audio_key] = self._begun._replace(seconds=seconds)
        self._begun = None

    def save(self, dependencies: Dependencies) -> None:
        """`dependencies` are the files that detection needed, beyond those of the fit."""
        flush_to_disk(self._path)
        answers = {key: (a.offset, a.hop, a.seconds, a.parts) for key, a in self.answers.items()}
        index = {"size": self.size, "dependencies": dependencies, "clips": answers}
        write_durable_json(self._path.with_suffix(".json"), index)


def stored_answers(fit: Fit, places: Places) -> dict[str, StoredAnswer]:
    """The fit's answers that are still fresh, by the key of their audio."""
    answers = {}
    for path in sorted(fit.folder.glob("answers/*.json")):
        with suppress(SedbenchError, OSError, KeyError, TypeError):  # then they are made again
            index, pack = read_json(path), path.with_suffix(".arrays")
            is_whole = pack.stat().st_size == index["size"]
            if is_whole and not any(places.changed(index["dependencies"])):
                answers |= {key: StoredAnswer(str(pack), *a) for key, a in index["clips"].items()}
    return answers


def keep_only(fit: Fit, answers: Collection[StoredAnswer]) -> None:
    """Remove the fit's packs that hold none of these answers."""
    in_use = {Path(pack).stem for pack in {answer.pack for answer in answers}}
    for path in list(fit.folder.glob("answers/*")):
        if path.stem not in in_use:
            path.unlink()
