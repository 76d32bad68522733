"""From a detector's own labels to the classes of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import Event
from ...common.labels import name_key
from ..frame_scores import FrameScores


@dataclass(frozen=True)
class Renaming:
    new_names: dict[str, str]
    """A label that becomes "" is dropped."""
    kept: tuple[str, ...] | None
    """The other labels that stay. With None, all do."""

    def scores(self, scores: FrameScores) -> FrameScores:
        """A class has the highest score of its labels."""
        columns = self.columns(scores.labels)
        values = np.column_stack([scores.values[:, own].max(axis=1) for own in columns.values()])
        return FrameScores(values, scores.hop, list(columns))

    def columns(self, labels: Sequence[str]) -> dict[str, list[int]]:
        """For each class, the positions of its labels among all those that a detector scores."""
        known = set(map(name_key, labels))
        for old in self.new_names:
            if name_key(old) not in known:
                raise SedbenchError(f"it has no label '{old}' to rename.{suggestion(old, labels)}")
        columns: dict[str, list[int]] = {}
        for position, label in enumerate(labels):
            if name := self._class_of(label):
                columns.setdefault(name, []).append(position)
        if not columns:
            raise SedbenchError(f"none of its labels is left: {listing(map(repr, labels))}")
        return columns

    def events(self, events: Sequence[Event]) -> list[Event]:
        """A sound that was reported under several labels of one class is one event."""
        renamed: list[Event] = []
        latest: dict[str, tuple[int, set[str]]] = {}
        for event in sorted(events):
            if not (name := self._class_of(event.label)):
                continue
            index, labels = latest.get(name, (0, set()))
            if labels - {event.label} and event.onset < renamed[index].offset:
                offset = max(renamed[index].offset, event.offset)
                renamed[index] = renamed[index]._replace(offset=offset)
                labels.add(event.label)
            else:
                latest[name] = len(renamed), {event.label}
                renamed.append(event._replace(label=name))
        return sorted(renamed)

    def _class_of(self, label: str) -> str:
        return self._classes.get(name_key(label), label if self.kept is None else "")

    @cached_property
    def _classes(self) -> dict[str, str]:
        """The class for each label's key. It is spelt as in the study, if the study has it."""
        spellings: dict[str, str] = {}
        for name in (*(self.kept or ()), *self.new_names.values()):
            spellings.setdefault(name_key(name), name.strip())
        return spellings | {
            name_key(old): spellings[name_key(new)] for old, new in self.new_names.items()
        }
