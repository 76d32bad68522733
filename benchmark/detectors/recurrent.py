"""The three systems of the challenge that use a recurrent network."""

from dataclasses import dataclass

import numpy as np

from ...common.units import Audio, Seconds
from ..training import Training
from .background import noise_floor, over_floor, presence
from .base import Weights
from .features import TINY, Features, band_power, pooled, smoothed, vqt
from .hmm import event_posteriors, event_states
from .networks import Batches, NetworkDetector, Tensor, nn
from .remixing import Remixer, Variation

_STATES = 3


@dataclass(kw_only=True)
class Blstm(NetworkDetector):
    """A bidirectional LSTM over pairs of mel frames, which it sees relative to the background."""

    steps: int = 1500
    width: int = 96
    clips: int = 24
    clip_seconds: Seconds = 4
    learning_rate: float = 8e-3

    @property
    def frame_hop(self) -> Seconds:
        return 2 * super().frame_hop

    def power(self, audio: Audio) -> Features:
        return band_power(audio, self.sample_rate)

    def inputs(self, power: Features, floor: Features) -> Features:
        return over_floor(power, floor) / np.float32(2)

    def targets(self, roll: Features) -> Features:
        return roll

    def build(self) -> nn.Module:
        bands = self.power(np.zeros(self.sample_rate, np.float32)).shape[1]
        outputs = self.targets(np.zeros((1, 1, len(self.labels)), np.float32)).shape[2]
        return _Network(2 * bands, self.width, outputs)

    def batches(self, training: Training) -> Batches:
        remixer = Remixer(training, self.power, self.frame_hop / 2, Variation())

        def batch() -> tuple[Features, Features]:
            power, floor, roll = remixer.clips(
                self.clips, 2 * round(self.clip_seconds / self.frame_hop)
            )
            return self.inputs(power, floor), self.targets(roll[:, ::2])

        return batch

    def outputs(self, power: Features) -> Features:
        even = np.pad(power, ((0, len(power) % 2), (0, 0)), mode="edge")
        return self.probabilities(self.inputs(even[None], noise_floor(power)[None, None]))[0]

    def score(self, audio: Audio) -> Features:
        return self.outputs(self.power(audio))


@dataclass(kw_only=True)
class BlstmPp(Blstm):
    """After Hayashi et al.: the outputs are smoothed, and masked where nothing is to be heard."""

    def score(self, audio: Audio) -> Features:
        power = self.power(audio)
        is_audible = np.minimum(5 * smoothed(pooled(presence(power), 2), 15), 1)
        return smoothed(self.outputs(power), 3) * is_audible


@dataclass(kw_only=True)
class BlstmHmm(Blstm):
    """After Hayashi et al.: the network tells an event's start, middle and end apart, and a
    left-to-right HMM for each class puts them in order."""

    def targets(self, roll: Features) -> Features:
        return event_states(roll, _STATES).reshape(*roll.shape[:2], -1)

    def learn(self, training: Training) -> Weights:
        lengths: dict[str, list[float]] = {label: [] for label in self.labels}
        for audio, label in training.sounds:
            lengths[label].append(len(audio) / self.sample_rate / self.frame_hop)
        frames = np.array([np.mean(each or [25]) for each in lengths.values()], np.float32)
        return super().learn(training) | {"event frames": frames}

    def score(self, audio: Audio) -> Features:
        states = self.outputs(self.power(audio)).reshape(-1, len(self.labels), _STATES)
        # The HMM is near 0 or 1, so the network's own confidence is kept for the threshold.
        confidence = smoothed(states.sum(axis=2).clip(0, 1), 9)
        return event_posteriors(states, self.weights["event frames"]) * confidence


@dataclass(kw_only=True)
class CqtRnn(Blstm):
    """After Vu and Wang: a constant-Q spectrogram, with no handling of the background."""

    @property
    def frame_hop(self) -> Seconds:
        return 0.04

    def power(self, audio: Audio) -> Features:
        return pooled(vqt(audio, self.sample_rate, 12, 0, 55) ** 2, 2)

    def inputs(self, power: Features, floor: Features) -> Features:
        """The network's inputs.

        The overall level is taken out, so a recording's gain does not matter.
        """
        level = np.log(floor).mean(axis=-1, keepdims=True)
        return (np.log(power + TINY) - level) / np.float32(3)


class _Network(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.front = nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU())
        self.lstm = nn.LSTM(width, width, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * width, outputs)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, inputs: Tensor) -> Tensor:
        pairs = inputs.reshape(len(inputs), -1, 2 * inputs.shape[2])
        return self.head(self.lstm(self.front(pairs))[0])
