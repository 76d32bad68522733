"""What distance does to a sound: it spreads, and the air absorbs its high frequencies."""

from typing import Any

import numpy as np

from ...common.units import Audio
from ..scene import Distance

_KELVIN_AT_ZERO, _TRIPLE_POINT, _REFERENCE_KELVIN = 273.15, 273.16, 293.15


def at_a_distance(audio: Audio, distance: Distance, sample_rate: int) -> Audio:
    """Move a sound away from the reference distance. The time of flight is left out."""
    from scipy import fft

    size: Any = fft.next_fast_len(len(audio) + sample_rate // 20, real=True)
    per_metre = absorption(
        np.fft.rfftfreq(size, 1 / sample_rate), distance.celsius, distance.humidity
    )
    path = max(0, distance.metres - distance.reference)
    gains = distance.reference / distance.metres * 10 ** (per_metre * (-path / 20))
    spectrum: Any = fft.rfft(audio, size)
    return np.asarray(fft.irfft(spectrum * gains.astype(np.float32), size))[: len(audio)].copy()


def absorption(hertz: Any, celsius: float, humidity: float) -> Any:
    """Decibels per metre at sea-level pressure, by equations 3 to 5 and annex B of ISO 9613-1."""
    kelvin = celsius + _KELVIN_AT_ZERO
    warmth = kelvin / _REFERENCE_KELVIN
    vapour = humidity * 10 ** (4.6151 - 6.8346 * (_TRIPLE_POINT / kelvin) ** 1.261)
    oxygen = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen = (9 + 280 * vapour * np.exp(-4.170 * (warmth ** (-1 / 3) - 1))) / warmth**0.5
    squared = hertz**2
    relaxation = 0.01275 * np.exp(-2239.1 / kelvin) / (oxygen + squared / oxygen)
    relaxation += 0.1068 * np.exp(-3352.0 / kelvin) / (nitrogen + squared / nitrogen)
    return 8.686 * squared * (1.84e-11 * warmth**0.5 + warmth**-2.5 * relaxation)
