"""Audio of source files, decoded once and kept in a cache of bounded size."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from ...common.audio import read_audio
from ...common.units import Audio, Hertz, Samples
from ..scene import Cut, Sound, Source
from .ambience import Ambience, window_for

# A long recording is decoded in chunks, so that using a minute of it does not cost an hour.
CHUNK_SECONDS = 30
_CACHE_BYTES = 112_000_000


def cached_audio(size: int) -> Any:
    """Memoise a function that returns an array, within `size` bytes."""
    return cached(LRUCache(size, lambda audio: audio.nbytes + 500), lock=threading.Lock())


def read_stretch(source: Source, start: Samples, stop: Samples, sample_rate: int) -> Audio:
    """Samples `start` to `stop`, read-only, with silence past the file's end."""
    return joined_chunks(
        lambda index: read_chunk(source, index, sample_rate), start, stop, sample_rate
    )


def joined_chunks(
    chunk: Callable[[int], Audio], start: Samples, stop: Samples, sample_rate: int
) -> Audio:
    """Samples `start` to `stop` of audio that `chunk` gives by the number of its chunk."""
    size = CHUNK_SECONDS * sample_rate
    parts = [
        chunk(index)[max(0, start - index * size) : stop - index * size]
        for index in range(start // size, max(start, stop - 1) // size + 1)
    ]
    audio = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return audio if len(audio) == stop - start else np.pad(audio, (0, stop - start - len(audio)))


def read_sound(
    sound: Sound, sample_rate: int, first: Samples = 0, last: Samples | None = None
) -> Audio:
    """The sound, or its samples from `first` to `last`. It may be read-only."""
    stop = sound.stop if last is None else sound.start + last
    if cut := sound.cut:
        whole = _without_ambience(sound.source, cut, sample_rate)
        return whole[sound.start + first - cut.start : stop - cut.start]
    audio = read_stretch(sound.source, sound.start + first, stop, sample_rate)
    return audio - np.float32(sound.dc) if sound.dc else audio


def read_cut(source: Source, cut: Cut, sample_rate: int) -> tuple[Audio, Ambience]:
    """The event as it was recorded, with a window more on each side, and its ambience."""
    window = window_for(cut.stop - cut.start, sample_rate)
    first = max(0, cut.start - window)
    audio = read_stretch(source, first, cut.stop + window, sample_rate)
    padded = np.pad(audio, (first - (cut.start - window), 0), "reflect")
    return padded, _ambience(source, cut.ambience, window, cut.band, sample_rate)


@lru_cache(maxsize=64)
def _ambience(
    source: Source,
    spans: tuple[tuple[Samples, Samples], ...],
    window: Samples,
    band: tuple[Hertz, Hertz] | None,
    sample_rate: int,
) -> Ambience:
    stretches = [read_stretch(source, start, stop, sample_rate) for start, stop in spans]
    return Ambience.of(stretches, window, band, sample_rate)


@cached_audio(_CACHE_BYTES // 2)
def _without_ambience(source: Source, cut: Cut, sample_rate: int) -> Audio:
    event, ambience = read_cut(source, cut, sample_rate)
    audio = ambience.removed_from(event, sample_rate)
    audio.flags.writeable = False
    return audio


def peak(audio: Audio) -> float:
    return max(float(audio.max(initial=0)), -float(audio.min(initial=0)))


def peak_bound(sound: Sound, sample_rate: int) -> float:
    """A value that no sample of a background exceeds: the peak of the seconds that it touches."""
    if sound.cut:
        return peak(read_sound(sound, sample_rate))
    seconds = range(sound.start // sample_rate, (sound.stop - 1) // sample_rate + 1)
    return abs(sound.dc) + max(_peak_of_second(sound.source, each, sample_rate) for each in seconds)


@lru_cache(maxsize=20_000)
def _peak_of_second(source: Source, second: int, sample_rate: int) -> float:
    return peak(read_stretch(source, second * sample_rate, (second + 1) * sample_rate, sample_rate))


@cached_audio(_CACHE_BYTES)
def read_chunk(source: Source, index: int, sample_rate: int) -> Audio:
    """A file's 30 s of that number, read-only."""
    start = index * CHUNK_SECONDS
    audio = read_audio(source.path, sample_rate, start, start + CHUNK_SECONDS)
    audio.flags.writeable = False
    return audio
