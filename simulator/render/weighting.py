"""The filters that a level is measured through: K-weighting for loudness, and a frequency band.

They are applied with numpy's FFT, since importing `scipy.signal` takes as long as simulating the
whole test of the challenge.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...common.units import Audio, Hertz, Samples, Seconds, to_amplitude, to_samples

_K_WEIGHTING_RINGS_FOR: Seconds = 0.06
_BAND_RINGS_FOR: Seconds = 0.1
"""Both before and after a sound. The band's edges are then about 10 Hz wide."""


class Weighting(NamedTuple):
    sample_rate: int
    is_k_weighted: bool
    band: tuple[Hertz, Hertz] | None

    @property
    def is_flat(self) -> bool:
        return not (self.is_k_weighted or self.band)

    def applied_to(self, audio: Audio, is_excerpt: bool) -> Audio:
        """The filtered audio, of the same length.

        An excerpt of loud rumble has steps at its ends, which would spill through the filter. So
        an excerpt is continued by its point reflection, which has no step.
        """
        if self.is_flat:
            return audio
        before, after = self._margins()
        size = 1 << (3 * (before + after)).bit_length()
        hop = size - before - after
        padded = np.zeros(before + math.ceil(len(audio) / hop) * hop + after, np.float32)
        if is_excerpt:
            reflected = np.pad(audio, (before, after), "reflect", reflect_type="odd")
            padded[: len(reflected)] = reflected
        else:
            padded[before : before + len(audio)] = audio
        frames = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop]
        # With its default norm, numpy transforms single precision at a third of the speed.
        spectra = np.fft.rfft(frames, norm="ortho")
        spectra *= _response(self, size)
        filtered: Any = np.fft.irfft(spectra, norm="ortho")
        return filtered[:, before : before + hop].ravel()[: len(audio)]

    def _margins(self) -> tuple[Samples, Samples]:
        """How far the filter reaches into the past, and into the future."""
        if self.band:
            reach = to_samples(_BAND_RINGS_FOR, self.sample_rate)
            return reach, reach
        return to_samples(_K_WEIGHTING_RINGS_FOR, self.sample_rate), 0


@lru_cache
def _response(weighting: Weighting, size: Samples) -> Any:
    rate, response = weighting.sample_rate, np.ones(size // 2 + 1, complex)
    if weighting.is_k_weighted:
        response *= _k_weighting(np.fft.rfftfreq(size, 1 / rate), rate)
    if weighting.band:
        response *= _band_pass(weighting.band, size, rate)
    return response.astype(np.complex64)


def _k_weighting(frequencies: Any, rate: int) -> Any:
    """ITU-R BS.1770, with the two filters that pyloudnorm, and so Scaper, uses at any rate."""

    def laplace(corner: Hertz) -> Any:
        """The variable s of an analogue filter with its corner at 1, by the bilinear transform."""
        return 1j * np.tan(np.pi * frequencies / rate) / np.tan(np.pi * min(corner / rate, 0.49))

    s, gain = laplace(1500), math.sqrt(to_amplitude(4))
    slope = math.sqrt(2 * gain) * s
    shelf = gain * (gain * s**2 + slope + 1) / (s**2 + slope + gain)
    s = laplace(38)
    return shelf * (s / (s + 1)) ** 2


def _band_pass(band: tuple[Hertz, Hertz], size: Samples, rate: int) -> Any:
    """A windowed sinc with no delay."""
    reach = to_samples(_BAND_RINGS_FOR, rate)
    lags = np.arange(-reach, reach + 1)
    low, high = (min(1, 2 * edge / rate) for edge in band)
    taps = np.zeros(size)
    taps[lags] = (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * np.blackman(len(lags))
    return np.fft.rfft(taps)
