"""The audio that a detector is given: a file, or a part of one."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ...common.audio import AudioError, audio_info, read_audio, report_truncated
from ...common.files import code_digest, digest, file_digest
from ...common.runtime.executor import Executor, batched
from ...common.runtime.output import OutputFolder
from ...common.units import Audio, Seconds, to_samples
from .store.dependencies import stamp_of

_CLIPS_PER_TASK = 256
_STEP = "hashes of the test audio"


class AnyClip(Protocol):
    """A file, or a scene that is mixed when it is read."""

    @property
    def name(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def sample_rate(self) -> int: ...
    @property
    def duration(self) -> Seconds: ...
    def read(self, sample_rate: int, start: int = 0, stop: Seconds | None = None) -> Audio: ...


class Clip(NamedTuple):
    name: str
    path: str
    sha256: str
    sample_rate: int
    duration: Seconds
    start: int = 0
    """Whole seconds into the file."""
    without: tuple[tuple[Seconds, Seconds], ...] = ()
    """Faulty stretches, in the file's time, that are cut out."""
    is_truncated: bool = False
    is_piece: bool = False
    test: str = ""
    """The folder of a further test that it belongs to. Its name begins with this too."""

    @property
    def key(self) -> str:
        """Changes whenever the audio does."""
        return digest(self.sha256, self.sample_rate, self.start, self.duration, self.without)

    def read(self, sample_rate: int, start: int = 0, stop: Seconds | None = None) -> Audio:
        first = self.start + start
        last = self.start + int(np.ceil(min(stop or self.duration, self.duration)))
        audio = read_audio(self.path, sample_rate, first, last)
        if not self.without:
            return audio
        is_sound = np.ones(len(audio), bool)
        for times in self.without:
            onset, offset = (max(0, to_samples(time - first, sample_rate)) for time in times)
            is_sound[onset:offset] = False
        return audio[is_sound]


def read_clips(
    paths: Mapping[str, str], executor: Executor, broken: list[str] | None = None
) -> list[Clip]:
    """A clip for each file. A file that is no audio is an error, or else is noted in `broken`."""
    clips = []
    for batch in executor.map(_read_batch, batched(paths.items(), _CLIPS_PER_TASK)):
        for clip in batch:
            if isinstance(clip, Clip):
                clips.append(clip)
            elif broken is None:
                raise clip
            else:
                broken.append(str(clip))
    report_truncated([clip.path for clip in clips if clip.is_truncated])
    return clips


def recalled_clips(
    paths: Mapping[str, str], executor: Executor, output: OutputFolder
) -> list[Clip]:
    """As `read_clips`, but files that are untouched since the last command are not hashed again."""
    stamps = digest(code_digest(), [(name, path, stamp_of(path)) for name, path in paths.items()])
    if (known := output.recall(_STEP, stamps)) is not None:
        clips = [
            Clip(name, path, *facts[:3], is_truncated=facts[3])
            for (name, path), facts in zip(paths.items(), known)
        ]
        report_truncated([clip.path for clip in clips if clip.is_truncated])
        return clips
    clips = read_clips(paths, executor)
    output.claim({_STEP: []})
    output.record(
        [(_STEP, stamps, [(c.sha256, c.sample_rate, c.duration, c.is_truncated) for c in clips])]
    )
    return clips


def _read_batch(paths: list[tuple[str, str]]) -> list[Clip | AudioError]:
    return [_read_clip(name, path) for name, path in paths]


def _read_clip(name: str, path: str) -> Clip | AudioError:
    try:
        info = audio_info(path)
    except AudioError as error:
        return error
    if not info.frames:
        return AudioError(f"{path} is empty.")
    return Clip(
        name,
        str(Path(path).absolute()),
        file_digest(path),
        info.sample_rate,
        info.duration,
        is_truncated=info.is_truncated,
    )
