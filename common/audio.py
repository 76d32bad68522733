"""Audio files: read as one channel at a chosen rate, and written block by block."""

import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import soundfile
import soxr

from .errors import SedbenchError, listing
from .files import PathLike, is_audio_name, visible_files, writing
from .limits import WAV_BYTES, check_limit
from .runtime.progress import log
from .units import Audio, Samples

AudioFormat = Literal["wav16", "wav24", "float", "flac16", "flac24"]

_WRONG_DATA_LENGTH = re.compile(r"(?:data|SSND) *: *(\d+) \(should be (\d+)\)")
"""A line in libsndfile's log."""
_CANCELLED_POWER = 0.01
_MP3_LEAD_SECONDS = 3


class AudioError(SedbenchError):
    """A file holds no audio that can be used."""


class Encoding(NamedTuple):
    suffix: str
    bits: int

    @property
    def is_float(self) -> bool:
        return self.bits == 32

    @property
    def full_scale(self) -> float:
        """The stored value that stands for 1."""
        return 1.0 if self.is_float else 2.0 ** (self.bits - 1)


ENCODINGS: dict[AudioFormat, Encoding] = {
    "wav16": Encoding(".wav", 16),
    "wav24": Encoding(".wav", 24),
    "float": Encoding(".wav", 32),
    "flac16": Encoding(".flac", 16),
    "flac24": Encoding(".flac", 24),
}


class AudioInfo(NamedTuple):
    frames: Samples
    sample_rate: int
    is_truncated: bool = False
    """Whether the file ends before its header says that it does."""

    @property
    def duration(self) -> float:
        return self.frames / self.sample_rate


def audio_files(path: PathLike) -> dict[str, str]:
    """The audio files below a folder by relative name, or the one file that `path` is."""
    if Path(path).is_file():
        return {Path(path).name: os.fspath(path)}
    found = {name: file for name, file in visible_files(path) if is_audio_name(name)}
    if not found:
        raise SedbenchError(f"{path} holds no audio files.")
    return found


def audio_info(path: PathLike) -> AudioInfo:
    with _opened(path) as file:
        lengths = _WRONG_DATA_LENGTH.findall(file.extra_info)
        # A program that writes to a pipe cannot know the length, and gives the greatest one.
        is_truncated = any(int(real) + 1 < int(said) < 2**31 - 2**13 for said, real in lengths)
        return AudioInfo(file.frames, file.samplerate, is_truncated)


def report_truncated(paths: Sequence[str]) -> None:
    if paths:
        log.warning(
            "These files are truncated, and only what they hold is used: %s.", listing(paths)
        )


def read_audio(
    path: PathLike, sample_rate: int | None = None, start: int = 0, stop: int | None = None
) -> Audio:
    """Read a file as one channel, which is the mean of its channels.

    Whole seconds fall on a sample at every rate, so neighbouring excerpts join up.

    Args:
        path: Any file that soundfile reads.
        sample_rate: The rate to convert to. By default it is the file's own.
        start: The whole second at which to begin.
        stop: The whole second at which to end. By default that is the end of the file.

    Returns:
        The samples as float32.
    """
    with _opened(path) as file:
        own_rate: int = file.samplerate
        sample_rate = int(sample_rate or own_rate)
        margin = int(sample_rate != own_rate)
        # An MP3 frame keeps some of its bits in earlier frames, most of all at a low bit rate.
        first = max(0, start - (_MP3_LEAD_SECONDS if file.format == "MP3" else margin))
        if first:
            file.seek(min(first * own_rate, file.frames))
        frames = -1 if stop is None else (stop + margin - first) * own_rate
        channels: Any = file.read(frames, "float32", always_2d=True)
    audio = _mixed_down(channels)
    if not np.isfinite(audio).all():
        raise AudioError(f"{path} holds NaN or infinite samples.")
    audio = resample(np.ascontiguousarray(audio), own_rate, sample_rate)
    end = None if stop is None else (stop - first) * sample_rate
    return audio[(start - first) * sample_rate : end]


def read_stretches(path: PathLike, starts: Iterable[int], length: Samples) -> Iterator[Audio]:
    """Excerpts for showing and playing, at the file's own rate, with silence outside the file."""
    with _opened(path) as file:
        for start in starts:
            file.seek(min(max(0, start), file.frames))
            channels: Any = file.read(max(0, length + min(0, start)), "float32", always_2d=True)
            audio = _mixed_down(channels)
            before = min(length, max(0, -start))
            yield np.pad(np.nan_to_num(audio), (before, length - before - len(audio)))


def _mixed_down(channels: Audio) -> Audio:
    """The mean, or the loudest channel where they cancel, as with a microphone wired in reverse."""
    if channels.shape[1] == 1:
        return channels[:, 0]
    mean = sum(channels.T[1:], channels[:, 0]) / channels.shape[1]
    powers = [np.einsum("i,i", channel, channel) for channel in (mean, *channels.T)]
    if powers[0] < _CANCELLED_POWER * np.mean(powers[1:]):
        # Of two that are as loud, it is the first in every excerpt of the file.
        return channels[:, int(np.argmax(np.array(powers[1:]) >= max(powers[1:]) / 2))]
    return mean


def resample(audio: Audio, from_rate: float, to_rate: float) -> Audio:
    return audio if from_rate == to_rate else soxr.resample(audio, from_rate, to_rate)


def check_size(length: Samples, format: AudioFormat, what: str) -> None:
    """A WAV file holds up to 4 GB, and FLAC any length."""
    if (encoding := ENCODINGS[format]).suffix == ".wav":
        check_limit(f"{what}: bytes of WAV", length * encoding.bits / 8, WAV_BYTES)


def write_audio(path: Path, audio: Audio, sample_rate: int, format: AudioFormat = "float") -> None:
    encoding = ENCODINGS[format]
    scale = encoding.full_scale
    values = audio if encoding.is_float else np.rint(audio * scale).clip(-scale, scale - 1)
    write_blocks(path, [values], len(audio), sample_rate, format)


def write_blocks(
    path: Path,
    blocks: Iterable[Audio],
    length: Samples,
    sample_rate: int,
    format: AudioFormat,
    start: Samples = 0,
) -> None:
    """Write `length` samples: the blocks from `start` on, and silence around them.

    The blocks hold the values to store, so whole numbers for the integer formats.
    """
    encoding = ENCODINGS[format]
    check_size(length, format, str(path))
    write = _write_flac if encoding.suffix == ".flac" else _write_wav
    with writing(path) as partial:
        write(partial, blocks, start, length, sample_rate, encoding)


def _write_wav(
    path: Path, blocks: Iterable[Audio], start: int, length: int, rate: int, encoding: Encoding
) -> None:
    # soundfile's conversion and its sync on close cost more than mixing a scene, and `wave` can
    # neither write floats nor seek over silence, which keeps stems small on disk.
    width = encoding.bits // 8
    size = length * width
    padded = size + size % 2
    chunks = struct.pack(
        "<HHIIHH", 3 if encoding.is_float else 1, 1, rate, rate * width, width, encoding.bits
    )
    if encoding.is_float:  # any format but PCM has an empty extension, and its length in a `fact`
        chunks = struct.pack("<4sI16sH4sII", b"fmt ", 18, chunks, 0, b"fact", 4, length)
    else:
        chunks = struct.pack("<4sI16s", b"fmt ", 16, chunks)
    chunks += struct.pack("<4sI", b"data", size)
    header = struct.pack("<4sI4s", b"RIFF", 4 + len(chunks) + padded, b"WAVE") + chunks
    with path.open("wb") as file:
        file.write(header)
        if start:
            file.seek(start * width, os.SEEK_CUR)
        for block in blocks:
            if width == 3:
                file.write(block.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
            else:
                file.write(np.ascontiguousarray(block, "<f4" if encoding.is_float else "<i2").data)
        if file.tell() < len(header) + padded:
            file.truncate(len(header) + padded)


def _write_flac(
    path: Path, blocks: Iterable[Audio], start: int, length: int, rate: int, encoding: Encoding
) -> None:
    try:
        with soundfile.SoundFile(path, "w", rate, 1, f"PCM_{encoding.bits}", format="FLAC") as file:
            file.write(np.zeros(start, np.int32))
            for block in blocks:
                file.write(block.astype(np.int32) << 32 - encoding.bits)
            file.write(np.zeros(length - file.frames, np.int32))
        # libsndfile does not report a failure to write the last frames.
        with soundfile.SoundFile(path) as file:
            file.seek(length - 1)
            file.read(1)
    except (soundfile.SoundFileError, AssertionError) as error:
        raise OSError(f"{error or 'the disk took only a part of it'}") from None


@contextmanager
def _opened(path: PathLike) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(os.fspath(path)) as file:
            yield file
    except soundfile.LibsndfileError as error:
        reason = error.error_string if Path(path).exists() else "No such file."
        raise AudioError(f"{path}: cannot be read as audio. {reason}") from None
    except UnicodeEncodeError:
        raise AudioError(f"{os.fspath(path)!a}: this name is not UTF-8. Rename it.") from None
