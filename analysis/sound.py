"""A scene's audio for the eye and the ear. Only the stretch that is asked for is read."""

import io
import math
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import soundfile

from ..common.audio import audio_info, read_stretches, resample
from ..common.units import Audio, Decibels, Seconds
from .arrays import Floats
from .inputs.audio_files import AudioFile

_ROWS = 192
_WINDOWS = 128, 2048
_LONGEST_WINDOW: Seconds = 0.05
_MOST_FRAMES_PER_COLUMN = 6
_MOST_SAMPLES_AT_ONCE = 6_000_000
_LEAST_RANGE, _MOST_RANGE = 30, 65
_MOST_COLOURING: Decibels = 20
"""A row that is louder than the others by more than this holds a sound, and not just noise."""
_SECONDS_FOR_THE_GAIN = 120
_PEAK = 0.7
_COLUMNS_FOR_LEVELS = 150

Range: TypeAlias = tuple[Floats, Decibels]
"""The level that is white in each row, and how much louder black is."""


class Sound:
    def __init__(self, file: AudioFile) -> None:
        info = audio_info(file.path)
        self._file, self.rate = file, info.sample_rate
        self.duration: Seconds = file.seconds or info.duration

    def read(self, start: Seconds, end: Seconds) -> Audio:
        first = self._sample(start)
        return next(read_stretches(self._file.path, [first], max(1, self._sample(end) - first)))

    def levels(self, start: Seconds, end: Seconds, columns: int) -> Floats:
        """Decibels [row, column], the top row first. Rows are even in the root of frequency.

        A long stretch is sampled, with one frame for each column.
        """
        samples = max(1, round((end - start) * self.rate))
        longest = min(_WINDOWS[1], max(_WINDOWS[0], _LONGEST_WINDOW * self.rate))
        size = 2 ** round(math.log2(np.clip(6 * samples / columns, _WINDOWS[0], longest)))
        is_whole = samples <= _MOST_SAMPLES_AT_ONCE
        each = min(math.ceil(samples / columns / size), _MOST_FRAMES_PER_COLUMN) if is_whole else 1
        offsets = ((np.arange(columns * each) + 0.5) * samples / (columns * each)).astype(int)
        first = self._sample(start) - size // 2
        if is_whole:
            audio = next(read_stretches(self._file.path, [first], samples + size))
            frames = np.lib.stride_tricks.sliding_window_view(audio, size)[offsets]
        else:
            frames = np.array(list(read_stretches(self._file.path, first + offsets, size)))
        spectra: Any = np.fft.rfft(frames * np.hanning(size).astype(np.float32))
        power = (spectra.real**2 + spectra.imag**2).reshape(columns, each, -1).mean(axis=1)
        # Tilted upward, or else a background's rumble is all that one sees.
        power *= np.linspace(0, 1, power.shape[1]) / size
        edges = np.rint(np.linspace(0, 1, _ROWS, endpoint=False) ** 2 * size / 2).astype(int)
        return 10 * np.log10(np.maximum.reduceat(power, edges.clip(1), axis=1).T[::-1] + 1e-14)

    @cached_property
    def usual_gain(self) -> float:
        """One gain for all parts of the audio, so that quiet parts stay quieter than loud ones."""
        return listening_gain(self.read(0, min(self.duration, _SECONDS_FOR_THE_GAIN)))

    @cached_property
    def usual_range(self) -> Range:
        """One range of levels for all pictures of the audio, so that they have the same shades."""
        return range_of(self.levels(0, self.duration, _COLUMNS_FOR_LEVELS))

    def _sample(self, seconds: Seconds) -> int:
        return round((self._file.start + seconds) * self.rate)


def range_of(levels: Floats) -> Range:
    """The levels to draw, from each row's background up to the loudest sound."""
    least = max(float(np.quantile(levels, 0.4)), float(levels.max()) - _MOST_RANGE)
    low = np.quantile(levels, 0.2, axis=1, keepdims=True).clip(least, least + _MOST_COLOURING)
    return low, max(float((levels - low).max()), _LEAST_RANGE)


def shades(levels: Floats, within: Range | None = None) -> Floats:
    """The levels as shades, from 0 for quiet to 1 for loud."""
    low, span = within or range_of(levels)
    return ((levels - low) / span).clip(0, 1)


def as_jpeg(picture: Floats) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray((255 * (1 - picture)).astype(np.uint8)).save(file, "JPEG", quality=80)
    return file.getvalue()


def listening_gain(audio: Audio) -> float:
    """Scenes are often very quiet."""
    return _PEAK / (float(np.abs(audio).max()) or 1)


def encoded(audio: Audio, rate: float, played_at: int, format: str) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, resample(audio, rate, played_at).clip(-1, 1), played_at, format=format)
    return file.getvalue()
