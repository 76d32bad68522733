"""What the bundled detectors and classifiers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...common.units import Audio, Seconds
from ..frame_scores import FrameScores
from ..training import Training
from .features import Features, exact_hop
from .playback import Playback

Weights: TypeAlias = dict[str, NDArray[Any]]

_CHUNK: Seconds = 120
_LEAST_CHUNK: Seconds = 10


@dataclass(kw_only=True)
class Model(ABC):
    """Its fields are its settings. It learns only arrays, so that saving it saves no code."""

    labels: list[str] = field(default_factory=list, init=False)
    sample_rate: int = field(default=0, init=False)
    weights: Weights = field(default_factory=dict, init=False, repr=False)

    def fit(self, training: Training) -> None:
        self.labels, self.sample_rate = training.labels, training.sample_rate
        self.weights = self.learn(training)

    @abstractmethod
    def learn(self, training: Training) -> Weights: ...

    def by_class(
        self, training: Training, features: Callable[[Audio], Features]
    ) -> list[tuple[str, Features]]:
        """The frames of each class's sounds, end to end."""
        parts: dict[str, list[Features]] = {}
        for audio, label in training.sounds:
            parts.setdefault(label, []).append(features(audio))
        return [(label, np.concatenate(parts.pop(label))) for label in list(parts)]

    def dictionary(self, atoms: Sequence[tuple[Features, str]]) -> Weights:
        """Atoms of several classes as one matrix, and another that sums them by class."""
        columns = [self.labels.index(label) for rows, label in atoms for _ in rows]
        return {
            "atoms": np.concatenate([rows for rows, _ in atoms]).astype(np.float32),
            "classes": np.eye(len(self.labels), dtype=np.float32)[columns],
        }


@dataclass(kw_only=True)
class Detector(Model):
    """Its `sample_rate` and all its times are those of the audio after playback."""

    hop: ClassVar[Seconds] = 0.02

    def fit(self, training: Training) -> None:
        playback = Playback.fitting(training)
        super().fit(playback.training(training))
        self.weights = self.weights | {"slowdown": np.array(playback.slowdown)}

    def detect(self, audio: Audio, sample_rate: int) -> FrameScores:
        played = Playback(self.slowdown, self.sample_rate).audio(audio, sample_rate)
        return FrameScores(self.score(played), self.frame_hop / self.slowdown, self.labels)

    @property
    def slowdown(self) -> float:
        return float(self.weights.get("slowdown", 1))

    @property
    def rate_before_playback(self) -> int:
        return round(self.sample_rate * self.slowdown)

    @cached_property
    def chunk_seconds(self) -> Seconds:
        return max(_LEAST_CHUNK, _CHUNK / self.slowdown)

    @property
    def frame_hop(self) -> Seconds:
        return exact_hop(self.hop, self.sample_rate)

    @property
    def decoding(self) -> Mapping[str, Sequence[float]]:
        """The decoder's settings that the method prescribes. The harness searches the others."""
        return {}

    @abstractmethod
    def score(self, audio: Audio) -> Features:
        """Scores [frames, classes] for audio at `sample_rate`."""
