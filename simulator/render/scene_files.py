"""The files of one scene, and the tasks that write them."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...common.audio import ENCODINGS, write_blocks
from ...common.files import safe_name, write_text
from ...common.formats.annotations import format_events
from ...common.units import to_decibels
from ..scene import Scene, highest_sum
from .gains import balance, measured_ebr
from .jams_files import format_jams
from .mixing import Mixer


class Destination(NamedTuple):
    """A scene set's folder, given as `prefix` within an output folder."""

    root: Path
    prefix: str
    stems: bool
    library: Path | None = None
    """The synthetic library, if it is used. The output folder keeps a copy of it."""

    def source_name(self, path: str) -> str:
        """A source's path. One that the output folder holds is relative, and moves with it."""
        return _source_name(path, self.root, self.library)

    def names(self, scene: Scene) -> list[str]:
        """The audio, the annotation and the JAMS file, then any stems, the background first."""
        suffix = ENCODINGS[scene.format].suffix
        names = [f"sound/{scene.name}{suffix}", f"annotation/{scene.name}.txt"]
        names.append(f"jams/{scene.name}.jams")
        if self.stems:
            names.append(f"stems/{scene.name}/background{suffix}")
            names += [
                f"stems/{scene.name}/{safe_name(f'{kind}{number:03}_{each.sound.label}')}{suffix}"
                for kind, placements in (("event", scene.events), ("distractor", scene.distractors))
                for number, each in enumerate(placements, 1)
            ]
        return [self.prefix + name for name in names]

    def size(self, scene: Scene) -> int:
        """About how many bytes a scene takes. The silence in stems takes none."""
        stems = scene.length + sum(event.offset - event.onset for event in scene.foreground)
        samples = scene.length + (stems if self.stems else 0)
        return samples * ENCODINGS[scene.format].bits // 8 + 12_000 + 500 * len(scene.events)


def write_scene(scene: Scene, destination: Destination, root: Path) -> None:
    """Write the scene's files below `root`, which the output folder gave for them."""
    mixer = Mixer(scene)
    sound, annotation, jams, *stems = (root / name for name in destination.names(scene))
    shape = scene.length, scene.sample_rate, scene.format
    write_blocks(sound, mixer.blocks(), *shape)
    write_text(annotation, format_events(scene.annotation()))
    way_up = "../" * (destination.prefix.count("/") + 1)

    def recorded_path(path: str) -> str:
        name = destination.source_name(path)
        return name if os.path.isabs(name) else way_up + name  # noqa: PTH117

    write_text(jams, format_jams(scene, recorded_path))
    if stems:
        write_blocks(stems[0], mixer.background_blocks(), *shape)
        for path, event in zip(stems[1:], scene.foreground):
            write_blocks(path, [mixer.event(event)], *shape, start=event.onset)


def write_layouts(
    destination: Destination, task: tuple[Path, Sequence[Sequence[Scene]]]
) -> list[list[dict[str, Any]]]:
    """Balance and write each layout's scenes, and return what was measured on each."""
    root, layouts = task

    def write(scene: Scene) -> dict[str, Any]:
        write_scene(scene, destination, root)
        return _measurements(scene)

    return [list(map(write, balance(versions))) for versions in layouts]


@lru_cache(maxsize=10_000)
def _source_name(path: str, root: Path, library: Path | None) -> str:
    file = Path(path)
    if library and file.is_relative_to(library):
        file = root / "library" / file.relative_to(library)
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _measurements(scene: Scene) -> dict[str, Any]:
    ebr = measured_ebr(scene)
    return {
        "measured_ebr": None if ebr is None else round(ebr, 3) + 0.0,
        "measured_polyphony": highest_sum((e.onset, e.offset, 1) for e in scene.events),
        "measured_events": len(scene.events),
        "measured_gain": round(to_decibels(scene.gain), 3),
    }
