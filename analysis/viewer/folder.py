"""An open folder of results: all that the viewer's pages can ask of it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import cache, lru_cache
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import SedbenchError
from ...common.events import Event
from ...common.files import REAL_TEST, PathLike, read_json, repeat_folder, safe_name
from ...common.formats.raven_tables import RAVEN_SUFFIX, format_selections
from ...common.units import Seconds
from ..arrays import Floats
from ..explanations import Judged, explanation
from ..inputs.audio_files import AudioFile, AudioFinder
from ..inputs.run_folder import RepeatFolder
from ..sound import Sound
from .results import COUNT, Results, read_results
from .review import Decision, Review
from .scene_list import factors_of

_LEADS_AWAY = re.compile(r"^\.|[\\:]")
_FIRST_ROWS = 1000
_GALLERY_PAGE = 24


class Scores(NamedTuple):
    """A system's frame scores in one scene, as its thresholds see them."""

    values: Floats
    hop: Seconds
    labels: Sequence[str]
    thresholds: Sequence[float]


ReadScores = Callable[[Path, str, str], Any]
"""From a repeat's folder, a system and a scene to the fields of `Scores`, or to None."""


class Folder:
    def __init__(self, path: Path, audio: PathLike | None, read_scores: ReadScores) -> None:
        self.path, self.review = path, Review(path)
        self._first, self._whole = read_results(path, _FIRST_ROWS), Future[Results]()
        tolerances = path / "tolerances.json"
        self._collar = read_json(tolerances)["collar"] if tolerances.is_file() else 0
        self._finder = cache(lambda n: AudioFinder(RepeatFolder(repeat_folder(path, n)), audio))
        self._read_scores = lru_cache(maxsize=8)(read_scores)
        self.sound = lru_cache(maxsize=64)(self._sound)
        Thread(target=self._read_whole, daemon=True).start()

    @property
    def results(self) -> Results:
        return self._whole.result()

    def results_so_far(self) -> Results:
        """A large folder shows its first scenes while the rest is read."""
        try:
            return self._whole.result(timeout=0.25)
        except TimeoutError:
            return self._first

    def description(self) -> dict[str, Any]:
        results = self.results_so_far()
        return {
            "name": self.path.name,
            "metric": results.metric,
            "has_reference": results.metric != COUNT,
            "systems": results.systems,
            "labels": results.labels,
            "factors": list(factors_of(results).items()),
            "is_whole": results.is_whole,
        }

    def scene(self, repeat: str, name: str) -> dict[str, Any]:
        results = self.results
        row, file = results.row_of(repeat, name), self._audio(repeat, name)
        events, facts = results.events_of(row), results.scenes.iloc[row]
        sound = file and self.sound(repeat, name)
        ends = events[["reference_offset", "estimate_offset"]].to_numpy()
        duration = sound.duration if sound else ends[np.isfinite(ends)].max(initial=1)
        versions = []
        if layout := facts.get("layout"):
            scenes: Any = results.scenes
            are_paired = (scenes["layout"] == layout) & (scenes["repeat"] == repeat)
            versions = scenes["scene"][are_paired].tolist()
        return {
            "duration": duration,
            "sample_rate": sound and sound.rate,
            "can_review": bool(file and not file.is_simulated),
            "levels": [(key, facts[key]) for key in factors_of(results) if facts[key]],
            "scores": results.scores.iloc[row].tolist(),
            "versions": versions,
            "events": [self._event(each, name, duration) for each in events.itertuples()],
        }

    def why(self, event: int) -> str:
        events: Any = self.results.events
        own = next(events.iloc[[event]].itertuples())
        onset, offset, _ = _judged(own).event
        near: Any = self.results.events_of(own.row)
        begins = np.fmin(near["reference_onset"], near["estimate_onset"]) <= offset + self._collar
        ends = np.fmax(near["reference_offset"], near["estimate_offset"]) >= onset - self._collar
        near = near[(near["system"] == own.system) & begins & ends]
        return explanation(_judged(own), list(map(_judged, near.itertuples())), self._collar)

    def gallery(self, query: Mapping[str, str]) -> dict[str, Any]:
        """A page of one system's events of one class, by confidence."""
        events: Any = self.results.events
        label, outcome = query.get("class"), query.get("outcome")
        is_detected, is_wanted = (events[f"{s}_label"] == label for s in ("estimate", "reference"))
        chosen = {
            "errors": (is_detected | is_wanted) & (events["outcome"] != "hit"),
            None: is_detected,
        }.get(outcome, (is_detected | is_wanted) & (events["outcome"] == outcome))
        events = events[chosen & (events["system"] == query.get("system"))]
        is_rising = query.get("order") == "up"
        events = events.sort_values("confidence", ascending=is_rising, kind="stable")
        first = _GALLERY_PAGE * max(0, int(query.get("page", 1)) - 1)
        cards = list(map(self._card, events.iloc[first : first + _GALLERY_PAGE].itertuples()))
        return {"total": len(events), "page_size": _GALLERY_PAGE, "cards": cards}

    def decide(self, repeat: str, name: str, event: Event, verdict: str, new_label: str) -> None:
        self.results.row_of(repeat, name)
        file = self._audio(repeat, name)
        if not file or file.is_simulated:
            raise SedbenchError("Only detections in recordings that can be heard are reviewed.")
        self.review.decide(Decision(name, *event, verdict, new_label))

    def raven_tables(self) -> Iterator[tuple[str, str]]:
        """The name and the text of a selection table for each reviewed recording."""
        for name, events in self.review.annotations():
            repeats: Any = self.results.scenes["repeat"][self.results.scenes["scene"] == name]
            file = self._audio(next(iter(repeats), "1"), name)
            highest = Sound(file).rate / 2 if file else 0
            is_of_a_run = (self.path / REAL_TEST / "scores.csv").exists()
            parts = (name.removeprefix(f"{REAL_TEST}/") if is_of_a_run else name).split("/")
            # A table must bear its recording's name, unless that could lead out of the folder.
            safe = (safe_name(part) if _LEADS_AWAY.search(part) else part for part in parts if part)
            path = "/".join(safe) + RAVEN_SUFFIX
            yield path, format_selections(((event, "") for event in events), highest)

    def scores(self, repeat: str, name: str, system: str) -> Scores | None:
        self.results.row_of(repeat, name)
        found = self._read_scores(repeat_folder(self.path, int(repeat)), system, name)
        return found and Scores(*found)

    def _read_whole(self) -> None:
        try:
            self._whole.set_result(read_results(self.path))
        except Exception as error:
            self._whole.set_exception(error)

    def _audio(self, repeat: str, name: str) -> AudioFile | None:
        """Repeats that share their test have its scenes in the first one's folder."""
        number = int(repeat) if repeat.isdecimal() else 1
        return self._finder(number).find(name) or self._finder(1).find(name)

    def _sound(self, repeat: str, name: str) -> Sound:
        self.results.row_of(repeat, name)
        if not (file := self._audio(repeat, name)):
            raise SedbenchError(f"The audio of {name} was not found. Name its folder with --audio.")
        return Sound(file)

    def _event(self, row: Any, scene: str, duration: Seconds) -> dict[str, Any]:
        _, *sides = _judged(row)
        reference, estimate = (e and e._replace(offset=min(e.offset, duration)) for e in sides)
        decision = estimate and self.review.decision_on(scene, estimate)
        return {
            "id": row.Index,
            "system": row.system,
            "outcome": row.outcome,
            "reference": reference,
            "estimate": estimate,
            "confidence": row.confidence,
            "verdict": decision and decision.verdict,
            "new_label": decision and decision.new_label,
        }

    def _card(self, row: Any) -> dict[str, Any]:
        repeat, name = self.results.scenes.loc[row.row, ["repeat", "scene"]]
        file = self._audio(repeat, name)
        duration = self.sound(repeat, name).duration if file else np.inf
        return self._event(row, name, duration) | {
            "repeat": repeat,
            "scene": name,
            "duration": duration,
            "has_audio": bool(file),
            "can_review": bool(file and not file.is_simulated),
            "why": self.why(row.Index),
        }


def _judged(row: Any) -> Judged:
    reference = Event(row.reference_onset, row.reference_offset, row.reference_label)
    estimate = Event(row.estimate_onset, row.estimate_offset, row.estimate_label)
    return Judged(row.outcome, *(event if event.label else None for event in (reference, estimate)))
