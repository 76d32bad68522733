"""The three systems of the challenge that factorise a spectrogram."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ...common.units import Audio, Seconds
from ..training import Training
from .background import noise_floor, presence, quiet_frames
from .base import Detector, Weights
from .factorisation import activations, convolutive, normalised, prototypes, semi_supervised
from .features import TINY, Features, band_power, pooled, smoothed, vqt, vqt_bins, with_context
from .remixing import Remixer, Variation

_MOST_BINS_MERGED = 8


@dataclass(kw_only=True)
class NmfBaseline(Detector):
    """The challenge's baseline: one VQT template for each training sound, and beta-NMF."""

    beta: float = 0.6
    iterations: int = 30
    polyphony: int = 5
    shortcuts: bool = True
    """Whether to merge the bins that overlap most, and to take longer strides in the updates."""

    @property
    def decoding(self) -> Mapping[str, Sequence[float]]:
        return {"median": [0.09 / self.slowdown], "min_duration": [0.06 / self.slowdown]}

    @property
    def frame_hop(self) -> Seconds:
        return 0.01

    def learn(self, training: Training) -> Weights:
        merges = {"merged_bins": _overlapping_bins(self.sample_rate)} if self.shortcuts else {}
        self.weights = merges
        atoms = []
        for audio, label in training.sounds:
            spectra, sizes = self._spectra(audio)
            mean = spectra.mean(axis=0, keepdims=True)
            atoms.append((mean / (mean @ sizes + TINY), label))
        return self.dictionary(atoms) | merges

    def score(self, audio: Audio) -> Features:
        spectra, sizes = self._spectra(audio)
        # One threshold must serve recordings of any level.
        spectra /= np.median(spectra @ sizes) + TINY
        # The weights decide, since a model of 0.1.0 has no such setting and took no shortcuts.
        has_shortcuts = "merged_bins" in self.weights
        atoms = self.weights["atoms"]
        gains = activations(spectra, atoms, self.beta, self.iterations, sizes, has_shortcuts)
        scores = gains @ self.weights["classes"]
        ranks = np.argsort(np.argsort(-scores, axis=1), axis=1)
        return np.log1p(scores * (ranks < self.polyphony))

    def _spectra(self, audio: Audio) -> tuple[Features, Features]:
        """The spectra, and for how many bins of the VQT each of their bands stands."""
        spectra = vqt(audio, self.sample_rate)
        if (sizes := self.weights.get("merged_bins")) is None:
            return spectra, np.ones(spectra.shape[1], np.float32)
        means = np.repeat(np.diag(1 / sizes), sizes, axis=0)
        return spectra @ means.astype(np.float32), sizes.astype(np.float32)


@dataclass(kw_only=True)
class NmfMld(Detector):
    """After Komatsu et al.: local dictionaries, noise atoms learnt on the scene itself, and a
    classifier of the activations."""

    atoms: int = 16
    noise_atoms: int = 4
    iterations: int = 20
    training_seconds: Seconds = 6000
    width: int = 128
    memorises = False

    @property
    def frame_hop(self) -> Seconds:
        return 0.02

    def learn(self, training: Training) -> Weights:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        spectra = self.by_class(training, lambda audio: _at_unit_level(self._power(audio) ** 0.5))
        atoms = [(prototypes(each, self.atoms, training.seed), label) for label, each in spectra]
        self.weights = self.dictionary(atoms)
        remixer = Remixer(training, self._power, self.frame_hop, Variation(), coverage=0.5)
        inputs, roll = remixer.frames(self.training_seconds, self._features)
        # A column of zeros keeps the problem one of many labels, even with a single class.
        targets = np.pad(roll[::2], ((0, 0), (0, 1))).astype(int)
        model = MLPClassifier(
            (self.width,),
            alpha=0.01,
            learning_rate_init=0.002,
            max_iter=12,
            random_state=training.seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(inputs[::2], targets)
        hidden, output = (np.vstack(layer) for layer in zip(model.coefs_, model.intercepts_))
        return self.weights | {"hidden": hidden, "output": output[:, :-1]}

    def score(self, audio: Audio) -> Features:
        hidden, output = self.weights["hidden"], self.weights["output"]
        units = np.maximum(self._features(self._power(audio)) @ hidden[:-1] + hidden[-1], 0)
        return expit(units @ output[:-1] + output[-1])

    def _power(self, audio: Audio) -> Features:
        return pooled(vqt(audio, self.sample_rate) ** 2, 2, 4)

    def _features(self, power: Features) -> Features:
        # Dividing by the floor gives a band with a faint background as much say as a loud one.
        floor = np.sqrt(noise_floor(power))
        spectra, atoms = np.sqrt(power) / floor, normalised(self.weights["atoms"] / floor)
        quiet = np.sqrt(quiet_frames(power)) / floor
        parts = np.array_split(quiet, min(self.noise_atoms, len(quiet)))
        noise = np.stack([part.mean(axis=0) for part in parts])
        classes = self.weights["classes"]
        gains = semi_supervised(spectra, atoms, noise, classes, self.iterations) / len(floor)
        per_class, around = np.log1p(10 * gains @ classes), smoothed(gains, 25)
        context = with_context(smoothed(per_class, 5), (-40, -24, -12, -5, 0, 5, 12, 24, 40))
        return np.concatenate([np.log1p(30 * around), context], axis=1)


@dataclass(kw_only=True)
class ConvolutiveNmf(Detector):
    """After Giannoulis et al.: mel patches as atoms, sparse activations, and a background atom."""

    atoms: int = 20
    frames: int = 5
    sparsity: float = 0.1
    iterations: int = 30

    def learn(self, training: Training) -> Weights:
        offsets = range(-(self.frames // 2), self.frames - self.frames // 2)
        patches = self.by_class(
            training, lambda audio: with_context(_at_unit_level(self._power(audio) ** 0.5), offsets)
        )
        atoms = [(prototypes(each, self.atoms, training.seed), label) for label, each in patches]
        return self.dictionary(atoms)

    def score(self, audio: Audio) -> Features:
        power = self._power(audio)
        floor = np.sqrt(noise_floor(power))
        atoms = self.weights["atoms"] / np.tile(floor, self.frames)
        atoms = normalised(np.concatenate([atoms, np.ones_like(atoms[:1])]))
        sparsity = np.append(np.full(len(atoms) - 1, self.sparsity), 0).astype(np.float32)
        gains = convolutive(np.sqrt(power) / floor, atoms, sparsity, self.iterations)
        classes = smoothed(np.sqrt(gains[:, :-1] @ self.weights["classes"] / len(floor)), 21) ** 2
        return presence(power) * classes / (classes.sum(axis=1, keepdims=True) + 0.05)

    def _power(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate)


def _overlapping_bins(sample_rate: int) -> Features:
    """The sizes of groups of neighbouring VQT bins that together are about one bandwidth wide."""
    centres, bandwidths = vqt_bins(sample_rate)
    widths = np.maximum(np.gradient(centres) / bandwidths, 1 / _MOST_BINS_MERGED)
    return np.unique(np.cumsum(widths).astype(int), return_counts=True)[1]


def _at_unit_level(spectra: Features) -> Features:
    return spectra / (spectra.sum(axis=1).mean() + TINY)
