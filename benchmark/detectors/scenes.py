"""Classifiers of acoustic scenes."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ...common.units import Audio
from ..training import Training
from .base import Model, Weights
from .features import TINY, Features, band_power, mfccs
from .forest import fit_forest, predict
from .mixtures import fit_mixture, log_likelihood

_MODULATION_OCTAVES = 0.75 * 2.0 ** np.arange(7)


@dataclass(kw_only=True)
class Classifier(Model):
    def classify(self, audio: Audio, sample_rate: int) -> str:
        return self.labels[int(np.argmax(self.evidence(audio)))]

    @abstractmethod
    def evidence(self, audio: Audio) -> Features:
        """A score for each class."""


@dataclass(kw_only=True)
class GmmScene(Classifier):
    """The baseline of Mesaros et al. (2016): a GMM of MFCCs per class, and maximum likelihood."""

    components: int = 32

    def learn(self, training: Training) -> Weights:
        classes = self.by_class(training, lambda audio: mfccs(audio, self.sample_rate))
        return {
            f"class {self.labels.index(label)}": fit_mixture(frames, self.components, training.seed)
            for label, frames in classes
        }

    def evidence(self, audio: Audio) -> Features:
        frames = mfccs(audio, self.sample_rate)
        mixtures = (self.weights[f"class {column}"] for column in range(len(self.labels)))
        return np.array([log_likelihood(frames, mixture).sum(dtype=float) for mixture in mixtures])


@dataclass(kw_only=True)
class TextureScene(Classifier):
    """Statistics of sound texture over windows of a few seconds, for a forest and a linear model.

    Unlike single frames, they show how a sound fluctuates and which bands do so together.
    """

    window: int = 200
    """In frames of 20 ms."""
    trees: int = 200

    def learn(self, training: Training) -> Weights:
        from sklearn.linear_model import LogisticRegression

        classes = self.by_class(training, self._statistics)
        rows = np.concatenate([statistics for _, statistics in classes])
        targets = np.concatenate([[self.labels.index(label)] * len(s) for label, s in classes])
        mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-6
        linear = LogisticRegression(C=0.05, max_iter=300).fit((rows - mean) / scale, targets)
        slopes = np.column_stack([linear.coef_, linear.intercept_])
        if len(self.labels) == 2:  # scikit-learn keeps only the second class's row
            slopes = np.concatenate([0 * slopes, slopes])
        one_hot = np.eye(len(self.labels))[targets]
        forest = fit_forest(rows, one_hot, self.trees, training.seed, leaf=2, share=0.06)
        return forest | {"mean": mean, "scale": scale, "slopes": slopes}

    def evidence(self, audio: Audio) -> Features:
        rows, slopes = self._statistics(audio), self.weights["slopes"]
        logits = (rows - self.weights["mean"]) / self.weights["scale"] @ slopes[:, :-1].T
        return (softmax(logits + slopes[:, -1], axis=1) + predict(rows, self.weights)).mean(axis=0)

    def _statistics(self, audio: Audio) -> Features:
        power = band_power(audio, self.sample_rate)
        levels = np.log(power + 1e-7 * power.mean() + TINY)
        levels = np.pad(levels, ((0, max(0, self.window - len(levels))), (0, 0)), mode="wrap")
        starts = np.linspace(0, len(levels) - self.window, 2 + len(levels) // self.window)
        windows = np.stack([levels[int(start) :][: self.window] for start in starts])
        return np.stack([_texture(window) for window in windows]).astype(np.float32)


def _texture(levels: Features) -> Features:
    """The spectrum, spread, skew, flux, modulation and coupling of log-mel frames."""
    mean = levels.mean(axis=0)
    spread = levels.std(axis=0) + 1e-3
    z, steps = (levels - mean) / spread, np.diff(levels, axis=0)
    spectrum = np.abs(np.fft.rfft(z * np.hanning(len(z))[:, None], axis=0)) ** 2
    octave = np.digitize(np.fft.rfftfreq(len(z), 0.02), _MODULATION_OCTAVES)
    per_band = [
        np.log(spread),
        np.arcsinh((z**3).mean(axis=0)),
        np.log((z**4).mean(axis=0) + 1e-3),
        np.log(np.abs(steps).mean(axis=0) + 1e-3),
        np.arcsinh((steps**3).mean(axis=0) / (steps.std(axis=0) + 1e-3) ** 3),
        *(np.log(spectrum[octave == each].mean(axis=0) + 1e-3) for each in np.unique(octave)),
        *((z * np.roll(z, shift, axis=1)).mean(axis=0) for shift in (1, 3, 8)),
    ]
    coarse = np.array(per_band).reshape(len(per_band), -1, 5).mean(axis=2)
    return np.concatenate([mean - mean.mean(), [mean.mean()], coarse.ravel()])
