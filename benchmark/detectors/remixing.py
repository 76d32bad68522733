"""Endless training clips, mixed as band powers from varied copies of a few sounds.

Adding powers skips the transform that each new waveform would need, which would cost more than
the training step that uses it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median, stdev
from typing import NamedTuple

import numpy as np

from ...common.audio import resample
from ...common.events import Event
from ...common.units import Audio, Seconds
from ..training import Training
from .ambiences import Ambiences
from .background import noise_floor
from .features import TINY, Features

_EBR_MARGIN = 4
_LONG_CLIP: Seconds = 30
_MOST_FRAMES_OF_BACKGROUND = 300_000
_MOST_SOUNDS_TO_RESAMPLE = 3000
_AMBIENCES, _AMBIENCE_SECONDS = 400, 12
_MOST_EXTRA_EBR = 30


class Clips(NamedTuple):
    power: Features
    """[clips, frames, bands]"""
    floor: Features
    """[clips, 1, bands]"""
    activity: Features
    """[clips, frames, classes], 1 within an event."""


@dataclass(frozen=True)
class Variation:
    """How far copies may stray from the sounds. All zeros leave them as they are."""

    speed: float = 0.15
    """As a share, for pitch and tempo together."""
    tempo: float = 0.25
    equalisation: float = 4
    """Decibels, as are the next two."""
    envelope: float = 3
    background: float = 4
    recombination: float = 0.4
    """The chance that a sound is spliced or blended with another of its class."""
    ambience: float = 0
    """The chance that a clip has a synthetic ambience in place of a given background."""
    nearness: float = 0
    """The chance that a clip's events are far louder than the recipe's."""
    runs: float = 0
    """The chance that a clip's events follow each other closely, as syllables do."""


GENTLE = Variation(0.08, 0.1, 2, 1, 2, 0)
"""For classifiers too simple to make use of more."""


def variety_of(training: Training) -> float:
    """From 0.15 to 1: how much the sounds of a class differ, judged by their lengths.

    It is 1 where that cannot be told: from one sound, or from clips that were cut to one length.
    """
    lengths = defaultdict(list)
    for audio, label in training.sounds[:: 1 + len(training.sounds) // _MOST_SOUNDS_TO_RESAMPLE]:
        lengths[label].append(math.log(max(1, len(audio))))
    spread = median([stdev(own) for own in lengths.values() if len(own) > 1] or [0])
    return 1 if spread < 0.01 else min(1, max(0.15, (spread - 0.05) / 0.2))


def activity(events: Sequence[Event], labels: Sequence[str], frames: int, hop: Seconds) -> Features:
    """The event roll [frames, classes]."""
    roll = np.zeros((frames, len(labels)), np.float32)
    for onset, offset, label in events:
        first = round(onset / hop)
        roll[first : max(first + 1, round(offset / hop)), labels.index(label)] = 1
    return roll


class Remixer:
    """Draws clips from isolated sounds over backgrounds, or else from annotated recordings."""

    def __init__(
        self,
        training: Training,
        transform: Callable[[Audio], Features],
        hop: Seconds,
        variation: Variation,
        coverage: float = 0.8,
    ) -> None:
        self._random = np.random.default_rng(training.seed)
        self._variation, self._hop, self._coverage = variation, hop, coverage
        low, high = training.ebr or (-3, 6)
        self._ebr = low - _EBR_MARGIN, high + _EBR_MARGIN
        self._is_recorded = training.is_recorded
        steps = max(1, min(9, _MOST_SOUNDS_TO_RESAMPLE // max(1, len(training.sounds))))
        speeds = np.unique(np.exp(variation.speed * np.linspace(-1, 1, steps) * (steps > 1)))
        self._sounds: list[list[Features]] = [[] for _ in training.labels]
        for audio, label in training.sounds:
            copies = [transform(resample(audio, speed * 1000, 1000)) for speed in speeds]
            self._sounds[training.labels.index(label)] += copies
        if training.distractors:  # they are mixed in as one more class, which has no activity
            some = training.distractors[
                :: 1 + len(training.distractors) // _MOST_SOUNDS_TO_RESAMPLE
            ]
            self._sounds.append([transform(audio) for audio, _ in some])
        self._beds = self._read_beds(training, transform)
        lengths = np.array([len(power) for power, _, _ in self._beds])
        self._bed_chances = lengths / lengths.sum()
        bands = np.linspace(0, np.pi, self._beds[0][0].shape[1])
        self._curves = np.array([np.cos(k * bands) / k**0.5 for k in range(1, 9)], np.float32)
        self._mean_frames = np.mean([len(each) for sounds in self._sounds for each in sounds])
        self._ambiences = self._draw_ambiences(training, transform) if variation.ambience else []

    def clips(self, count: int, frames: int) -> Clips:
        return Clips(*map(np.stack, zip(*(self._clip(frames) for _ in range(count)))))

    def frames(
        self, seconds: Seconds, features: Callable[[Features], Features]
    ) -> tuple[Features, Features]:
        """Features and activities of that much audio, for classifiers that take single frames.

        `features` gets clips long enough to estimate their background, as it must in a scene.
        """
        length = round(_LONG_CLIP / self._hop)
        inputs, rolls = [], []
        for _ in range(max(1, round(seconds / _LONG_CLIP))):
            power, _, roll = self._clip(length)
            inputs.append(features(power))
            rolls.append(roll > 0)  # with hundreds of classes, the rolls are most of the memory
        return np.concatenate(inputs), np.concatenate(rolls, dtype=np.float32)

    def _read_beds(
        self, training: Training, transform: Callable[[Audio], Features]
    ) -> list[tuple[Features, Features, Features]]:
        """The backgrounds or recordings to mix sounds over, each as (power, floor, activity)."""
        sources = training.scenes if self._is_recorded else training.backgrounds
        beds, frames = [], 0
        for index in self._random.permutation(len(sources)).tolist():
            source = sources[index]
            audio, events = source if isinstance(source, tuple) else (source, [])
            power = transform(audio)
            roll = activity(events, training.labels, len(power), self._hop)
            beds.append((power, noise_floor(power), roll))
            frames += len(power)
            if frames > _MOST_FRAMES_OF_BACKGROUND and not self._is_recorded:
                break
        return beds

    def _draw_ambiences(
        self, training: Training, transform: Callable[[Audio], Features]
    ) -> list[tuple[Features, Features, Features]]:
        noise = self._random.standard_normal(_AMBIENCE_SECONDS * training.sample_rate, np.float32)
        grain, sounds = transform(noise), [each for own in self._sounds for each in own]
        source = Ambiences(self._random, grain, sounds)
        nothing = np.zeros((len(grain), len(training.labels)), np.float32)
        powers = (source.draw() for _ in range(_AMBIENCES))
        return [(power, noise_floor(power), nothing) for power in powers]

    def _clip(self, frames: int) -> tuple[Features, Features, Features]:
        random, variation = self._random, self._variation
        if self._happens(variation.ambience):
            bed, floor, roll = self._ambiences[random.integers(len(self._ambiences))]
        else:
            bed, floor, roll = self._beds[random.choice(len(self._beds), p=self._bed_chances)]
        rows = (random.integers(len(bed)) + np.arange(frames)) % len(bed)
        colour = self._colour(variation.background * random.choice([0.3, 1, 2]))
        power, floor, roll = bed[rows] * colour, floor * colour, roll[rows]
        loudness = power.sum(axis=1)
        extra_ebr = random.uniform(0, _MOST_EXTRA_EBR) if self._happens(variation.nearness) else 0
        is_run = self._happens(variation.runs)
        gap = 1 if is_run else 8
        for label, sound, onset in self._run(frames) if is_run else self._scattered(frames):
            span = slice(max(0, onset), onset + len(sound))
            own = slice(label, label + 1)  # empty for a distractor
            if roll[max(0, onset - gap) : span.stop + gap, own].any():
                continue
            ebr = 10 ** ((random.uniform(*self._ebr) + extra_ebr) / 10)
            gain = ebr * loudness[span].mean() * len(sound) / (sound.sum() + TINY)
            power[span] += np.float32(gain) * sound[max(0, -onset) : frames - onset]
            roll[span, own] = 1
        return power, floor[None], roll

    def _scattered(self, frames: int) -> Iterator[tuple[int, Features, int]]:
        """Sounds at random onsets, each with the number of its class."""
        random = self._random
        coverage = self._coverage * random.uniform(0.2, 1.8) * (0.25 if self._is_recorded else 1)
        for _ in range(random.poisson(coverage * (frames / self._mean_frames + 0.5))):
            label = int(random.integers(len(self._sounds)))
            if self._sounds[label]:
                sound = self._varied(self._sounds[label])
                length = min(len(sound), frames)
                yield label, sound, int(random.integers(-length // 3, frames - length // 2))

    def _run(self, frames: int) -> Iterator[tuple[int, Features, int]]:
        """Sounds one after the other. A class often comes several times in a row."""
        random = self._random
        labels = [label for label, sounds in enumerate(self._sounds) if sounds]
        label, onset = random.choice(labels), int(random.integers(frames // 8 + 1))
        while onset < frames:
            label = label if random.random() < 0.4 else random.choice(labels)
            sound = self._varied(self._sounds[label])
            yield label, sound, onset
            onset += len(sound) + 1 + int(random.exponential(random.choice([2, 20])))

    def _happens(self, chance: float) -> bool:
        """Draw whether something happens.

        A chance of 0 draws nothing, so it changes no other draw.
        """
        return chance > 0 and self._random.random() < chance

    def _varied(self, sounds: list[Features]) -> Features:
        random, variation = self._random, self._variation
        sound = sounds[random.integers(len(sounds))]
        if random.random() < variation.recombination:
            sound = self._recombined(sound, sounds[random.integers(len(sounds))])
        length = max(2, round(len(sound) * np.exp(variation.tempo * random.uniform(-1, 1))))
        knots = random.normal(0, variation.envelope * random.random() * 1.5, 6)
        envelope = 10 ** (np.interp(np.linspace(0, 5, length), range(6), knots) / 10)
        colour = self._colour(variation.equalisation * random.random() * 1.5)
        return _stretched(sound, length) * envelope.astype(np.float32)[:, None] * colour

    def _recombined(self, first: Features, second: Features) -> Features:
        random = self._random
        second = second * (first.mean() / (second.mean() + TINY))
        kind = random.integers(3)
        if kind == 0:  # the start of one and the end of the other
            cut = random.uniform(0.25, 0.75)
            return np.concatenate(
                [first[: int(cut * len(first)) + 1], second[int(cut * len(second)) :]]
            )
        if kind == 1:  # the rhythm of one in the colour of the other
            return first * ((second.mean(axis=0) + TINY) / (first.mean(axis=0) + TINY))
        return first + _stretched(second, len(first)) * np.float32(random.uniform(0.1, 1))

    def _colour(self, decibels: float) -> Features:
        """A smooth random gain for each band."""
        weights = self._random.normal(0, decibels * 0.85, len(self._curves)).astype(np.float32)
        return 10 ** (weights @ self._curves / 10)


def _stretched(sound: Features, length: int) -> Features:
    position = np.linspace(0, len(sound) - 1, length, dtype=np.float32)
    before = position.astype(int)
    share = (position - before).astype(np.float32)[:, None]
    return sound[before] * (1 - share) + sound[np.minimum(before + 1, len(sound) - 1)] * share
