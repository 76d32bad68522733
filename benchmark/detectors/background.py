"""Estimating a scene's background from the scene itself, and taking it away."""

import numpy as np

from .features import TINY, Features, smoothed

_QUIET_SHARE = 0.4


def quiet_frames(power: Features) -> Features:
    """The frames that are least likely to hold an event. Digital silence is no background."""
    loudness = np.log(power + TINY).mean(axis=1)
    audible = power.sum(axis=1) > TINY
    if not audible.any():
        return power
    return power[audible & (loudness <= np.quantile(loudness[audible], _QUIET_SHARE))]


def noise_floor(power: Features) -> Features:
    """The background's power in each band. An empty band is put 70 dB below the strongest."""
    floor = quiet_frames(power).mean(axis=0)
    return floor + 1e-7 * floor.max() + TINY


def over_floor(power: Features, floor: Features | None = None) -> Features:
    """The logarithm of each band's power relative to the background: about 0 between events."""
    floor = noise_floor(power) if floor is None else floor
    return np.log(power / floor + 0.5, dtype=np.float32)


def subtracted(power: Features, floor: Features | None = None, margin: float = 2) -> Features:
    """Spectral subtraction. What is left is in units of the background's total power."""
    floor = noise_floor(power) if floor is None else floor
    return np.maximum(power - margin * floor, 0) / floor.sum(axis=-1, keepdims=True)


def exemplar_floor(power: Features, exemplars: int = 64) -> Features:
    """A floor for each frame: the scene's own quiet frames that best explain it from below."""
    quiet = smoothed(quiet_frames(power), 5) + noise_floor(power) * 1e-3
    bank = quiet[np.linspace(0, len(quiet) - 1, exemplars).astype(int)]
    # Events only add power, so what lies above twice the floor says nothing about the background.
    seen, known = np.log(np.minimum(smoothed(power, 5), 2 * bank.mean(axis=0)) + TINY), np.log(bank)
    likeness = 2 * seen @ known.T - (known**2).sum(axis=1)
    weights = np.exp((likeness - likeness.max(axis=1, keepdims=True)) / 2)
    return weights @ bank / weights.sum(axis=1, keepdims=True)


def presence(power: Features) -> Features:
    """How clearly each frame stands out of the background, from 0 to 1."""
    excess = np.maximum(over_floor(smoothed(power, 3)) - 0.9, 0).mean(axis=1, keepdims=True)
    return 1 - np.exp(-10 * excess)
