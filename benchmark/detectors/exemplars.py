"""The two systems of the challenge that compare a scene with stored examples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ...common.units import Audio, Seconds
from ..training import Training
from .background import noise_floor, presence, subtracted
from .base import Detector, Weights
from .factorisation import prototypes
from .features import TINY, Features, band_power, cepstra, smoothed, with_context, with_statistics
from .neighbours import nearest_neighbours
from .remixing import GENTLE, Remixer


@dataclass(kw_only=True)
class MfccKnn(Detector):
    """After Gutierrez-Arriola et al.: the votes of the training frames with the nearest MFCCs."""

    neighbours: int = 25
    exemplars: int = 20_000
    training_seconds: Seconds = 1800

    def learn(self, training: Training) -> Weights:
        remixer = Remixer(training, self._power, self.frame_hop, GENTLE, coverage=0.5)
        frames, roll = remixer.frames(self.training_seconds, _mfcc_statistics)
        rows = np.random.default_rng(training.seed).permutation(len(frames))[: self.exemplars]
        # Halfway to unit variance: the high coefficients are mostly noise.
        scale = np.sqrt(frames.std(axis=0) + 1e-6)
        return {
            "frames": frames[rows] / scale,
            "votes": roll[rows].astype(np.uint8),
            "scale": scale,
        }

    def score(self, audio: Audio) -> Features:
        known = self.weights["frames"]
        frames = _mfcc_statistics(self._power(audio)) / self.weights["scale"]
        nearest = nearest_neighbours(frames, known, min(self.neighbours, len(known)))
        return smoothed(self.weights["votes"][nearest].mean(axis=1, dtype=np.float32), 9)

    def _power(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate)


@dataclass(kw_only=True)
class BarkTemplates(Detector):
    """After Pikrakis and Kopsinis: subtract the background, then correlate with templates."""

    templates: int = 60

    def learn(self, training: Training) -> Weights:
        # A template should show only what is left of a sound once a background is subtracted.
        remixer = Remixer(training, self._power, self.frame_hop, GENTLE, coverage=0.4)
        patches, roll = remixer.frames(1800, _patches)
        is_alone = (roll.sum(axis=1) == 1) & patches.any(axis=1)
        return self.dictionary(
            [
                (prototypes(patches[rows][::2] ** 2, self.templates, training.seed) ** 0.5, label)
                for label, rows in zip(self.labels, (roll.T > 0) & is_alone)
                if rows.any()
            ]
        )

    def score(self, audio: Audio) -> Features:
        power = self._power(audio)
        patches, weight = _patches(power), presence(power)
        likeness = (
            patches @ self.weights["atoms"].T / (np.linalg.norm(patches, axis=1)[:, None] + TINY)
        )
        best = np.stack([(likeness * own).max(axis=1) for own in self.weights["classes"].T], axis=1)
        return weight * softmax(
            80 * smoothed(best * weight, 31) / (smoothed(weight, 31) + 0.01), axis=1
        )

    def _power(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate, "bark", 24)


def _mfcc_statistics(power: Features) -> Features:
    return with_statistics(cepstra(power / noise_floor(power) + 0.5, 14), 11, 41)


def _patches(power: Features) -> Features:
    floor = noise_floor(power)
    excess = np.log1p(subtracted(power, floor) * (floor.sum() / floor))
    return with_context(excess, range(-8, 9, 2))
