"""Where the audio of a folder's scenes or recordings lies."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...common.audio import audio_files
from ...common.files import REAL_TEST, PathLike, caseless_tails, safe_name
from ...common.formats.csv_files import read_csv
from ...common.units import Seconds
from .run_folder import RepeatFolder

_FEW_SHOT_LEVEL = re.compile(r"^\d+_per_class/")
_IN_A_STUDY = re.compile(rf"({REAL_TEST}/)?detections/[^/]+/(.+)\.txt", re.DOTALL)
_IN_DETECT = re.compile(r"()[^/]+/(.+)\.txt", re.DOTALL)


class AudioFile(NamedTuple):
    path: str
    start: Seconds = 0
    seconds: Seconds | None = None
    """Both are set where a scene is only a part of the file."""
    is_simulated: bool = False


class AudioFinder:
    def __init__(self, folder: RepeatFolder | None, given: PathLike | None = None) -> None:
        """Audio in the `given` folder comes before any that the results name."""
        self._folder, self._given = folder, given

    def find(self, scene: str) -> AudioFile | None:
        if simulated := self._simulated(scene):
            return simulated
        named = self._named.get(scene)
        if path := self._among_the_given(scene) or (named and self._among_the_given(named.path)):
            return named._replace(path=path) if named else AudioFile(path)
        return named if named and Path(named.path).is_file() else None

    def _simulated(self, scene: str) -> AudioFile | None:
        scene = _FEW_SHOT_LEVEL.sub("", scene)
        if not self._folder or safe_name(scene) != scene:
            return None
        names = (f"scenes/test/sound/{scene}{suffix}" for suffix in (".wav", ".flac"))
        path = next(filter(None, map(self._folder.file, names)), None)
        return path and AudioFile(str(path), is_simulated=True)

    def _among_the_given(self, name: str) -> str | None:
        """The only file whose path ends as this name does, in as many parts as possible."""
        found = next(filter(None, map(self._by_tail.get, caseless_tails(name))), ())
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for name, path in audio_files(self._given).items() if self._given else ():
            for tail in caseless_tails(name):
                files[tail].append(path)
        return files

    @cached_property
    def _named(self) -> dict[str, AudioFile]:
        if not (self._folder and (path := self._folder.file("provenance.csv"))):
            return {}
        pattern = _IN_DETECT if self._folder.file("detect.json") else _IN_A_STUDY
        return {
            (match[1] or "") + match[2]: _audio_of(row)
            for row in read_csv(path)
            if row.get("audio") and (match := pattern.fullmatch(row["detections"]))
        }


def _audio_of(row: dict[str, str]) -> AudioFile:
    if not row.get("audio_seconds"):
        return AudioFile(row["audio"])
    return AudioFile(row["audio"], float(row["audio_start"]), float(row["audio_seconds"]))
