"""Each hit, substitution, miss and false alarm of a run."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...common.events import OUTCOMES, Event
from ..arrays import Flags, Floats, Indices
from ..explanations import Judged
from .columns import Columns
from .scores import Scores


@dataclass(frozen=True)
class Side:
    """The reference's or the system's event in each row. The label is -1 where there is none."""

    label: Indices
    onset: Floats
    offset: Floats


@dataclass(frozen=True)
class Matches:
    labels: list[str]
    system: Indices
    scene: Indices
    outcome: Indices
    reference: Side
    estimate: Side

    @classmethod
    def read(cls, columns: Columns, scores: Scores) -> Self:
        columns = columns.where("scene", scores.scene.levels)
        names = ("reference", "estimate")
        labels = sorted({label for n in names for label in columns.distinct(f"{n}_label")} - {""})
        outcome = columns.codes("outcome", OUTCOMES)
        if (is_unknown := outcome < 0).any():
            problem = f"the outcome is not one of {', '.join(OUTCOMES)}."
            raise columns.error(int(is_unknown.argmax()), problem)
        sides = []
        for name, absent in zip(names, ("false_alarm", "miss")):
            times = (columns.numbers(f"{name}_{end}") for end in ("onset", "offset"))
            side = Side(columns.codes(f"{name}_label", labels), *times)
            whole = (side.label >= 0) & (side.onset >= 0) & (side.offset >= side.onset)
            if (is_wrong := whole == (outcome == OUTCOMES.index(absent))).any():
                problem = f"the {name} event does not suit the outcome."
                raise columns.error(int(is_wrong.argmax()), problem)
            sides.append(side)
        system = columns.codes("system", scores.systems)
        return cls(labels, system, columns.codes("scene", scores.scene.levels), outcome, *sides)

    def are(self, outcome: str) -> Flags:
        return self.outcome == OUTCOMES.index(outcome)

    def rows(self, wanted: Flags) -> list[Judged]:
        def event(side: Side, row: int) -> Event | None:
            times = side.onset.item(row), side.offset.item(row)
            return Event(*times, self.labels[side.label[row]]) if side.label[row] >= 0 else None

        return [
            Judged(
                OUTCOMES[self.outcome[row]], event(self.reference, row), event(self.estimate, row)
            )
            for row in np.flatnonzero(wanted).tolist()
        ]

    def confusions(self, systems: int) -> Floats:
        """[system, reference, estimate]. The last row and column stand for no event."""
        counts = np.zeros((systems, len(self.labels) + 1, len(self.labels) + 1))
        np.add.at(counts, (self.system, self.reference.label, self.estimate.label), 1)
        return counts
