"""A scene's description as a JAMS file.

The events stand in a `tag_open` annotation for other tools to read. Its sandbox holds the whole
`Scene`, gains included, and is all that rendering reads.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...common.audio import check_size
from ...common.errors import SedbenchError
from ...common.files import check_format
from ...common.limits import (
    CHANNEL_SECONDS,
    EVENTS_PER_SCENE,
    SCENE_SECONDS,
    SOUND_SECONDS,
    check_limit,
)
from ..channel.steps import STEPS, check_step
from ..scene import Cut, Distance, Effects, Placement, Scene, Sound, Source, Step

Locate = Callable[[str, str | None], Source]
"""Finds a source from the path that a description gives, and its hash if that is known."""

# The first release wrote these. A file that lacks one is damaged, and a default would hide that.
_IN_EVERY_FILE = {"label", "fade_in", "fade_out", "pitch", "stretch", "reverb", "level", "gain"}
_IN_EVERY_FILE |= {"format", "band"}
_SINCE_VERSION_2 = {"dc", "cut", "distance", "distractors", "channel", "seed"}
"""They are written only where they are used, so that 0.1.0 can render every other file."""
_NEWEST_VERSION = 2
_PLACEMENTS = ("background", "events", "distractors")


def format_jams(scene: Scene, recorded_path: Callable[[str], str]) -> str:
    """The text of the file. `recorded_path` gives the path to write for each source."""

    def described(source: Source) -> dict[str, str]:
        return {"path": recorded_path(source.path), "sha256": source.sha256}

    def entry(placement: Placement) -> dict[str, Any]:
        sound, effects = placement.sound, placement.effects
        own = {k: v for k, v in placement._asdict().items() if k not in ("sound", "effects")}
        reverb = described(effects.reverb) if isinstance(effects.reverb, Source) else effects.reverb
        distance = effects.distance and effects.distance._asdict()
        nested = {"source": described(sound.source), "cut": sound.cut and sound.cut._asdict()}
        fields = sound._asdict() | nested | own | effects._asdict()
        return _without_unused(fields | {"reverb": reverb, "distance": distance})

    def step(own: Step) -> dict[str, Any]:
        value = described(own.value) if isinstance(own.value, Source) else own.value
        return own._asdict() | {"value": value}

    fields = scene._asdict() | {key: list(map(entry, getattr(scene, key))) for key in _PLACEMENTS}
    fields = _without_unused(fields | {"channel": list(map(step, scene.channel))})
    tables = [fields, *(each for key in _PLACEMENTS for each in fields.get(key, ()))]
    is_new = any(_SINCE_VERSION_2 & table.keys() for table in tables)
    description = {"format_version": _NEWEST_VERSION if is_new else 1} | fields
    annotation = {
        "namespace": "tag_open",
        "time": 0,
        "duration": scene.duration,
        "annotation_metadata": {"annotation_tools": "sedbench", "data_source": "simulation"},
        "data": [
            {"time": onset, "duration": offset - onset, "value": label, "confidence": 1}
            for onset, offset, label in scene.annotation()
        ],
        "sandbox": {"sedbench": description},
    }
    metadata = {"title": scene.name, "duration": scene.duration, "jams_version": "0.3.5"}
    return json.dumps({"file_metadata": metadata, "annotations": [annotation], "sandbox": {}})


def _without_unused(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value or key not in _SINCE_VERSION_2}


def parse_scene(description: dict[str, Any], path: Path, locate: Locate) -> Scene:
    """The scene in the sandbox of the JAMS file at `path`."""

    def source(described: dict[str, str]) -> Source:
        return locate(described["path"], described["sha256"])

    def placement(entry: dict[str, Any]) -> Placement:
        entry = entry | {"source": source(entry["source"])}
        if isinstance(entry.get("reverb"), dict):
            entry["reverb"] = source(entry["reverb"])
        if entry.get("distance"):
            entry["distance"] = Distance(**entry["distance"])
        if entry.get("cut"):
            entry["cut"] = Cut(**entry["cut"])
        parts = {
            "sound": Sound(**_fields(Sound, entry)),
            "effects": Effects(**_fields(Effects, entry)),
        }
        return Placement(**_fields(Placement, entry | parts))

    def step(entry: dict[str, Any]) -> Step:
        value = source(entry["value"]) if isinstance(entry["value"], dict) else entry["value"]
        kind = STEPS.get(entry["name"])
        if kind and (kind.values is Source) != isinstance(value, Source):
            raise ValueError(f"the step {entry['name']} has the wrong kind of value")
        check_step(entry["name"], value, entry["options"])
        return Step(entry["name"], value, entry["options"])

    check_format(description.get("format_version"), path, _NEWEST_VERSION)
    fields = _fields(Scene, description | {"name": path.stem})
    fields |= {key: [placement(entry) for entry in fields[key]] for key in _PLACEMENTS}
    fields["channel"] = list(map(step, fields["channel"]))
    return checked(fields, path)


def _fields(kind: Any, entry: dict[str, Any]) -> dict[str, Any]:
    """A record's fields by name. One that was added after the file was written has its default."""
    defaults = {k: v for k, v in kind._field_defaults.items() if k not in _IN_EVERY_FILE}
    known = defaults | entry
    return {name: known[name] for name in kind._fields}


def checked(fields: dict[str, Any], path: Path) -> Scene:
    """A scene from a file, which may have been edited."""
    scene: Scene = _scene_adapter().validate_python(fields)
    if not 1000 <= scene.sample_rate <= 384_000 or scene.length < 1:
        raise SedbenchError(f"{path}: the sample rate or the length is out of range.")
    check_limit(f"{path}: seconds", scene.duration, SCENE_SECONDS)
    check_limit(f"{path}: events", len(scene.foreground), EVENTS_PER_SCENE)
    if scene.channel:
        check_limit(f"{path}: seconds with a channel", scene.duration, CHANNEL_SECONDS)
    check_size(scene.length, scene.format, str(path))
    for placement in scene.background + scene.foreground:
        sound, effects = placement.sound, placement.effects
        fades = effects.fade_in, effects.fade_out
        if not (
            0 <= placement.onset < scene.length
            and 0 <= sound.start < sound.stop <= sound.start + SCENE_SECONDS * scene.sample_rate
            and 0 <= min(fades) <= max(fades) <= scene.length + sound.length
            and (not sound.cut or _lies_in_its_cut(sound, sound.cut, scene.sample_rate))
            and 0.1 <= effects.stretch <= 10
            and (not effects.distance or _is_plausible(effects.distance))
            and (isinstance(effects.reverb, Source) or 0 <= effects.reverb <= 20)
        ):
            raise SedbenchError(f"{path}: a time or an effect of '{sound.label}' is out of range.")
    return scene


def _lies_in_its_cut(sound: Sound, cut: Cut, sample_rate: int) -> bool:
    spans = [(cut.start, cut.stop), *cut.ambience]
    return (
        cut.start <= sound.start < sound.stop <= cut.stop
        and len(spans) > 1
        and all(0 <= start < stop for start, stop in spans)
        and sum(stop - start for start, stop in spans) <= 2 * SOUND_SECONDS * sample_rate
    )


def _is_plausible(distance: Distance) -> bool:
    return (
        min(distance.metres, distance.reference, distance.humidity) >= 0.01
        and abs(distance.celsius) < 99
    )


@lru_cache
def _scene_adapter() -> Any:
    from pydantic import ConfigDict, TypeAdapter  # slow to import, and writing needs none

    return TypeAdapter(Scene, config=ConfigDict(allow_inf_nan=False))
