"""Steps that change levels: gain, noise, clipping, compression, bit depth and dropouts."""

import numpy as np

from ...common.units import Audio, Decibels, Seconds, to_amplitude, to_samples
from ..render.levels import rms

_BLOCK: Seconds = 0.005
_RELEASE_DECIBELS_PER_SECOND = 100
_THRESHOLD_OVER_MEDIAN: Decibels = 3


def gain(audio: Audio, rate: int, decibels: Decibels) -> Audio:
    return audio * np.float32(to_amplitude(decibels))


def noise(audio: Audio, rate: int, dbfs: Decibels, seed: int) -> Audio:
    return _with_noise(audio, to_amplitude(dbfs), seed)


def snr(audio: Audio, rate: int, decibels: Decibels, seed: int) -> Audio:
    return _with_noise(audio, rms(audio) / to_amplitude(decibels), seed)


def _with_noise(audio: Audio, level: float, seed: int) -> Audio:
    noisy = np.random.Generator(np.random.SFC64(seed)).standard_normal(len(audio), np.float32)
    noisy *= np.float32(level)
    noisy += audio
    return noisy


def clip(audio: Audio, rate: int, dbfs: Decibels) -> Audio:
    return audio.clip(-to_amplitude(dbfs), to_amplitude(dbfs))


def headroom(audio: Audio, rate: int, decibels: Decibels) -> Audio:
    ceiling = rms(audio) * to_amplitude(decibels)
    return audio.clip(-ceiling, ceiling)


def compress(audio: Audio, rate: int, ratio: float, threshold: Decibels | None = None) -> Audio:
    """Each decibel above the threshold becomes 1 / ratio. The attack takes no time."""
    size = max(1, to_samples(_BLOCK, rate))
    blocks = np.pad(audio, (0, -len(audio) % size)).reshape(-1, size)
    levels = 10 * np.log10(np.einsum("ij,ij->i", blocks, blocks, dtype=np.float32) / size + 1e-20)
    if threshold is None:
        threshold = float(np.median(levels)) + _THRESHOLD_OVER_MEDIAN
    release = np.arange(len(levels)) * (_RELEASE_DECIBELS_PER_SECOND * size / rate)
    held = np.maximum.accumulate(levels + release) - release
    gains = 10 ** (np.maximum(held - threshold, 0) * (1 / ratio - 1) / 20)
    edges = np.minimum(np.append(gains, gains[-1]), np.append(gains[0], gains)).astype(np.float32)
    ramps = np.diff(edges)[:, None] * np.linspace(0, 1, size, endpoint=False, dtype=np.float32)
    ramps += edges[:-1, None]
    blocks *= ramps
    return blocks.ravel()[: len(audio)]


def bits(audio: Audio, rate: int, depth: float) -> Audio:
    scale = np.float32(2 ** (depth - 1))
    steps = audio * scale
    np.rint(steps, out=steps)
    steps *= 1 / scale
    return steps


def dropouts(audio: Audio, rate: int, share: float, seed: int, packet: Seconds = 0.06) -> Audio:
    """That share of the packets is silent. A greater share loses the same ones, and more."""
    size, audio = max(1, to_samples(packet, rate)), audio.copy()
    packets = audio[: len(audio) // size * size].reshape(-1, size)
    lost = np.random.default_rng(seed).permutation(len(packets))[: round(share * len(packets))]
    packets[lost] = 0
    return audio
