"""Which distractors set off which false alarms."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

from ...common.files import read_pieces
from .columns import Columns
from .run_folder import RunFolder
from .score_tables import read_our_table

_FILE = "scenes/test/distractors.csv"


@dataclass
class Distractions:
    """A distractor sets off a wrong detection that begins during it, or just before it."""

    played: Counter[str] = field(default_factory=Counter)
    """How often each class of distractor sounded."""
    set_off: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By system, distractor and detected class: how many of the distractors did so."""
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    seconds_between: float = 0
    alarms_between: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By system and detected class: the wrong detections with no distractor."""

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        found, collar = cls(), run.tolerances.collar if run.tolerances else 0
        counted = set()
        for folder in run.folders:
            path = folder.file(_FILE) or run.folders[0].file(_FILE)
            if path and (matches := folder.table("matches.csv")) is not None:
                found._add(
                    read_our_table(path, read_pieces(path)),
                    matches,
                    collar,
                    folder.repeat not in counted,
                )
                counted.add(folder.repeat)
        return found

    def by_chance(self, system: str, distractor: str, label: str) -> float:
        """How many alarms would fall on these distractors at the rate between distractors."""
        rate = self.alarms_between[system, label] / max(self.seconds_between, 1e-9)
        return rate * self.seconds[distractor]

    def _add(self, distractors: Columns, matches: Columns, collar: float, is_new: bool) -> None:
        """Runs that stand side by side have the same distractors, which count once."""
        spans: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
        times = (
            distractors.numbers(name).tolist() for name in ("onset", "offset", "scene_duration")
        )
        for scene, label, onset, offset, duration in zip(
            distractors.texts("scene"), distractors.texts("label"), *times
        ):
            if is_new:
                self.played[label] += 1
                seconds = offset - onset + collar
                self.seconds[label] += seconds
                self.seconds_between += (0 if scene in spans else duration) - seconds
            spans[scene].append((onset - collar, offset, label))
        wrong = matches.where("outcome", ["false_alarm", "substitution"]).where(
            "scene", list(spans)
        )
        texts = map(wrong.texts, ("system", "scene", "estimate_label"))
        blamed = set()
        for system, scene, label, onset in zip(*texts, wrong.numbers("estimate_onset").tolist()):
            during = [span for span in spans[scene] if span[0] <= onset <= span[1]]
            if during:
                blamed.add((system, scene, label, max(during)))  # the one that began last
            else:
                self.alarms_between[system, label] += 1
        self.set_off.update((system, span[2], label) for system, _, label, span in blamed)
