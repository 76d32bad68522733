"""The embedded library: synthesised once for a seed, and kept in the user's cache."""

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ...common.audio import write_audio
from ...common.files import cache_folder, digest, file_digest, visible_files
from ...common.runtime.executor import open_executor
from ...common.runtime.output import OutputFolder
from ...common.runtime.progress import progress
from ...common.units import to_amplitude
from . import acoustics, office
from .acoustics import RATE, in_room, noise, unit

SOUNDS_PER_CLASS = 20

_SOUND_PEAK = 0.5
_BACKGROUND_LEVEL = to_amplitude(-42)
_RECORDING_NOISE = to_amplitude(-50)


def synthetic_library(seed: int, jobs: int | None = None) -> Path:
    """A folder with `sounds/<class>/` and `backgrounds/`."""
    models = [file_digest(module.__file__ or "") for module in (acoustics, office)]
    folder = cache_folder() / f"synthetic-{digest(seed, models, file_digest(__file__))[:12]}"
    makers = [*office.BACKGROUNDS, *office.SOUNDS]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
            open_executor(jobs) as executor,
            progress("Synthesising classes and backgrounds", len(makers)) as advance,
        ):
            for _ in executor.map(partial(_write, Path(scratch, "library"), seed), makers):
                advance(1)
            with suppress(OSError):  # another process may have been faster
                Path(scratch, "library").rename(folder)
    return folder


def copy_library(library: Path, output: OutputFolder) -> None:
    """Put the library into an output folder, whose scenes can then always be rendered again."""
    for name, path in visible_files(library):
        output.copy(path, f"library/{name}", inputs=library.name)


def _write(folder: Path, seed: int, make: office.Maker) -> None:
    name = make.__name__
    random = np.random.default_rng([seed, *name.encode()])
    if make in office.BACKGROUNDS:
        signals = {f"backgrounds/{name}": unit(make(random)) * _BACKGROUND_LEVEL}
    else:
        numbers = range(1, SOUNDS_PER_CLASS + 1)
        signals = {f"sounds/{name}/{name}{n:02}": _recorded(random, make(random)) for n in numbers}
    for file, signal in signals.items():
        path = folder / f"{file}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_audio(path, signal.astype(np.float32), RATE, "wav16")


def _recorded(random: np.random.Generator, signal: acoustics.Signal) -> acoustics.Signal:
    """The signal as a microphone somewhere in an office would pick it up."""
    signal = unit(in_room(random, signal, random.uniform(0.15, 0.5), random.uniform(0.15, 0.9)))
    signal += _RECORDING_NOISE * noise(random, len(signal) / RATE, 50, 16000, -0.5)
    return signal * (_SOUND_PEAK / np.abs(signal).max())
