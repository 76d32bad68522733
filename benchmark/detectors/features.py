"""Time-frequency features, all as [frames, bands]. Frame i is centred on (i + 1/2) hops."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import correlate1d, uniform_filter1d

from ...common.audio import resample
from ...common.units import Audio, Hertz, Samples, Seconds, to_samples

Features: TypeAlias = NDArray[Any]
"""float32 throughout, which halves the time and the memory."""
Scale = Literal["mel", "bark", "gammatone"]

TINY = 1e-12
"""Below the power of 24-bit rounding in any band."""
_FRAMES_AT_ONCE = 256
_VQT_HOP: Seconds = 0.01

_WARPS: dict[Scale, Callable[[Features], Features]] = {
    "mel": lambda f: np.log1p(f / 700),
    "bark": lambda f: np.arcsinh(f / 600),
    "gammatone": lambda f: np.log1p(f / 228.8),
}


def exact_hop(hop: Seconds, sample_rate: int) -> Seconds:
    """The hop as it is after rounding to whole samples."""
    return to_samples(hop, sample_rate) / sample_rate


def frames(audio: Audio, length: Samples, hop: Samples) -> Features:
    """A view of the audio as overlapping frames."""
    count = max(1, -(-len(audio) // hop))
    before = length // 2
    padded = np.pad(audio, (before, count * hop - len(audio) + length))[hop // 2 :]
    return sliding_window_view(padded, length)[::hop][:count]


def band_power(
    audio: Audio,
    sample_rate: int,
    scale: Scale = "mel",
    bands: int = 40,
    window: Seconds = 0.04,
    hop: Seconds = 0.02,
) -> Features:
    """Power of Hamming-windowed frames in auditory bands. A frame's bands add up to its power."""
    length = to_samples(window, sample_rate)
    size = fft.next_fast_len(length, real=True) or length
    taper = np.hamming(length).astype(np.float32)
    bank = _filter_bank(scale, bands, size, sample_rate) * (2 / size / float(taper @ taper))
    view = frames(audio, length, to_samples(hop, sample_rate))
    power = np.empty((len(view), bands), np.float32)
    for start in range(0, len(view), _FRAMES_AT_ONCE):
        spectrum: Any = fft.rfft(view[start : start + _FRAMES_AT_ONCE] * taper, size)
        power[start : start + _FRAMES_AT_ONCE] = (spectrum.real**2 + spectrum.imag**2) @ bank
    return power


def vqt(
    audio: Audio,
    sample_rate: int,
    bins_per_octave: int = 60,
    gamma: Hertz = 30,
    lowest: Hertz = 27.5,
) -> Features:
    """Variable-Q magnitudes every 10 ms. A bin's bandwidth is alpha * f + gamma; gamma 0 is a CQT.

    Each octave is a matrix product with its time-domain kernels, at a rate just high enough.
    """
    count = max(1, int(np.ceil(len(audio) / sample_rate / _VQT_HOP - 1e-9)))
    centres, bandwidths = vqt_bins(sample_rate, bins_per_octave, gamma, lowest)
    octaves, rate = [], sample_rate
    for start in reversed(range(0, len(centres), bins_per_octave)):
        octave = centres[start : start + bins_per_octave]
        hop = 2 * int(np.ceil(1.5 * (octave[-1] + 2 * gamma) * _VQT_HOP))
        needed = round(hop / _VQT_HOP)
        audio, rate = resample(audio, rate, needed), needed
        kernels = _kernels(tuple(octave), tuple(bandwidths[start : start + bins_per_octave]), rate)
        view = frames(np.pad(audio, (0, hop)), len(kernels), hop)[:count]
        parts = np.ascontiguousarray(view) @ kernels
        octaves.append(np.sqrt(parts[:, : len(octave)] ** 2 + parts[:, len(octave) :] ** 2))
    return np.concatenate(octaves[::-1], axis=1)


def vqt_bins(
    sample_rate: int, bins_per_octave: int = 60, gamma: Hertz = 30, lowest: Hertz = 27.5
) -> tuple[Features, Features]:
    """The centre frequency and the bandwidth of each bin."""
    centres = lowest * 2 ** (np.arange(12 * bins_per_octave) / bins_per_octave)
    centres = centres[centres < min(sample_rate / 3, 15_000)]
    alpha = 2 ** (1 / bins_per_octave) - 2 ** (-1 / bins_per_octave)
    return centres, alpha * centres + gamma


def cepstra(power: Features, count: int = 20) -> Features:
    """The first coefficients, the 0th included: MFCCs from mel bands, GTCCs from gammatone ones."""
    return np.asarray(fft.dct(np.log(power + TINY), norm="ortho"))[:, :count]


def with_deltas(features: Features, width: int = 9) -> Features:
    """The features, their slopes over `width` frames, and the slopes of those."""
    ramp = np.arange(width) - width // 2
    deltas = correlate1d(features, ramp / (ramp @ ramp), axis=0, mode="nearest")
    accelerations = correlate1d(deltas, ramp / (ramp @ ramp), axis=0, mode="nearest")
    return np.concatenate([features, deltas, accelerations], axis=1)


def mfccs(audio: Audio, sample_rate: int) -> Features:
    """The 60 features of Mesaros et al. (2016), every 20 ms."""
    return with_deltas(cepstra(band_power(audio, sample_rate)))


def with_context(features: Features, offsets: range | tuple[int, ...]) -> Features:
    """Each frame replaced by the frames at those offsets from it, side by side."""
    rows = np.clip(np.arange(len(features))[:, None] + list(offsets), 0, len(features) - 1)
    return features[rows].reshape(len(features), -1)


def pooled(features: Features, frames: int, bands: int = 1) -> Features:
    """Means over groups of neighbouring frames and bands."""
    padding = (0, -len(features) % frames), (0, -features.shape[1] % bands)
    padded = np.pad(features, padding, mode="edge")
    return padded.reshape(len(padded) // frames, frames, -1, bands).mean(axis=(1, 3))


def smoothed(features: Features, frames: int) -> Features:
    """A moving average over time."""
    return uniform_filter1d(features, frames, axis=0, mode="nearest")


def with_statistics(features: Features, *widths: int) -> Features:
    """The features, then their moving mean and deviation over each number of frames."""
    means = [smoothed(features, width) for width in widths]
    squares = [smoothed(features**2, width) for width in widths]
    deviations = [np.sqrt(np.maximum(square - mean**2, 0)) for mean, square in zip(means, squares)]
    return np.concatenate([features, *means, *deviations], axis=1)


@lru_cache
def _filter_bank(scale: Scale, bands: int, size: Samples, sample_rate: int) -> Features:
    frequencies = np.fft.rfftfreq(size, 1 / sample_rate)
    warped = _WARPS[scale](frequencies)
    position = warped / warped[-1] * (bands + 1)
    distance = np.abs(position[:, None] - np.arange(1, bands + 1))
    if scale == "gammatone":  # the power response of a fourth-order filter
        return ((1 + (distance / 1.15) ** 2) ** -4).astype(np.float32)
    return np.maximum(1 - distance, 0).astype(np.float32)


@lru_cache
def _kernels(centres: tuple[Hertz, ...], bandwidths: tuple[Hertz, ...], rate: int) -> Features:
    """Hann-windowed cosines, then sines, as columns."""
    widths = 2 / np.array(bandwidths)
    half = int(widths.max() * rate / 2)
    time = np.arange(-half, half + 1)[:, None] / rate
    windows = np.cos(np.pi * np.clip(time / widths, -0.5, 0.5)) ** 2
    waves = windows / windows.sum(axis=0) * np.exp(2j * np.pi * time * np.array(centres))
    return np.concatenate([waves.real, waves.imag], axis=1).astype(np.float32)
