"""A pretrained encoder's features are computed once for all fits, and passed on through files.

Spectra are not shared, since hashing and reading the audio costs half as much as computing them.
"""

import hashlib
import inspect
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from ...common.files import digest
from ...common.units import Audio

Transform = TypeVar("Transform", bound=Callable[..., Any])

_SHORTEST_SECONDS = 4
_LONGEST_WAIT = 20
_MOST_BYTES = 1_000_000_000
_DISK_TO_LEAVE = 5_000_000_000


class FeatureStore:
    folder: Path | None = None
    """Set by the harness where there is something to share."""
    seconds_saved = 0.0
    """Each system is charged for the features that it uses, whoever computed them."""


def shared(transform: Transform) -> Transform:
    """Share the results of `transform(audio, sample_rate, ...)`, an array."""

    @wraps(transform)
    def through_store(audio: Audio, sample_rate: int, *arguments: Any, **settings: Any) -> Any:
        folder = FeatureStore.folder
        if folder is None or len(audio) < _SHORTEST_SECONDS * sample_rate:
            return transform(audio, sample_rate, *arguments, **settings)
        started = time.perf_counter()
        content = hashlib.sha256(np.ascontiguousarray(audio).data).hexdigest()
        call = inspect.signature(transform).bind(content, sample_rate, *arguments, **settings)
        call.apply_defaults()
        path = folder / f"{digest(transform.__module__, transform.__name__, call.arguments)}.npz"
        # Whoever can make the partial file computes the features, and the others wait for them.
        partial, deadline = path.with_suffix(".part"), started + _LONGEST_WAIT
        while not path.exists() and time.perf_counter() < deadline:
            if _is_full(folder):
                break
            with suppress(FileExistsError), partial.open("xb") as file:
                started = time.perf_counter()
                features = transform(audio, sample_rate, *arguments, **settings)
                np.savez(file, features=features, seconds=time.perf_counter() - started)
                file.close()
                partial.replace(path)
                return features
            time.sleep(0.005)
        if not path.exists():
            return transform(audio, sample_rate, *arguments, **settings)
        with np.load(path) as stored:
            features, seconds = stored["features"], float(stored["seconds"])
        FeatureStore.seconds_saved += seconds - (time.perf_counter() - started)
        return features

    return cast(Transform, through_store)


def _is_full(folder: Path) -> bool:
    size = sum(path.stat().st_size for path in folder.glob("*.npz"))
    return size >= _MOST_BYTES or shutil.disk_usage(folder).free < _DISK_TO_LEAVE
