"""PSDS on resampled clips, for a bootstrap.

The exact curves would have to be rebuilt for each resample. Here each block of clips keeps its
gains at a few hundred thresholds, so that a resample is a weighted sum.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.events import Indices
from .psd_roc import Scenario, Steps, Values

_THRESHOLDS = 256
_RATES = 400
_STEPS_KEPT = 400_000


class BlockSteps:
    """One class's steps in one scenario, each with the block of clips that it comes from."""

    def __init__(self, blocks: int) -> None:
        self._blocks, self._size = blocks, 0
        self._parts: list[tuple[Steps, Indices]] = []

    def add(self, steps: Steps, block: Indices) -> None:
        self._parts.append((steps, block))
        self._size += len(block)
        if self._size > _STEPS_KEPT:
            thresholds, gains = self._binned()
            block, row = np.nonzero(gains.any(axis=0))
            self._parts, self._size = [(Steps(thresholds[row], *gains[:, block, row]), block)], 0

    def totals(self) -> Values:
        """[(hits, false alarms, cross-triggers), block, falling threshold]"""
        return np.cumsum(self._binned()[1], axis=2)

    def pooled(self) -> tuple[NDArray[Any], Values, Values]:
        """Over all blocks: each threshold that is kept, with the hits and false alarms there."""
        threshold, *gains = map(np.concatenate, zip(*(steps for steps, _ in self._parts)))
        falling, step = np.unique(-threshold, return_inverse=True)
        hits, false_alarms = (np.cumsum(np.bincount(step, gain), dtype=float) for gain in gains[:2])
        return -falling, hits, false_alarms

    def _binned(self) -> tuple[NDArray[Any], Values]:
        threshold, *gains = map(np.concatenate, zip(*(steps for steps, _ in self._parts)))
        block = np.concatenate([block for _, block in self._parts])
        # A curve has its corners where hits are gained. The lowest bin takes all the rest.
        gaining = np.repeat(threshold, gains[0].clip(0).astype(int))
        grid = np.append(spread_thresholds(gaining), threshold.min(initial=np.inf))
        cell = block * len(grid) + np.searchsorted(-grid, -threshold)
        binned = [np.bincount(cell, gain, self._blocks * len(grid)) for gain in gains]
        return grid, np.array(binned, float).reshape(3, self._blocks, -1)


def spread_thresholds(scores: NDArray[Any]) -> NDArray[Any]:
    """A few hundred of these scores, evenly spaced by rank, and falling."""
    ranks = np.linspace(0, len(scores) - 1, min(len(scores), _THRESHOLDS)).astype(int)
    return np.unique(np.sort(scores)[ranks])[::-1]


def resampled_psds(
    classes: Sequence[BlockSteps],
    events: Values,
    hours: Values,
    weights: Values,
    scenario: Scenario,
) -> Values:
    """`events` is [class, block], `hours` is [block], and `weights` is [resample, block]."""
    resample = np.arange(len(weights))[:, np.newaxis]
    curves = np.zeros((len(classes), len(weights), _RATES + 1))
    counts = events @ weights.T
    for curve, steps, count in zip(curves, classes, counts):
        hits, false_alarms, cross_triggers = weights @ steps.totals()
        efpr = false_alarms / (weights @ hours)[:, np.newaxis] + cross_triggers
        rate = np.rint(efpr / scenario.max_efpr * _RATES).clip(0, _RATES).astype(int)
        tpr = hits / np.maximum(count, 1)[:, np.newaxis]
        np.maximum.at(curve.ravel(), (resample * (_RATES + 1) + rate).ravel(), tpr.ravel())
    curves = np.maximum.accumulate(curves[..., :-1], axis=2)
    # As for any set of clips, the classes are those that occur in it.
    share = ((counts > 0) / np.maximum((counts > 0).sum(axis=0), 1))[..., np.newaxis]
    mean = np.sum(share * curves, axis=0)
    spread = np.sqrt(np.sum(share * (curves - mean) ** 2, axis=0))
    areas = np.maximum(mean - scenario.alpha_st * spread, 0).mean(axis=1)
    return np.where(counts.any(axis=0), areas, np.nan)
