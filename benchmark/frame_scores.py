"""What a detector returns when it leaves the decisions to the harness."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..common.units import Seconds


class FrameScores(NamedTuple):
    """Scores on any scale, higher for more likely. Frame i lasts from i * hop to (i + 1) * hop."""

    values: NDArray[Any]
    """[frames, classes]"""
    hop: Seconds
    labels: Sequence[str]
