"""A decoder's steps as changes to the scores themselves, which then hold at every threshold."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import grey_closing, grey_opening, median_filter

from ...common.units import Seconds

Scores = NDArray[np.float32]
"""[class, frame]"""


def with_median(scores: Scores, median: Seconds, hop: Seconds) -> Scores:
    width = int(median / hop / 2 + 1e-6) * 2 + 1
    if width == 1 or not scores.size:
        return scores
    # scipy's fast filter takes one dimension, so the classes lie end to end.
    reach = width // 2
    padded = np.pad(scores, ((0, 0), (reach, reach)), "edge")
    return median_filter(padded.ravel(), width).reshape(padded.shape)[:, reach:-reach]


def with_hysteresis(scores: Scores, floor: float, hysteresis: float) -> Scores:
    """Each frame gets the highest threshold at which an event would extend over it."""
    if hysteresis == 1:
        return scores
    reach = np.maximum(scores, floor + (scores - floor) / np.float32(max(hysteresis, 1e-6)))
    backwards = _carried_on(scores[:, ::-1], reach[:, ::-1])[:, ::-1]
    return np.maximum(_carried_on(scores, reach), backwards)


def _carried_on(scores: Scores, reach: Scores) -> Scores:
    """r[i] = clip(r[i - 1], scores[i], reach[i]). Clips compose, so the steps can double."""
    low, high, step = scores.copy(), reach.copy(), 1
    while step < low.shape[1] and (low[:, step:] < high[:, step:]).any():
        least, most = low[:, step:], high[:, step:]
        # np.clip is several times slower with arrays as bounds.
        low[:, step:], high[:, step:] = [
            np.minimum(np.maximum(each[:, :-step], least), most) for each in (low, high)
        ]
        step *= 2
    return low


def with_gaps_closed(scores: Scores, gap: Seconds, hop: Seconds) -> Scores:
    return _filtered(grey_closing, scores, int(gap / hop + 1e-6) + 1)


def without_short_peaks(scores: Scores, min_duration: Seconds, hop: Seconds) -> Scores:
    return _filtered(grey_opening, scores, math.ceil(min_duration / hop - 1e-6))


def _filtered(operation: Callable[..., Any], scores: Scores, width: int) -> Scores:
    if width <= 1 or not scores.size:
        return scores
    silent = np.finfo(np.float32).min  # outside the clip there is no event
    padded = np.pad(scores, ((0, 0), (width, width)), constant_values=silent)
    return operation(padded, size=(1, width))[:, width:-width]
