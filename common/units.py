"""Units, and the conversions between them."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Seconds: TypeAlias = float
Decibels: TypeAlias = float
Semitones: TypeAlias = float
Hertz: TypeAlias = float
Samples: TypeAlias = int
Audio: TypeAlias = NDArray[np.float32]
"""One channel, with full scale at 1."""


def to_samples(seconds: Seconds, sample_rate: int) -> Samples:
    return round(seconds * sample_rate)


def to_amplitude(level: Decibels) -> float:
    return 10 ** (level / 20)


def to_decibels(amplitude: float) -> Decibels:
    return 20 * math.log10(amplitude) if amplitude > 0 else -math.inf
