"""sednet: a small convolutional network that learns any classes from about ten sounds each."""

from dataclasses import dataclass

import numpy as np

from ...common.units import Audio, Seconds
from ..training import Training
from .background import noise_floor, over_floor, subtracted
from .features import Features, band_power, exact_hop
from .networks import Batches, Tensor, nn, torch
from .onset_network import STRIDE, OnsetNetwork, OverTime, layer, targets_of
from .remixing import Remixer, Variation, variety_of

_BANDS = 64
_INPUT_HOP: Seconds = 0.01
_REACHES = 1, 2, 4, 8, 16, 1, 3, 9
_LEAST_STEPS, _STEPS_PER_SOUND, _MOST_STEPS = 700, 20, 2900


@dataclass(kw_only=True)
class SedNet(OnsetNetwork):
    steps: int = 0
    """With 0, it takes more steps the more sounds it has, and the more they vary."""
    width: int = 128
    clips: int = 12
    clip_seconds: Seconds = 5.12

    @property
    def frame_hop(self) -> Seconds:
        return STRIDE * exact_hop(_INPUT_HOP, self.sample_rate)

    def steps_for(self, training: Training) -> int:
        more = min(_STEPS_PER_SOUND * len(training.sounds), _MOST_STEPS - _LEAST_STEPS)
        return self.steps or round(_LEAST_STEPS + more * variety_of(training))

    def build(self) -> nn.Module:
        return _Network(len(self.labels), self.width)

    def batches(self, training: Training) -> Batches:
        variation = _variation(variety_of(training))
        remixer = Remixer(training, self._mel, self.frame_hop / STRIDE, variation)
        frames = round(self.clip_seconds / self.frame_hop)

        def batch() -> tuple[Features, Features]:
            power, floor, roll = remixer.clips(self.clips, frames * STRIDE)
            return _inputs(power, floor), targets_of(roll)

        return batch

    def both_heads(self, audio: Audio) -> Features:
        power = self._mel(audio)
        floor = noise_floor(power)
        # A second of background in front lets an event at the very start have an onset.
        lead = 25 * STRIDE
        power = np.concatenate([np.tile(floor, (lead, 1)), power])
        return self.probabilities(_inputs(power[None], floor))[0, lead // STRIDE :]

    def _mel(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate, "mel", _BANDS, 0.025, _INPUT_HOP)


def _variation(variety: float) -> Variation:
    """Sounds that hardly vary, such as a bird's syllables, would be bent into another class."""
    return Variation(
        speed=0.25 * variety,
        tempo=0.35 * variety,
        equalisation=7 * variety,
        envelope=5 * variety,
        recombination=0.7 * variety,
        ambience=0.5,
        nearness=0.3 - 0.22 * variety,
        runs=0.5 - 0.44 * variety,
    )


def _inputs(power: Features, floor: Features) -> Features:
    """Two inputs: each band's level above the background, and the spectrum without background."""
    spectrum = np.log1p(subtracted(power, floor) * (_BANDS * 100))
    return np.stack([over_floor(power, floor), spectrum], axis=-1) / np.float32(3)


class _Network(OverTime):
    """Strided convolutions over time and frequency come first."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(48 * _BANDS // 8, width, _REACHES, classes)
        self.front = nn.Sequential(
            layer(2, 16, (4, 4), stride=(2, 2), padding=(1, 1)),
            layer(16, 32, (3, 4), stride=(2, 2), padding=(1, 1)),
            layer(32, 48, (3, 3), stride=(2, 1), padding=(1, 1)),
        )
        self.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]

    def forward(self, inputs: Tensor) -> Tensor:
        """From [clips, frames, bands, 2] to [clips, frames / 4, 2 * classes]."""
        # Time is the last axis, where the CPU's kernels are three times as fast.
        maps = self.front(inputs.transpose(1, 3).contiguous(memory_format=torch.channels_last))
        return super().forward(maps.transpose(1, 3).flatten(2))
