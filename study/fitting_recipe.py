"""A design that suits a library, for users who have written no recipe."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ..common.audio import audio_info
from ..common.files import PathLike
from ..common.runtime.executor import Executor
from ..simulator.library.sounds import by_class, list_sounds, read_sounds, relabel
from ..simulator.recipe.settings import as_list

_SCAN_RATE = 16_000
_CLASSES_OF_THE_PAPER = 11
BUSIEST_SHARE = 0.45
"""Events that may not overlap fill at most this share of a scene."""


def fitting_recipe(
    sounds: PathLike | Sequence[PathLike], test_share: float, executor: Executor
) -> dict[str, Any]:
    """The paper's design, with counts and a duration that suit a library."""
    folders = [Path(each).expanduser().absolute() for each in as_list(sounds)]
    library = by_class(read_sounds(relabel(list_sounds(folders), {}, None), _SCAN_RATE, executor))
    lengths = [[sound.length / _SCAN_RATE + 0.1 for sound in each] for each in library.values()]
    # Fewer events where a class has few sounds to show, or where there are many classes.
    is_rich = min(map(len, lengths)) * (1 - test_share) >= 5
    if is_rich and len(library) <= 2 * _CLASSES_OF_THE_PAPER:
        nec = {"mono": [1, 2, 3], "poly": [3, 4, 5]}
    else:
        nec = {"mono": [1, 2], "poly": [2, 3]}
    usual = nec["mono"][-1] * sum(map(fmean, lengths)) / BUSIEST_SHARE
    worst = max(nec["mono"][-1] * sum(map(max, lengths)), nec["poly"][-1] * max(map(max, lengths)))
    rate = max(audio_info(each[0].source.path).sample_rate for each in library.values())
    return {
        "ebr": [-6, 0, 6],
        "polyphony": ["mono", "poly"],
        "nec": nec,
        "duration": 10 * math.ceil(max(30, usual, min(worst + 1, 2 * usual)) / 10),
        "sample_rate": rate,
    }
