"""A user's decisions on detections in recordings.

They are appended to a file that no other command touches. A decision belongs to a stretch of a
recording, and not to a system's output, so it still applies when the detector is run again.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...common.errors import SedbenchError
from ...common.events import Event
from ...common.formats.csv_files import read_csv, write_rows

FILE = "review.csv"
VERDICTS = "accepted", "rejected", "relabelled", "undecided"
_LEAST_OVERLAP = 0.5
"""Two detections are the same if they share this much of the time that either covers."""
_LONGEST_LABEL = 200


class Decision(NamedTuple):
    file: str
    onset: float
    offset: float
    label: str
    """As it was detected."""
    verdict: str
    new_label: str = ""

    @property
    def event(self) -> Event:
        return Event(self.onset, self.offset, self.label)


class Review:
    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / FILE, threading.Lock()
        self._by_file: dict[str, list[Decision]] = defaultdict(list)
        for line, row in enumerate(read_csv(self._path) if self._path.exists() else (), 2):
            try:
                times = {key: float(row[key]) for key in ("onset", "offset")}
                self._note(_checked(Decision(**row | times)))  # pyright: ignore[reportArgumentType]
            except (KeyError, TypeError, ValueError, SedbenchError) as error:
                raise SedbenchError(f"{self._path}, line {line} is damaged: {error}") from None

    @property
    def files(self) -> list[str]:
        return [file for file, decisions in self._by_file.items() if decisions]

    def decide(self, decision: Decision) -> None:
        """Returns once the decision is on the disk."""
        decision = _checked(decision._replace(new_label=" ".join(decision.new_label.split())))
        if self._path.is_symlink():
            raise SedbenchError(f"{self._path} is a link, and only this folder may be written to.")
        with self._lock, self._path.open("a", encoding="utf-8", newline="") as file:
            if file.tell() and not self._ends_its_line():
                file.write("\n")
            write_rows(file, [decision] if file.tell() else [Decision._fields, decision])
            file.flush()
            os.fsync(file.fileno())
            self._note(decision)

    def decision_on(self, file: str, event: Event) -> Decision | None:
        own = self._by_file.get(file, ())
        return next((each for each in reversed(own) if _are_the_same(each.event, event)), None)

    def annotations(self) -> Iterator[tuple[str, list[Event]]]:
        """For each recording with any decision, the events that were accepted or relabelled."""
        for file in sorted(self.files):
            events: list[Event] = []
            for each in reversed(self._by_file[file]):
                event = each.event._replace(label=each.new_label or each.label)
                if each.verdict != "rejected" and not any(_are_the_same(event, e) for e in events):
                    events.append(event)
            yield file, sorted(events)

    def _ends_its_line(self) -> bool:
        """An editor may have taken the last line break away."""
        with self._path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read() == b"\n"

    def _note(self, new: Decision) -> None:
        others = [old for old in self._by_file[new.file] if not _are_the_same(old.event, new.event)]
        self._by_file[new.file] = others if new.verdict == "undecided" else [*others, new]


def _checked(decision: Decision) -> Decision:
    if decision.verdict not in VERDICTS:
        raise SedbenchError(f"A verdict is one of {', '.join(VERDICTS)}.")
    if (decision.verdict == "relabelled") != bool(decision.new_label):
        raise SedbenchError("A new label goes with the verdict 'relabelled', and with no other.")
    if len(decision.new_label) > _LONGEST_LABEL:
        raise SedbenchError(f"A label has at most {_LONGEST_LABEL} characters.")
    return decision


def _are_the_same(first: Event, second: Event) -> bool:
    shared = min(first.offset, second.offset) - max(first.onset, second.onset)
    covered = max(first.offset, second.offset) - min(first.onset, second.onset)
    return first.label == second.label and shared >= _LEAST_OVERLAP * covered
