"""How loud a signal is. Levels are amplitudes here: 1 is 0 dBFS, or 0 LUFS."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...common.units import Audio, Samples, Seconds, to_amplitude
from ..library.source_audio import cached_audio, joined_chunks, read_chunk, read_sound
from ..scene import Scene, Sound, Source
from .weighting import Weighting

CHALLENGE_FLOOR = 0.001
"""What the official DCASE 2016 audio adds to the background's RMS."""

_SHORTEST_FOR_LOUDNESS: Seconds = 0.5
# ITU-R BS.1770 measures blocks of 0.4 s every 0.1 s, and leaves out the quiet ones.
_STEPS_PER_SECOND, _STEPS_PER_BLOCK = 10, 4
_SILENCE, _RELATIVE_GATE = 1e-7, 0.1
_LUFS_OFFSET = to_amplitude(-0.691)


class Meter(NamedTuple):
    """Measures levels as a scene's `level` and `band` ask."""

    weighting: Weighting

    @classmethod
    def of(cls, scene: Scene) -> Self:
        return cls(Weighting(scene.sample_rate, scene.level == "lufs", scene.band))

    def level(self, audio: Audio) -> float:
        """The level of a sound that stands alone."""
        weighting = self.weighting
        if weighting.is_k_weighted:
            audio = long_enough_for_loudness(audio, weighting.sample_rate)
        return self.level_of_weighted(weighting.applied_to(audio, is_excerpt=bool(weighting.band)))

    def read_weighted(self, sound: Sound, first: Samples, last: Samples) -> Audio:
        """A stretch of a background. Its file is filtered once, however many events lie over it."""
        weighting, rate = self.weighting, self.weighting.sample_rate
        if weighting.is_flat:
            return read_sound(sound, rate, first, last)
        return joined_chunks(
            lambda index: _weighted_chunk(sound.source, index, sound.dc, weighting),
            sound.start + first,
            sound.start + last,
            rate,
        )

    def level_of_weighted(self, audio: Audio) -> float:
        if not self.weighting.is_k_weighted:
            return rms(audio)
        rate = self.weighting.sample_rate
        return _LUFS_OFFSET * math.sqrt(_gated_power(long_enough_for_loudness(audio, rate), rate))


def rms(audio: Audio) -> float:
    return math.sqrt(_energy(audio) / len(audio))


def long_enough_for_loudness(audio: Audio, sample_rate: int) -> Audio:
    """A sound that is too short for the meter is repeated, as Scaper does it."""
    repeats = math.ceil(_SHORTEST_FOR_LOUDNESS * sample_rate / len(audio))
    return audio if repeats == 1 else np.tile(audio, repeats)


def _energy(audio: Audio) -> float:
    # Not BLAS, whose sums depend on the number of threads.
    return float(np.einsum("i,i", audio, audio))


def _gated_power(audio: Audio, sample_rate: int) -> float:
    """Silence is judged against the sound's own power, so that -70 LUFS cannot swallow it whole."""
    step = sample_rate // _STEPS_PER_SECOND
    whole, rest = divmod(len(audio), step)
    rows = audio[: whole * step].reshape(whole, step)
    steps = np.einsum("ij,ij->i", rows, rows).tolist()
    if 2 * rest > step:
        steps.append(_energy(audio[-rest:]))
    blocks = [
        sum(steps[end - _STEPS_PER_BLOCK : end]) for end in range(_STEPS_PER_BLOCK, len(steps) + 1)
    ]
    for gate in _SILENCE, _RELATIVE_GATE:
        least = gate * sum(blocks) / len(blocks)
        blocks = [block for block in blocks if block >= least]
    return sum(blocks) / len(blocks) / (_STEPS_PER_BLOCK * step)


@cached_audio(56_000_000)
def _weighted_chunk(source: Source, index: int, dc: float, weighting: Weighting) -> Audio:
    audio = read_chunk(source, index, weighting.sample_rate) - np.float32(dc)
    return weighting.applied_to(audio, is_excerpt=True) if len(audio) else audio
