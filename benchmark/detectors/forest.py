"""Random forests that classify frames and regress the distance to their event's ends."""

from dataclasses import dataclass

import numpy as np

from ...common.units import Audio, Seconds
from ..training import Training
from .background import noise_floor
from .base import Detector, Weights
from .features import Features, band_power, cepstra, smoothed, with_context, with_statistics
from .hmm import run_lengths
from .remixing import Remixer, Variation

_FURTHEST = 75
"""Frames. A frame further than this from an end of its event knows nothing about it."""


@dataclass(kw_only=True)
class GtccForest(Detector):
    """After Phan et al.: each frame votes for a class and for the span of its event."""

    trees: int = 60
    training_seconds: Seconds = 4000

    def learn(self, training: Training) -> Weights:
        remixer = Remixer(training, self._power, self.frame_hop, Variation(), coverage=0.5)
        frames, roll = remixer.frames(self.training_seconds, _features)
        distances = np.stack([run_lengths(roll), run_lengths(roll[::-1])[::-1]], axis=1)
        is_alone, seed = roll.sum(axis=1) == 1, training.seed
        ends = np.minimum(distances.max(axis=2), _FURTHEST)[is_alone]
        classifier = fit_forest(frames[::4], roll[::4], self.trees, seed)
        regressor = fit_forest(frames[is_alone][::3], np.sqrt(ends[::3]), self.trees // 2, seed)
        return {f"classes {key}": array for key, array in classifier.items()} | {
            f"ends {key}": array for key, array in regressor.items()
        }

    def score(self, audio: Audio) -> Features:
        frames = _features(self._power(audio))
        classes, ends = (
            predict(frames, {key: self.weights[f"{name} {key}"] for key in _FOREST_ARRAYS})
            for name in ("classes", "ends")
        )
        now, reach = np.arange(len(frames)), np.rint(ends**2).astype(int)
        votes = np.zeros((len(frames) + 1, len(self.labels)), np.float32)
        share = classes / reach.sum(axis=1, keepdims=True).clip(1)
        np.add.at(votes, np.clip(now - reach[:, 0] + 1, 0, None), share)
        np.add.at(votes, np.clip(now + reach[:, 1], None, len(frames)), -share)
        spans = np.maximum(np.cumsum(votes, axis=0)[:-1], 0)
        return spans * np.sqrt(smoothed(classes, 5).clip(0) / (spans + 1e-3)).clip(0, 2)

    def _power(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate, "gammatone", 48)


_FOREST_ARRAYS = ("roots", "children", "features", "thresholds", "values")


def fit_forest(
    frames: Features, targets: Features, trees: int, seed: int, leaf: int = 5, share: float = 0.15
) -> Weights:
    """A regression forest as the arrays of its nodes. A leaf is its own child."""
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(
        trees, min_samples_leaf=leaf, max_features=share, random_state=seed
    )
    forest.fit(frames, targets if targets.shape[1] > 1 else targets[:, 0])
    nodes = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in nodes])[:-1]
    children = [np.column_stack([tree.children_left, tree.children_right]) for tree in nodes]
    children = [
        np.where(each < 0, np.arange(len(each))[:, None], each) + root
        for each, root in zip(children, roots)
    ]
    return {
        "roots": roots,
        "children": np.concatenate(children).astype(np.int32),
        "features": np.concatenate([tree.feature.clip(0) for tree in nodes]).astype(np.int16),
        "thresholds": np.concatenate([tree.threshold for tree in nodes]).astype(np.float32),
        "values": np.concatenate([tree.value[..., 0] for tree in nodes]).astype(np.float16),
    }


def predict(frames: Features, forest: Weights) -> Features:
    roots, children, features, thresholds, values = (forest[key] for key in _FOREST_ARRAYS)
    total = np.zeros((len(frames), values.shape[1]), np.float32)
    for root in roots:
        nodes, moving = np.full(len(frames), root), np.arange(len(frames))
        while len(moving):
            at = nodes[moving]
            goes_right = frames[moving, features[at]] > thresholds[at]
            nodes[moving] = children[at, goes_right.view(np.int8)]
            moving = moving[nodes[moving] > at]
        total += values[nodes]
    return total / len(roots)


def _features(power: Features) -> Features:
    coefficients = cepstra(power / noise_floor(power) + 0.5, 16)
    course = with_context(
        smoothed(coefficients[:, :3], 5), (-40, -25, -15, -8, -4, 4, 8, 15, 25, 40)
    )
    return np.concatenate([with_statistics(coefficients, 7, 31), course], axis=1)
