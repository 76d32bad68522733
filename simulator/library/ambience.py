"""Taking a recording's ambience out of an event that was cut from it.

In each frequency bin, the ambience beside the event sets a gate. What lies below the gate is
removed, and what lies well above it is kept. The same gate, applied to the ambience itself, shows
how much would be left of a cut that holds no event.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...common.units import Audio, Hertz, Samples, Seconds

_LONGEST_WINDOW: Seconds = 0.05
_HOPS_PER_WINDOW = 4
_LOUD_AMBIENCE = 0.95
"""The quantile of a bin's power that its gate is set from."""
_GATE_OVER_AMBIENCE = 2
_FADE: Seconds = 0.005
_LOUD_LEFTOVERS, _LEAST_OVER_LEFTOVERS = 0.9, 8
"""An event leaves this many times that quantile of what as long a stretch of ambience leaves."""
_LEAST_OVER_GATE = 0.05
"""As a mean over all bins. A steady ambience leaves nothing, so the test above is not enough."""


class Ambience(NamedTuple):
    window: Samples
    is_in_band: NDArray[np.bool_]
    gate: NDArray[Any]
    leftovers: NDArray[Any]
    """The power that the gate lets through in each frame of the ambience itself."""

    @classmethod
    def of(
        cls,
        stretches: Sequence[Audio],
        window: Samples,
        band: tuple[Hertz, Hertz] | None,
        sample_rate: int,
    ) -> "Ambience":
        padded = (np.pad(each, (0, max(0, window - len(each))), "wrap") for each in stretches)
        power = np.concatenate([_smooth_power(_spectra(each, window)) for each in padded])
        gate = _GATE_OVER_AMBIENCE * np.quantile(power, _LOUD_AMBIENCE, axis=0) + 1e-20
        frequencies, step = np.fft.rfftfreq(window, 1 / sample_rate), sample_rate / window
        low, high = band or (0, sample_rate)
        is_in_band = (low - step < frequencies) & (frequencies < high + step)
        leftovers = (power * _gains(power, gate, is_in_band) ** 2).sum(axis=1)
        return cls(window, is_in_band, gate, leftovers)

    def removed_from(self, event: Audio, sample_rate: int) -> Audio:
        """`event` has a window of the recording on each side, which the result has not."""
        hop, length = self.window // _HOPS_PER_WINDOW, len(event) - 2 * self.window
        spectra = _spectra(event, self.window)
        spectra *= _gains(_smooth_power(spectra), self.gate, self.is_in_band)
        taper = _taper(self.window)
        frames = np.fft.irfft(spectra) * (taper * hop / (taper @ taper))
        hops = np.zeros((len(frames) + _HOPS_PER_WINDOW, hop), np.float32)
        for part in range(_HOPS_PER_WINDOW):
            hops[part : part + len(frames)] += frames[:, part * hop : (part + 1) * hop]
        clean = hops.ravel()[self.window : self.window + length]
        fade = np.linspace(0, np.pi / 2, min(int(_FADE * sample_rate), length // 10) + 2)[1:-1]
        clean[: len(fade)] *= np.sin(fade)
        clean[length - len(fade) :] *= np.cos(fade)
        return clean

    def is_exceeded_by(self, event: Audio) -> bool:
        """Whether more is left of this than of bare ambience. It is padded as above."""
        half = self.window // 2
        power = _smooth_power(_spectra(event[half:-half], self.window))
        left = power * _gains(power, self.gate, self.is_in_band) ** 2
        width = min(len(left), len(self.leftovers))
        stretches = sliding_window_view(self.leftovers, width).mean(axis=1)
        loud_leftovers = np.quantile(stretches, _LOUD_LEFTOVERS)
        is_audible = (left / self.gate).mean() > _LEAST_OVER_GATE * self.is_in_band.mean()
        return bool(is_audible and left.sum(axis=1).mean() > _LEAST_OVER_LEFTOVERS * loud_leftovers)


def window_for(length: Samples, sample_rate: int) -> Samples:
    """A power of two that fits into the event four times."""
    return 1 << int(np.log2(max(32, min(length / 4, _LONGEST_WINDOW * sample_rate))))


def _taper(window: Samples) -> Audio:
    return np.hanning(window + 1)[:-1].astype(np.float32)


def _spectra(audio: Audio, window: Samples) -> NDArray[Any]:
    frames = sliding_window_view(audio, window)[:: window // _HOPS_PER_WINDOW]
    return np.fft.rfft(frames * _taper(window))


def _smooth_power(spectra: Any) -> NDArray[Any]:
    """The power averaged over five frames and three bins, so no peak of noise passes the gate."""
    power = np.pad(spectra.real**2 + spectra.imag**2, ((2, 2), (1, 1)), "edge")
    power = power[:, :-2] + power[:, 1:-1] + power[:, 2:]
    return sum((power[first : first + len(spectra)] for first in range(1, 5)), power[:-4]) / 15


def _gains(power: NDArray[Any], gate: NDArray[Any], is_in_band: NDArray[np.bool_]) -> NDArray[Any]:
    return (1 - gate / np.maximum(power, gate)) * is_in_band
