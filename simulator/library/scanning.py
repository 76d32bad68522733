"""What can be heard in a source file: no padding, no constant offset, and no dropouts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...common.audio import audio_info, report_truncated
from ...common.errors import SedbenchError
from ...common.files import file_digest
from ...common.runtime.executor import Executor, batched
from ...common.runtime.progress import progress
from ...common.units import Samples, to_amplitude
from ..scene import Sound, Source
from .source_audio import CHUNK_SECONDS, peak, read_chunk, read_sound

Result = TypeVar("Result")

_BYTES_PER_TASK = 64_000_000
_BLOCKS_PER_SECOND = 50
_PADDING_BELOW_PEAK = to_amplitude(-60)
_NEGLIGIBLE_OFFSET = 0.15
"""Of the level. It adds 0.1 dB, and a thump's own lopsided swing can look as large."""
_DROPOUT_BELOW_USUAL = to_amplitude(-30)
_DITHER, _DITHER_BELOW_USUAL = to_amplitude(-88), to_amplitude(-12)
_SHORTEST_DROPOUT_BLOCKS = 3


class _Blocks(NamedTuple):
    """A sound's blocks of 20 ms."""

    size: Samples
    mean: NDArray[np.float32]
    level: NDArray[np.float32]
    """The RMS about the mean."""


def scan_files(
    what: str,
    paths: Sequence[str],
    scan: Callable[[Any], Result],
    items: Sequence[Any],
    executor: Executor,
) -> list[Result]:
    """Scan each file's item, in batches that are worth a task."""
    size = sum(path.stat().st_size for path in map(Path, paths) if path.exists())
    batches = batched(zip(paths, items), max(1, len(paths) * _BYTES_PER_TASK // (size + 1)))
    results, truncated = [], []
    with progress(f"Reading {what}", len(paths)) as advance:
        for scanned, short in executor.map(partial(_scan_batch, scan), batches):
            results += scanned
            truncated += short
            advance(len(scanned))
    report_truncated(truncated)
    return results


def _scan_batch(
    scan: Callable[[Any], Result], batch: list[tuple[str, Any]]
) -> tuple[list[Result], list[str]]:
    truncated = [path for path, _ in batch if audio_info(path).is_truncated]
    return [scan(item) for _, item in batch], truncated


def scan_sound(path: str, sample_rate: int) -> Sound:
    """Check a file, and find the sound in it."""
    sound = trimmed(path, sample_rate)
    blocks = _blocks(sound, sample_rate)
    dc, level = float(np.median(blocks.mean)), float(np.sqrt(np.mean(blocks.level**2)))
    hides_padding = min(blocks.level[[0, -1]]) < _NEGLIGIBLE_OFFSET * abs(dc)
    is_padded = hides_padding and abs(dc) > _PADDING_BELOW_PEAK * blocks.level.max()
    if len(blocks.mean) < 3 or not (abs(dc) > _NEGLIGIBLE_OFFSET * level or is_padded):
        return sound
    return _without_padding(sound._replace(dc=dc), sample_rate)


def trimmed(path: str, sample_rate: int) -> Sound:
    """A file without the silence at its ends."""
    source, info = Source(path, file_digest(path)), audio_info(path)
    if not info.frames:
        raise SedbenchError(f"{path} is empty.")
    last = (info.frames - 1) // (CHUNK_SECONDS * info.sample_rate)
    length = last * CHUNK_SECONDS * sample_rate + len(read_chunk(source, last, sample_rate))
    return _without_padding(Sound(source, 0, length), sample_rate)


def _without_padding(sound: Sound, sample_rate: int) -> Sound:
    size = CHUNK_SECONDS * sample_rate

    def piece(start: Samples) -> NDArray[np.float32]:
        return read_sound(sound, sample_rate, start, min(sound.length, start + size))

    peaks = np.array([peak(piece(start)) for start in range(0, sound.length, size)])
    if not (peaks > _PADDING_BELOW_PEAK * abs(sound.dc)).any():
        raise SedbenchError(f"{sound.source.path} is silent.")
    floor = np.float32(peaks.max() * _PADDING_BELOW_PEAK)
    first, last = (np.flatnonzero(peaks >= floor)[[0, -1]] * size).tolist()
    head, tail = (np.abs(piece(start)) >= floor for start in (first, last))
    start, stop = first + int(head.argmax()), last + tail.tobytes().rindex(1) + 1
    return sound._replace(start=sound.start + start, stop=sound.start + stop)


def steady_stretches(
    stretches: Sequence[Sound], sample_rate: int, skips_dropouts: bool
) -> list[Sound]:
    """The stretches of one background, without its offset and around its dropouts."""
    blocks = [_blocks(stretch, sample_rate) for stretch in stretches]
    means, levels = (np.concatenate(each) for each in zip(*((b.mean, b.level) for b in blocks)))
    # A constant has the level of rounding errors. If little is above dither, the file is quiet.
    is_alive = levels > 1e-5 * np.abs(means)
    if not is_alive.any():
        raise SedbenchError(f"{stretches[0].source.path} is silent.")
    is_usual = levels > _DITHER if np.mean(levels > _DITHER) > 0.1 else is_alive
    usual, dc = float(np.median(levels[is_usual])), float(np.median(means[is_usual]))
    if abs(dc) > _NEGLIGIBLE_OFFSET * usual and abs(means.mean()) > _NEGLIGIBLE_OFFSET * usual / 2:
        stretches = [stretch._replace(dc=dc) for stretch in stretches]
    if not skips_dropouts:
        return list(stretches)
    floor = max(usual * _DROPOUT_BELOW_USUAL, min(_DITHER, usual * _DITHER_BELOW_USUAL))
    return [part for each in zip(stretches, blocks) for part in _around_dropouts(*each, floor)]


def _around_dropouts(stretch: Sound, blocks: _Blocks, floor: float) -> Iterator[Sound]:
    edges = np.flatnonzero(np.diff(blocks.level < floor, prepend=False, append=False)).tolist()
    start = stretch.start
    for first, end in zip(edges[::2], edges[1::2]):
        if end - first >= _SHORTEST_DROPOUT_BLOCKS:  # the blocks beside it are partly silent too
            yield stretch._replace(start=start, stop=stretch.start + (first - 1) * blocks.size)
            start = stretch.start + (end + 1) * blocks.size
    yield stretch._replace(start=start)


def _blocks(sound: Sound, sample_rate: int) -> _Blocks:
    size = min(sound.length, sample_rate // _BLOCKS_PER_SECOND)
    whole, step = sound.length // size * size, 100 * size
    means, levels = [], []
    for start in range(0, whole, step):
        audio = read_sound(sound, sample_rate, start, min(whole, start + step)).reshape(-1, size)
        means.append(mean := np.einsum("ij->i", audio) / size)
        audio = audio - mean[:, None]
        levels.append(np.sqrt(np.einsum("ij,ij->i", audio, audio) / size))
    return _Blocks(size, np.concatenate(means), np.concatenate(levels))
