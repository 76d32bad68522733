"""Which stored frame scores lie behind each published file of detections, for the viewer."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ....common.errors import SedbenchError
from ....common.files import read_json, safe_name, write_text
from ..decoder import Decoder
from ..renaming import Renaming
from ..trials import Attempt
from .answers import StoredAnswer

_INDEX, _FITS = ".sedbench/answer_index", ".sedbench/fits"


def write_answer_index(folder: Path, attempts: Sequence[Attempt], accumulates: bool) -> None:
    """A file for each system. A folder that `accumulates` keeps the entries of other audio."""
    (folder / _INDEX).mkdir(exist_ok=True)
    for name in {attempt.system.file_name for attempt in attempts}:
        own = [each for each in attempts if each.system.file_name == name and each.decoder]
        entries = [_entry(folder, attempt) for attempt in own]
        path = folder / _INDEX / f"{name}.json"
        if accumulates and path.exists():
            replaced = {
                c.name for a in attempts if a.system.file_name == name for c in a.trial.clips
            }
            for earlier in read_json(path)["entries"]:
                clips = {clip: at for clip, at in earlier["clips"].items() if clip not in replaced}
                entries += [earlier | {"clips": clips}] if clips else []
        write_text(path, json.dumps({"entries": entries}))


def shown_scores(folder: Path, system: str, clip: str) -> tuple[Any, ...] | None:
    """The smoothed scores, their hop, their labels and the thresholds, if they are still stored."""
    # A table of `detect` has a system's name as it stands in paths.
    paths = (folder / _INDEX / f"{name}.json" for name in (safe_name(system), Path(system).name))
    if not (path := next(filter(Path.is_file, paths), None)):
        return None
    entries = _entries(path, path.stat().st_mtime_ns)
    if not (entry := next((each for each in entries if clip in each["clips"]), None)):
        return None
    name, *place = entry["clips"][clip]
    if not (pack := (folder / _FITS / name).resolve()).is_relative_to(folder.resolve()):
        raise SedbenchError(f"{path} names a file outside its folder.")
    if not pack.exists():
        return None
    renaming = entry["renaming"] and Renaming(**entry["renaming"])
    decoder, answer = Decoder(**entry["decoder"]), StoredAnswer(str(pack), *place)
    scores = decoder.smoothed(answer._replace(renaming=renaming).read_scores())
    return *scores, [decoder.thresholds[label] for label in scores.labels]


def _entry(folder: Path, attempt: Attempt) -> dict[str, Any]:
    assert attempt.decoder
    renaming = attempt.system.renaming(attempt.trial.classes)
    in_fits = lru_cache(lambda pack: Path(pack).relative_to(folder / _FITS).as_posix())
    return {
        "decoder": asdict(attempt.decoder),
        "renaming": renaming and asdict(renaming),
        "clips": {
            clip.name: (in_fits(answer.pack), answer.offset, answer.hop, 0, answer.parts)
            for clip, answer in attempt.answered()
        },
    }


@lru_cache(maxsize=4)
def _entries(path: Path, _changed: int) -> list[dict[str, Any]]:
    return read_json(path)["entries"]
