"""Synthetic ambiences as band powers, so that a network meets far more than a user recorded.

None imitates a place. Together they span what real ambiences do: their colours differ by tens of
decibels, they swell and flutter, and they hold crackles, tones and distant sounds.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter1d

from .features import TINY, Features


class Ambiences:
    def __init__(
        self, random: np.random.Generator, grain: Features, sounds: Sequence[Features]
    ) -> None:
        """`grain` is white noise as the detector sees it. `sounds` are made into murmurs."""
        self._random, self._sounds = random, sounds
        self._grain = grain / (grain.mean(axis=0) + TINY)
        self._frames, self._bands = grain.shape
        self._position = np.linspace(0, 1, self._bands)

    def draw(self) -> Features:
        random = self._random
        relative = self._swell() * np.roll(self._grain, random.integers(self._frames), axis=0)
        for layer, chance in (self._crackles, 0.45), (self._tones, 0.4), (self._murmur, 0.45):
            if random.random() < chance:
                power = layer()
                relative += power * (self._gain(-10, 8) / (power.mean() + TINY))
        # Most ambiences fall with frequency, some of them steeply.
        slope = random.uniform(-8, 45) * self._position ** random.uniform(0.4, 2)
        return (relative * 10 ** ((self._curve(4) - slope) / 10)).astype(np.float32)

    def _swell(self) -> Features:
        """Gains that vary over time and frequency, from gusts to flutter."""
        random, decibels = self._random, np.zeros((self._frames, self._bands))
        for _ in range(6):
            course = gaussian_filter1d(random.normal(size=self._frames), self._between(1.5, 200))
            shape = random.normal() + self._curve(1)
            decibels += np.outer((course - course.mean()) / course.std(), shape)
        return 10 ** (decibels * random.uniform(0, 3.5) / decibels.std() / 10)

    def _crackles(self) -> Features:
        random, power = self._random, np.zeros((self._frames, self._bands))
        colour = self._curve(5)
        spread = random.uniform(3, 9)
        decay = self._between(0.3, 6)
        for start in random.integers(self._frames, size=self._count(0.005, 0.4)):
            envelope = np.exp(-np.arange(int(6 * decay) + 2) / decay / self._between(0.5, 2))
            envelope[0] *= random.random()
            spectrum = 10 ** ((colour + self._curve(3) + random.normal(0, spread)) / 10)
            self._add(power, start, np.outer(envelope, spectrum))
        return power * self._grain[::-1]

    def _tones(self) -> Features:
        """Chirps, squeaks, clinks and hums."""
        random, power = self._random, np.zeros((self._frames, self._bands))
        centre, usual = random.uniform(0.05, 0.8), self._between(5, 200)
        glide, partials = random.choice([0, 0.02, 0.08]), random.integers(1, 5)
        for start in random.integers(self._frames, size=self._count(0.1 / usual, 2 / usual)):
            time = np.linspace(0, 1, int(usual * self._between(0.5, 2)) + 2)[:, None]
            pitch = centre + random.normal(0, 0.08)
            pitch += glide * np.sin(random.uniform(0, 9) * time + random.uniform(0, 6))
            offsets = np.append(0, random.uniform(0.05, 0.35, partials - 1))
            distances = ((self._position - pitch - each) * self._bands for each in offsets)
            tone = sum(np.exp(-(each**2) / 0.6) * self._gain(-12, 0) for each in distances)
            envelope = np.sin(np.pi * time) ** 2 if random.random() < 0.6 else np.exp(-6 * time)
            self._add(power, start, tone * envelope * self._gain(-10, 0))
        return power

    def _murmur(self) -> Features:
        """Many scraps of the training sounds, backwards and far away, as in a crowd."""
        random, power = self._random, np.zeros((self._frames, self._bands))
        some = random.integers(len(self._sounds), size=random.choice([3, 10, 100]))
        for start in random.integers(self._frames, size=self._count(0.05, 0.4)):
            sound = self._sounds[random.choice(some)]
            first, length = random.integers(len(sound)), int(self._between(10, 120))
            scrap = np.roll(sound[first : first + length][::-1], random.integers(-3, 4), axis=1)
            self._add(power, start, scrap * (self._gain(-8, 0) / (sound.mean() + TINY)))
        echo = np.exp(-np.arange(40) / self._between(0.5, 10))
        power = convolve1d(power, echo, axis=0, mode="wrap")
        return power / (power.mean(axis=0) + TINY) ** random.uniform(0.5, 1)

    def _add(self, power: Features, start: int, part: Features) -> None:
        power[start : start + len(part)] += part[: self._frames - start]

    def _curve(self, decibels: float) -> Features:
        orders = np.arange(1, 9)[:, None]
        curves = np.cos(np.pi * orders * self._position) / np.sqrt(orders)
        return self._random.normal(0, decibels * 0.85, len(orders)) @ curves

    def _count(self, least: float, most: float) -> int:
        """Draw how many sounds there are, at a rate per frame between these two."""
        return int(self._frames * self._between(least, most)) + 1

    def _between(self, least: float, most: float) -> float:
        return float(np.exp(self._random.uniform(np.log(least), np.log(most))))

    def _gain(self, least: float, most: float) -> float:
        return 10 ** (self._random.uniform(least, most) / 10)
