"""The baseline of Mesaros et al. (2016) for sound event detection."""

from dataclasses import dataclass

import numpy as np

from ...common.units import Audio, Seconds
from ..training import Training
from .base import Detector, Weights
from .features import Features, mfccs, smoothed
from .mixtures import fit_mixture, log_likelihood
from .remixing import activity


@dataclass(kw_only=True)
class Gmm(Detector):
    """For each class, the likelihood ratio of a GMM of its frames to one of all other frames."""

    components: int = 16
    smoothing: Seconds = 1.0

    def learn(self, training: Training) -> Weights:
        features, rolls = [], []
        for audio, events in training.scenes:
            features.append(mfccs(audio, self.sample_rate))
            rolls.append(activity(events, self.labels, len(features[-1]), self.frame_hop))
        frames, is_active = np.concatenate(features), np.concatenate(rolls) > 0
        return {
            f"{side} {column}": fit_mixture(frames[rows], self.components, training.seed)
            for column in range(len(self.labels))
            if 0 < is_active[:, column].mean() < 1
            for side, rows in (
                ("positive", is_active[:, column]),
                ("negative", ~is_active[:, column]),
            )
        }

    def score(self, audio: Audio) -> Features:
        frames = mfccs(audio, self.sample_rate)
        ratios = np.full((len(frames), len(self.labels)), -20, np.float32)
        for column in range(len(self.labels)):
            if f"positive {column}" in self.weights:
                positive = log_likelihood(frames, self.weights[f"positive {column}"])
                negative = log_likelihood(frames, self.weights[f"negative {column}"])
                ratios[:, column] = positive - negative
        return smoothed(ratios, max(1, round(self.smoothing / self.hop)))
