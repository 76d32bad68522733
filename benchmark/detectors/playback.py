"""The speed and the bandwidth at which a detector hears its audio.

Every bundled method was made for everyday sounds, of a second or so. Like a bat detector that plays
a tape slowly, this brings other sounds to that length and into that range. All of a method's
frames, filters and smoothing then fit them, with no setting to change.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...common.audio import resample
from ...common.events import Event
from ...common.units import Audio, Hertz
from ...simulator.stream import AnnotatedAudio
from ..time_scale import USUAL_LENGTH, short_length, slowdown_for
from ..training import LabelledAudio, OnDemand, Training

_LOWEST_RATE = 4000
"""Below this, a frame has too few samples for its bands."""
_SHARE_OF_ENERGY = 0.9999
_MOST_SOUNDS_TO_MEASURE = 1000


class Playback(NamedTuple):
    slowdown: float
    """Below 1, the audio is sped up, as suits long rumbles."""
    rate: int
    """The sample rate that the method is told."""

    @classmethod
    def fitting(cls, training: Training) -> "Playback":
        rate = training.sample_rate
        sounds = training.sounds[:: 1 + len(training.sounds) // _MOST_SOUNDS_TO_MEASURE]
        measured = [(label, len(audio) / rate, _highest(audio, rate)) for audio, label in sounds]
        short = short_length((label, length) for label, length, _ in measured)
        highest = max((frequency for *_, frequency in measured), default=rate / 2)
        # One or two empty octaves above the sounds are kept, for sounds unlike these.
        needed = rate / 2 ** max(0, math.floor(math.log2(rate / 4 / highest)))
        slowdown: float = slowdown_for(short)
        while needed / slowdown < _LOWEST_RATE and short * slowdown >= 2 * USUAL_LENGTH:
            slowdown /= 2
        return cls(slowdown, max(round(needed / slowdown), min(rate, _LOWEST_RATE)))

    def audio(self, audio: Audio, sample_rate: int) -> Audio:
        return resample(audio, sample_rate, self.rate * self.slowdown)

    def training(self, training: Training) -> Training:
        def audio(own: Audio) -> Audio:
            return self.audio(own, training.sample_rate)

        def sound(own: LabelledAudio) -> LabelledAudio:
            return LabelledAudio(audio(own.audio), own.label)

        def scene(own: AnnotatedAudio) -> AnnotatedAudio:
            slow = self.slowdown
            events = [Event(e.onset * slow, e.offset * slow, e.label) for e in own.events]
            return AnnotatedAudio(audio(own.audio), events)

        def more_scenes(count: int) -> Sequence[Any]:
            assert training.more_scenes
            return OnDemand(scene, training.more_scenes(count))

        return replace(
            training,
            sample_rate=self.rate,
            sounds=OnDemand(sound, training.sounds),
            distractors=OnDemand(sound, training.distractors),
            backgrounds=OnDemand(audio, training.backgrounds),
            scenes=OnDemand(scene, training.scenes),
            more_scenes=training.more_scenes and more_scenes,
        )


def _highest(audio: Audio, sample_rate: int) -> Hertz:
    """The frequency below which nearly all of a sound's energy lies."""
    size = 1 << min(len(audio), sample_rate).bit_length()
    energy = np.cumsum(np.abs(np.fft.rfft(audio, size)) ** 2, dtype=float)
    return max(1, int(np.searchsorted(energy, _SHARE_OF_ENERGY * energy[-1]))) * sample_rate / size
