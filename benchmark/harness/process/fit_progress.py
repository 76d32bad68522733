"""How far each fit has come. It passes through a file, which reaches us from a cluster too."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ....common.files import digest
from ....common.runtime.progress import rough_time

_SUFFIX = ".progress"
_SECONDS_BETWEEN_NOTES = 1


@contextmanager
def noting_progress(folder: Path, name: str) -> Iterator[Callable[[float], None]]:
    """Yield the function that a detector calls as `training.progress`, in its own process."""
    path = folder / f"{digest(name)}{_SUFFIX}"
    began, first_share, last_note, last_share = 0.0, 0.0, 0.0, math.inf

    def note(share: float) -> None:
        nonlocal began, first_share, last_note, last_share
        now = time.monotonic()
        if share < last_share:  # a stage of the training begins, at a rate of its own
            began, first_share, last_note = now, share, now
        last_share = share
        if now - last_note >= _SECONDS_BETWEEN_NOTES and first_share < share <= 1:
            last_note, left = now, (now - began) * (1 - share) / (share - first_share)
            text = f"{name} is at {100 * share:.0f} %, with about {rough_time(left)} to go"
            path.write_text(text, "utf-8")

    try:
        yield note
    finally:
        with suppress(OSError):
            path.unlink()


def fits_under_way(folders: Iterable[Path]) -> str:
    notes = []
    for path in sorted(path for folder in folders for path in folder.glob(f"*{_SUFFIX}")):
        with suppress(OSError, ValueError):  # it may be being written, or have just ended
            notes.append(path.read_text("utf-8"))
    return "; ".join(filter(None, notes))
