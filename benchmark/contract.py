"""What sedbench asks of a detector. Nothing need inherit from these protocols."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, runtime_checkable

from ..common.units import Audio, Seconds
from .frame_scores import FrameScores
from .training import Training

_USUAL_BATCH = 16


@runtime_checkable
class EventDetector(Protocol):
    def detect(
        self, audio: Audio, sample_rate: int, /
    ) -> Iterable[tuple[Seconds, Seconds, str]] | FrameScores:
        """Find the events in one file's mono audio.

        Returns (onset, offset, label) rows, or frame scores for sedbench to threshold.
        """
        ...


@runtime_checkable
class BatchDetector(Protocol):
    def detect_batch(
        self, audios: list[Audio], sample_rate: int, /
    ) -> Iterable[Iterable[tuple[Seconds, Seconds, str]] | FrameScores]:
        """What `detect` would give for each of up to `batch_size` files or chunks."""
        ...


@runtime_checkable
class SceneClassifier(Protocol):
    def classify(self, audio: Audio, sample_rate: int, /) -> str:
        """Name the class of one file's mono audio."""
        ...


@runtime_checkable
class Trainable(Protocol):
    def fit(self, training: Training, /) -> object:
        """Learn from the training material. This is called once, before any detection."""
        ...


@runtime_checkable
class SavesItself(Protocol):
    """In place of being pickled."""

    def save_state(self, folder: Path, /) -> object:
        """Write what `fit` has learnt into an empty folder."""
        ...

    def load_state(self, folder: Path, /) -> object:
        """Read it again, into a detector that was just made with the same settings."""
        ...


def is_detector(candidate: object) -> bool:
    return isinstance(candidate, EventDetector | BatchDetector | SceneClassifier)


def names_a_gpu(device: object) -> bool:
    return str(device).lower().startswith(("cuda", "gpu", "mps", "xpu"))


class Traits:
    """A detector's optional attributes. Each is read when it is needed, as `fit` may set it."""

    def __init__(self, detector: object) -> None:
        self._detector = detector

    @property
    def sample_rate(self) -> int | None:
        """All audio arrives at this rate."""
        rates = (getattr(self._detector, key, 0) for key in ("rate_before_playback", "sample_rate"))
        return next((int(rate) for rate in rates if rate), None)

    @property
    def chunk_seconds(self) -> Seconds | None:
        """A file that is much longer arrives in overlapping chunks."""
        return getattr(self._detector, "chunk_seconds", None)

    @property
    def window_seconds(self) -> Seconds | None:
        """Row i of its FrameScores is for a window this long, which begins at i hops."""
        return getattr(self._detector, "window_seconds", None)

    @property
    def needs_fit(self) -> bool:
        """A detector with `fit` may say that, with its settings, it is ready as it is."""
        detector = self._detector
        return isinstance(detector, Trainable) and bool(getattr(detector, "needs_fit", True))

    @property
    def memorises(self) -> bool:
        """It is tuned on sounds that it has not met, unless it says that it need not be."""
        return bool(getattr(self._detector, "memorises", True))

    @property
    def decoding(self) -> dict[str, list[float]]:
        """Candidates for the decoder's settings."""
        given = getattr(self._detector, "decoding", None) or {}
        return {name: list(map(float, values)) for name, values in given.items()}

    @property
    def batch_size(self) -> int:
        if not isinstance(self._detector, BatchDetector):
            return 1
        return max(1, int(getattr(self._detector, "batch_size", _USUAL_BATCH)))

    @property
    def uses_gpu(self) -> bool:
        """Whether its `device` is a GPU. One process then does all its work."""
        return names_a_gpu(getattr(self._detector, "device", None))

    @property
    def frozen(self) -> list[str]:
        """Its attributes that `__init__` makes and nothing changes. They are never pickled."""
        names = getattr(self._detector, "frozen_attributes", ())
        return [names] if isinstance(names, str) else list(names)

    @property
    def stateless(self) -> bool:
        """Its answers never depend on earlier files, so one copy may serve many."""
        is_implied = self.uses_gpu or isinstance(self._detector, BatchDetector | SavesItself)
        return bool(getattr(self._detector, "stateless", False)) or is_implied
