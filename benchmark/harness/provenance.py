"""provenance.csv: the audio and the fit that each file of detections came from."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...common.audio import audio_files
from ...common.errors import SedbenchError
from ...common.files import clip_name, file_digest
from ...common.formats.csv_files import read_csv, write_csv
from ...common.runtime.output import OutputFolder
from .clips import Clip

_NAME = "provenance.csv"


class Origin(NamedTuple):
    audio: str
    audio_sha256: str
    fit: str
    sedbench_version: str
    audio_start: float | None = None
    audio_seconds: float | None = None
    """Both are given where the detections are for a piece of the file."""


def write_provenance(output: OutputFolder, origins: Mapping[str, Origin]) -> None:
    rows = ((name, *origin) for name, origin in sorted(origins.items()))
    write_csv(output.file(_NAME), ("detections", *Origin._fields), rows)


def audio_of_old_run(folder: Path) -> Callable[[str], str]:
    """Gives the hash of a test scene. A run of 0.1.0 has no other record of what it detected in."""
    scenes = folder / "scenes" / "test" / "sound"
    has_scenes = scenes.is_dir() and any(scenes.iterdir())
    paths = {clip_name(n): p for n, p in audio_files(scenes).items()} if has_scenes else {}
    return lambda clip: file_digest(paths[clip]) if clip in paths else ""


def refuse_outputs_of_other_audio(outputs: Path, clips: Sequence[Clip]) -> None:
    """Scenes of another seed have the same names, so only their hashes tell them apart."""
    hash_of = _audio_of(outputs.resolve())
    for clip in clips:
        if hash_of(clip.name) not in ("", clip.sha256):
            raise SedbenchError(
                f"{outputs} holds detections in other audio than this test's {clip.name}. Detect "
                "in these scenes, or use the recipe and the seed that made those."
            )


def _audio_of(outputs: Path) -> Callable[[str], str]:
    for folder in outputs.parents[:2]:
        if (folder / _NAME).is_file():
            prefix = f"{outputs.relative_to(folder).as_posix()}/"
            hashes = {row["detections"]: row["audio_sha256"] for row in read_csv(folder / _NAME)}
            return lambda clip: hashes.get(f"{prefix}{clip}.txt", "")
    if outputs.parent.name == "detections":
        return audio_of_old_run(outputs.parent.parent)
    return lambda _: ""
