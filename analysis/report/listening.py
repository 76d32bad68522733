"""The section in which a reader sees and hears what went wrong."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...common.audio import AudioError
from ...common.events import Event
from ...common.files import PathLike
from ...common.runtime.progress import log
from ...common.units import Seconds
from ..arrays import Flags, Floats, Indices
from ..comparison import Comparison
from ..explanations import OUTCOME_NAMES, explanation
from ..inputs.audio_files import AudioFinder
from ..inputs.matches import Matches, Side
from ..sound import Sound, as_jpeg, encoded, listening_gain, shades
from .document import Blocks, Clip, Clips
from .plotting import picture
from .scene_figure import scene_figure

_MP3_RATES = (8000, 16000, 22050)
_HIGHEST_RATE_HEARD = 96_000
_SCENE_SECONDS, _EVENTS_IN_THE_FIGURE = 20, 12
_CLIP_SECONDS, _LEAD_SECONDS = 2.5, 0.5
_CLIPS_PER_OUTCOME = {"miss": 2, "substitution": 1, "false_alarm": 1}
_CANDIDATES = 4
_MOST_SYSTEMS = 20


def listening(comparison: Comparison, matches: Matches | None, audio: PathLike | None) -> Blocks:
    folders, scenes = comparison.run.folders, comparison.scores.scene.levels
    if matches is None or not len(matches.scene):
        return
    finder = AudioFinder(folders[0] if folders else None, audio)
    files = {scene: finder.find(scenes[scene]) for scene in np.unique(matches.scene).tolist()}
    audible = np.isin(matches.scene, [scene for scene, file in files.items() if file])
    if not audible.any():
        return
    sound_of = cache(lambda scene: Sound(files[scene]))  # pyright: ignore[reportArgumentType]
    try:
        yield from list(_Examples(comparison, matches, audible, sound_of).blocks())
    except AudioError as error:
        log.warning("The report has no examples to listen to: %s", error)


class _Examples:
    def __init__(
        self,
        comparison: Comparison,
        matches: Matches,
        audible: Flags,
        sound_of: Callable[[int], Sound],
    ) -> None:
        self._comparison = comparison
        self._matches = matches
        self._audible = audible
        self._sound_of, self._scenes = sound_of, comparison.scores.scene.levels
        self._systems = dict(list(zip(comparison.ranked, comparison.order))[:_MOST_SYSTEMS])
        self._collar = comparison.run.tolerances.collar if comparison.run.tolerances else 0

    def blocks(self) -> Blocks:
        yield from self._scene()
        yield (
            "Below are examples from the classes that each system most often gets wrong. Each is "
            "the easiest to hear of several such errors. The frame marks the event, and every clip "
            "is brought to the same peak level. To see them all, run sedbench view."
        )
        matches = self._matches
        for place, (name, system) in enumerate(self._systems.items()):
            clips = []
            for outcome, most in _CLIPS_PER_OUTCOME.items():
                side = matches.estimate if outcome == "false_alarm" else matches.reference
                rows = self._audible & (matches.system == system) & matches.are(outcome)
                counts = np.bincount(side.label[rows])
                for label in np.argsort(-counts, kind="stable")[: min(most, np.sum(counts > 0))]:
                    own = np.flatnonzero(rows & (side.label == label))
                    clips.append(self._clip(self._clearest(side, own), side, len(own)))
            yield Clips(name, clips, folded=place > 0) if clips else f"{name} made no error."

    def _scene(self) -> Blocks:
        matches = self._matches
        referenced = self._audible & (matches.reference.label >= 0)
        if not referenced.any():
            return
        candidates = np.unique(matches.scene[referenced])
        scores = np.nan_to_num(self._comparison.scores.values[candidates]).mean(axis=1)
        scene = int(candidates[np.argsort(scores, kind="stable")[len(scores) // 2]])
        own = referenced & (matches.scene == scene)
        own &= matches.system == matches.system[own][0]
        sound = self._sound_of(scene)
        start, end = _busiest(matches.reference.onset[own], matches.reference.offset[own], sound)
        in_view = (matches.scene == scene) & self._during(start, end)
        systems = {
            name: matches.rows(in_view & (matches.system == system))
            for name, system in self._systems.items()
        }
        yield picture(
            "scene",
            f"A part of {self._scenes[scene]}, which is of middling difficulty: its spectrogram, "
            "the reference events, and each system's events as matched by onset. An arrow leads "
            "from the true class to the one that it was taken for.",
            scene_figure(sound, start, end, systems),
        )
        yield Clip(f"The same stretch.{_slowed(sound)}", _mp3(sound, start, end))

    def _during(self, start: Seconds, end: Seconds) -> Flags:
        reference, estimate = self._matches.reference, self._matches.estimate
        onset = np.fmin(reference.onset, estimate.onset)
        offset = np.fmax(reference.offset, estimate.offset)
        return (onset < end) & (offset > start)

    def _clearest(self, side: Side, rows: Indices) -> int:
        """The event that stands out most from its surroundings, among a few at the highest EBR."""
        ebr = self._comparison.scores.factors.get("ebr")
        if ebr and ebr.is_numeric:
            levels = ebr.codes[self._matches.scene[rows]]
            rows = rows[levels == levels.max()]
        some = np.unique(rows[np.linspace(0, len(rows) - 1, _CANDIDATES).astype(int)])
        return max(some.tolist(), key=lambda row: self._prominence(side, row))

    def _prominence(self, side: Side, row: int) -> float:
        sound, start, end = self._stretch(side, row)
        levels = sound.levels(start, end, 50)
        first, last = np.interp([side.onset[row], side.offset[row]], [start, end], [0, 49])
        event = levels[:, int(first) : int(last) + 1]
        return float(np.quantile(event - np.quantile(levels, 0.2, axis=1, keepdims=True), 0.9))

    def _stretch(self, side: Side, row: int) -> tuple[Sound, Seconds, Seconds]:
        sound = self._sound_of(int(self._matches.scene[row]))
        # Around a very short event there is less, or else it would be lost among its neighbours.
        scale = min(1, max(0.02, 4 * float(side.offset[row] - side.onset[row])))
        start = max(0, float(side.onset[row]) - scale * _LEAD_SECONDS)
        return sound, start, start + scale * _CLIP_SECONDS

    def _clip(self, row: int, side: Side, count: int) -> Clip:
        matches = self._matches
        sound, start, end = self._stretch(side, row)
        event = Event(side.onset.item(row), side.offset.item(row), "")
        near = self._during(event.onset - self._collar, event.offset + self._collar)
        near &= (matches.system == matches.system[row]) & (matches.scene == matches.scene[row])
        [judged] = matches.rows(np.arange(len(near)) == row)
        why = explanation(judged, matches.rows(near), self._collar)
        caption = (
            f"{OUTCOME_NAMES[judged.outcome]}: {why} "
            f"It is one of {count:,} in this class. At {event.onset:.1f} s in "
            f"{self._scenes[matches.scene[row]]}.{_slowed(sound)}"
        )
        first, last = np.interp(event[:2], [start, end], [0, 1]).tolist()
        spectrogram = as_jpeg(shades(sound.levels(start, end, 300)))
        return Clip(caption, _mp3(sound, start, end), spectrogram, (first, last))


def _busiest(onsets: Floats, offsets: Floats, sound: Sound) -> tuple[Seconds, Seconds]:
    """The shortest stretch with a dozen events, or else the one of 20 s that has most."""
    order = np.argsort(onsets)
    onsets, ends = onsets[order], np.maximum.accumulate(offsets[order])
    following = np.searchsorted(onsets, onsets + 0.9 * _SCENE_SECONDS) - np.arange(len(onsets))
    count = min(_EVENTS_IN_THE_FIGURE, int(following.max()))
    spans = ends[count - 1 :] - onsets[: len(onsets) - count + 1]
    first, length = int(spans.argmin()), max(0.05, min(float(spans.min()), 0.9 * _SCENE_SECONDS))
    start = max(0, float(onsets[first]) - length / 20)
    return start, max(min(start + 1.1 * length, sound.duration), start + 0.05)


def _slowdown(sound: Sound) -> int:
    return 10 if sound.rate > _HIGHEST_RATE_HEARD else 1


def _slowed(sound: Sound) -> str:
    return " It is played ten times slower." if _slowdown(sound) > 1 else ""


def _mp3(sound: Sound, start: Seconds, end: Seconds) -> bytes:
    rate = sound.rate / _slowdown(sound)
    audio = sound.read(start, min(end, start + _SCENE_SECONDS / _slowdown(sound)))
    played_at = min(_MP3_RATES, key=lambda each: abs(each - rate))
    return encoded(audio * np.float32(listening_gain(audio)), rate, played_at, "MP3")
