"""Features that several systems of a run use are computed once, and passed on through files."""

import hashlib
import os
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

_SHORTEST_SECONDS = 5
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
        path = folder / digest(transform.__name__, content, sample_rate, arguments, settings)
        with suppress(FileNotFoundError), np.load(path) as stored:
            features = stored["features"]
            FeatureStore.seconds_saved += float(stored["seconds"]) - (time.perf_counter() - started)
            return features
        started = time.perf_counter()
        features = transform(audio, sample_rate, *arguments, **settings)
        if shutil.disk_usage(folder).free > _DISK_TO_LEAVE:
            # Another process may be storing the same features.
            partial = path.with_suffix(f".{os.urandom(4).hex()}.npz")
            np.savez(partial, features=features, seconds=time.perf_counter() - started)
            with suppress(PermissionError):
                partial.replace(path)
        return features

    return cast(Transform, through_store)
