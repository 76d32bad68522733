"""The two systems of the challenge that classify a window of frames with a dense network."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from ...common.units import Audio, Seconds
from ..training import Training
from .background import exemplar_floor, over_floor
from .features import TINY, Features, band_power, smoothed, with_context
from .networks import Batches, NetworkDetector, nn
from .remixing import Remixer, Variation

_BANDS = 40


@dataclass(kw_only=True)
class DenseDetector(NetworkDetector):
    steps: int = 3000
    width: int = 384
    batch: int = 256
    learning_rate: float = 2e-3

    offsets: ClassVar[tuple[int, ...]]
    """The frames that the network sees around each."""

    @abstractmethod
    def features(self, power: Features) -> Features: ...

    @abstractmethod
    def examples(self, training: Training) -> tuple[Features, Features]:
        """The features and activities to train on, end to end."""

    def windows(self, stacked: Features) -> Features:
        return stacked

    def build(self) -> nn.Module:
        sizes = [len(self.offsets) * _BANDS, self.width, self.width, self.width]
        layers = [
            layer
            for inputs, outputs in pairwise(sizes)
            for layer in (nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU())
        ]
        return nn.Sequential(*layers, nn.Dropout(0.1), nn.Linear(self.width, len(self.labels)))

    def batches(self, training: Training) -> Batches:
        frames, roll = self.examples(training)
        random = np.random.default_rng(training.seed)

        def batch() -> tuple[Features, Features]:
            rows = random.integers(len(frames), size=self.batch)
            around = np.clip(rows[:, None] + self.offsets, 0, len(frames) - 1)
            return self.windows(frames[around].reshape(len(rows), -1)), roll[rows]

        return batch

    def score(self, audio: Audio) -> Features:
        stacked = with_context(self.features(self.power(audio)), self.offsets)
        return smoothed(self.probabilities(self.windows(stacked)), 9)

    def power(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate, bands=_BANDS)


@dataclass(kw_only=True)
class Dnn(DenseDetector):
    """After Kong et al.: trained on the sounds and backgrounds as they are, never mixed."""

    steps: int = 1500

    offsets = tuple(range(-10, 11, 2))

    def features(self, power: Features) -> Features:
        return np.log(power + TINY)

    def windows(self, stacked: Features) -> Features:
        """The windows without their level, which differs between isolated sounds and scenes."""
        return (stacked - stacked.mean(axis=1, keepdims=True)) / np.float32(3)

    def examples(self, training: Training) -> tuple[Features, Features]:
        most = 60 * self.sample_rate
        sounds = [*training.sounds, *((audio[:most], None) for audio in training.backgrounds[:20])]
        parts = [(self.features(self.power(audio)), label) for audio, label in sounds]
        rolls = [
            np.tile([label == c for c in self.labels], (len(part), 1)) for part, label in parts
        ]
        return np.concatenate([part for part, _ in parts]), np.concatenate(rolls).astype(np.float32)


@dataclass(kw_only=True)
class DenoisedDnn(DenseDetector):
    """After Choi et al.: noise reduction by exemplars from the scene, and augmented training."""

    steps: int = 6000
    training_seconds: Seconds = 20_000

    offsets = (-36, -27, -20, -14, -9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9, 14, 20, 27, 36)

    def features(self, power: Features) -> Features:
        return np.maximum(over_floor(power, exemplar_floor(power)) - 0.7, 0) / np.float32(2)

    def examples(self, training: Training) -> tuple[Features, Features]:
        remixer = Remixer(training, self.power, self.frame_hop, Variation(), coverage=0.6)
        return remixer.frames(self.training_seconds, self.features)
