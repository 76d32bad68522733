"""embedding: a frozen pretrained encoder, with a small head that learns the study's classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...common.audio import resample
from ...common.events import Event
from ...common.units import Audio, Seconds, to_amplitude
from ...simulator.stream import AnnotatedAudio
from ..training import Training
from .encoders import HOP, encoded, settled
from .features import TINY, Features
from .networks import Batches, Tensor, best_device, nn, torch
from .onset_network import STRIDE, OnsetNetwork, OverTime, targets_of
from .remixing import activity, variety_of

_REACHES = 1, 2, 4, 8, 16
_CLIPS, _FRAMES = 12, 128
_SCENE_SECONDS = 29
_EBR_MARGIN = 4
_MOST_CHANGE_OF_SPEED = 0.2
_SHARE_OF_DISTRACTORS = 0.2


@dataclass(kw_only=True)
class Embedding(OnsetNetwork):
    model: str = "openai/whisper-base"
    """A name on the Hugging Face hub, or a folder."""
    layers: Sequence[int] = (1, 2)
    """Whose outputs the head sees. 0 is the input of the first."""
    training_seconds: Seconds = 1800
    steps: int = 400
    width: int = 128

    def __post_init__(self) -> None:
        self.model = settled(self.model)

    @property
    def device(self) -> str:
        return best_device().type

    @property
    def frame_hop(self) -> Seconds:
        return HOP

    def build(self) -> nn.Module:
        features = self._features(np.zeros(self.sample_rate, np.float32)).shape[1]
        return _Head(features, self.width, _REACHES, len(self.labels))

    def batches(self, training: Training) -> Batches:
        random = np.random.default_rng(training.seed)
        inputs, rolls = [], []
        for audio, events in _busy_scenes(training, self.training_seconds, random):
            inputs.append(self._features(audio).astype(np.float16))
            rolls.append(activity(events, self.labels, STRIDE * len(inputs[-1]), HOP / STRIDE))
        features, targets = np.concatenate(inputs), targets_of(np.concatenate(rolls)[None])[0]

        def batch() -> tuple[Features, Features]:
            starts = random.integers(len(features), size=(_CLIPS, 1))
            rows = (starts + range(_FRAMES)) % len(targets)
            return features[rows], targets[rows]

        return batch

    def both_heads(self, audio: Audio) -> Features:
        return self.probabilities(self._features(audio)[None])[0]

    def _features(self, audio: Audio) -> Features:
        """The encoder's states minus their median, which stands for the audio's background."""
        states = encoded(audio, self.sample_rate, self.model, tuple(self.layers))
        states = states.astype(np.float32)
        return states - np.median(states[:: 1 + len(states) // 200], axis=0)


def _busy_scenes(
    training: Training, seconds: Seconds, random: np.random.Generator
) -> Iterator[AnnotatedAudio]:
    """Encoding takes the same time however few events there are, so these scenes have many."""
    length = _SCENE_SECONDS * training.sample_rate
    speed = _MOST_CHANGE_OF_SPEED * variety_of(training)
    count = max(1, round(seconds / _SCENE_SECONDS))
    for number in range(count):
        training.progress(number / count)
        if training.is_recorded and (number % 2 or not (training.backgrounds and training.sounds)):
            audio, events = training.scenes[int(random.integers(len(training.scenes)))]
            start = int(random.integers(max(1, len(audio) - length)))
            shift = start / training.sample_rate
            moved = (Event(max(0, e.onset - shift), e.offset - shift, e.label) for e in events)
            yield AnnotatedAudio(audio[start : start + length], [e for e in moved if e.offset > 0])
        else:
            bed = training.backgrounds[int(random.integers(len(training.backgrounds)))]
            start = int(random.integers(max(1, len(bed) - length)))
            yield _with_sounds(np.resize(bed[start:], length), training, speed, random)


def _with_sounds(
    scene: Audio, training: Training, speed: float, random: np.random.Generator
) -> AnnotatedAudio:
    """Adds sounds at random speeds, one after the other and sometimes overlapping."""
    rate = training.sample_rate
    level = float(scene.std())
    low, high = training.ebr or (-3, 6)
    events: list[Event] = []
    onset = int(random.integers(rate))
    while onset < len(scene):
        is_distractor = training.distractors and random.random() < _SHARE_OF_DISTRACTORS
        sounds = training.distractors if is_distractor else training.sounds
        sound, label = sounds[int(random.integers(len(sounds)))]
        sound = resample(sound, rate * np.exp(speed * random.uniform(-1, 1)), rate)
        if not any(event.label == label and event.offset + HOP > onset / rate for event in events):
            ebr = to_amplitude(random.uniform(low - _EBR_MARGIN, high + _EBR_MARGIN))
            gain = ebr * level / (float(sound.std()) + TINY)
            scene[onset : onset + len(sound)] += gain * sound[: len(scene) - onset]
            if not is_distractor:
                events.append(Event(onset / rate, (onset + len(sound)) / rate, label))
        onset += 1 + int(len(sound) * (0.3 + random.exponential(1)))
    return AnnotatedAudio(scene, events)


class _Head(OverTime):
    def __init__(self, features: int, width: int, reaches: Sequence[int], classes: int) -> None:
        super().__init__(features, width, reaches, classes)
        self.normalise = nn.BatchNorm1d(features, affine=False)
        self.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]

    def forward(self, inputs: Tensor) -> Tensor:
        normalised = self.normalise(inputs.float().flatten(0, 1)).view(inputs.shape)
        return super().forward(nn.functional.dropout(normalised, 0.3, self.training))
