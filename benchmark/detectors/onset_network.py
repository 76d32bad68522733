"""Networks that say, for each class, where it is active and where it begins."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d

from ...common.units import Audio
from ..training import Training
from .base import Weights
from .features import Features
from .muon import Muon
from .networks import NetworkDetector, Tensor, has_bfloat16, nn, torch

STRIDE = 4
"""An output frame lasts this many frames of an event roll."""
_ONSET_REACH = 2
"""Output frames on either side of an onset that count as the onset."""
_SURE_ONSET = 0.5
_LONGEST_EVENT = 3000
_MUON_RATE = 0.02
_LEAST_HIDDEN_CHANNELS = 8


@dataclass(kw_only=True)
class OnsetNetwork(NetworkDetector):
    @abstractmethod
    def both_heads(self, audio: Audio) -> Features:
        """The probabilities [frames, 2 * classes]: those of activity, then those of an onset."""

    @property
    def decoding(self) -> Mapping[str, Sequence[float]]:
        whole_events = {"median": [0], "gap": [0], "hysteresis": [1], "min_duration": [0]}
        return whole_events if self.weights["exact onsets"] else {}

    def learn(self, training: Training) -> Weights:
        # People's annotations of recordings are too loose in time to decode from their onsets.
        how = {"exact onsets": np.array(not training.is_recorded), "close onsets": np.array(True)}
        return super().learn(training) | how

    def optimisers(self, network: nn.Module, device: torch.device) -> list[torch.optim.Optimizer]:
        """Muon suits the hidden layers, but neither the head nor one that has few inputs."""
        kernels = (each for each in network.parameters() if each.ndim == 4)
        hidden = [each for each in kernels if each.shape[1] >= _LEAST_HIDDEN_CHANNELS]
        others = [each for each in network.parameters() if all(each is not k for k in hidden)]
        dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        return [Muon(hidden, _MUON_RATE, self.weight_decay, dtype), self.adamw(others)]

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return super().loss(logits, targets) * len(self.labels)

    def heads(self, audio: Audio) -> tuple[Features, Features]:
        """The probabilities [frames, classes] of activity and of an onset."""
        both = self.both_heads(audio)
        return both[:, : len(self.labels)], both[:, len(self.labels) :]

    def score(self, audio: Audio) -> Features:
        activity, onsets = self.heads(audio)
        if not self.weights["exact onsets"]:
            return activity
        are_close = "close onsets" in self.weights  # not in the models of sedbench 0.1.0
        classes = zip(activity.T, onsets.T)
        return np.stack([_event_scores(*pair, are_close) for pair in classes], axis=1)


def targets_of(roll: Features) -> Features:
    """From event rolls [clips, STRIDE * frames, classes] to [clips, frames, 2 * classes]."""
    rises = np.diff(roll, axis=1, prepend=roll[:, :1]) > 0
    # An onset belongs to the first output frame whose middle lies in its event.
    rises = np.pad(rises, ((0, 0), (STRIDE // 2 - 1, 0), (0, 0)))[:, : roll.shape[1]]
    begins = rises.reshape(len(roll), -1, STRIDE, roll.shape[2]).any(axis=2).astype(np.float32)
    onsets = maximum_filter1d(begins, 2 * _ONSET_REACH + 1, axis=1)
    return np.concatenate([roll[:, STRIDE // 2 :: STRIDE], onsets], axis=2)


def _event_scores(activity: Features, onsets: Features, are_close: bool) -> Features:
    """One score for the whole of each likely event, from its onset to the end of its activity.

    Where onsets `are_close`, a sure one also ends the event before it.
    """
    onsets = correlate1d(onsets, np.array([1, 2, 3, 3, 3, 2, 1]) / 15)
    is_peak = onsets == maximum_filter1d(onsets, 9 if are_close else 17)
    peaks = np.flatnonzero(is_peak & (onsets > 0.01))
    sure = np.append(peaks[(onsets[peaks] > _SURE_ONSET) & are_close], len(onsets) + 1)
    scores = np.zeros_like(activity)
    for start in peaks[np.argsort(onsets[peaks])].tolist():
        end = max(start + 1, sure[np.searchsorted(sure, start, side="right")] - 1)
        ahead = activity[start : min(start + _LONGEST_EVENT, end)]
        # The end up to which the activity gains most over half its opening level.
        gains = np.cumsum(ahead - max(ahead[:8].mean() / 2, 0.02))
        lost = np.flatnonzero(np.maximum.accumulate(gains) - gains > 3 * ahead[:8].mean())
        length = max(2, int(gains[: lost[0] + 1 if len(lost) else None].argmax()) + 1)
        score = onsets[start] ** 0.4 * ahead[:length].mean() ** 0.6
        scores[start : start + length] = np.maximum(scores[start : start + length], score)
        if onsets[start] > _SURE_ONSET:
            scores[max(0, start - 1) : start] = 0
    return scores


class OverTime(nn.Module):
    """Dilated residual convolutions, and the two heads."""

    def __init__(self, inputs: int, width: int, reaches: Sequence[int], classes: int) -> None:
        super().__init__()
        self.project = layer(inputs, width, (1, 1))
        self.blocks = nn.ModuleList(
            layer(width, width, (1, 3), dilation=(1, reach), padding=(0, reach))
            for reach in reaches
        )
        self.head = nn.Linear(width, 2 * classes)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, inputs: Tensor) -> Tensor:
        """From [clips, frames, inputs] to [clips, frames, 2 * classes]."""
        hidden = self.project(inputs[:, None].permute(0, 3, 1, 2))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.head(hidden[:, :, 0].transpose(1, 2))


def layer(
    inputs: int, outputs: int, kernel: tuple[int, int], **shape: tuple[int, int]
) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **shape)  # pyright: ignore
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
