"""A detector's answers for a job's clips, a batch of chunks at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ....common.audio import AudioError
from ....common.runtime.executor import Executor
from ....common.units import Audio, Seconds
from ...contract import Traits
from ..answers import Answer
from ..chunks import Chunk, Joiner, chunks_of
from ..clips import AnyClip

Ask = Callable[[list[Audio], int, bool], tuple[list[Answer], Seconds]]
"""From audio, its rate, and whether it begins a clip, to the answers and the detector's time."""


class Part(NamedTuple):
    """What has come of one chunk."""

    answer: Answer | None
    ends_clip: bool
    audio_seconds: Seconds
    detector_seconds: Seconds = 0
    unreadable: str | None = None
    """What is wrong with the recording. Its earlier parts are then of no use."""


def answer_in_batches(
    clips: Sequence[AnyClip], traits: Traits, ask: Ask, decoders: Executor
) -> Iterator[list[Part]]:
    """The parts come in the order of the clips. `decoders` read the next audio meanwhile."""
    chunks = [
        chunk
        for clip in clips
        for chunk in chunks_of(clip, traits.sample_rate or clip.sample_rate, traits.chunk_seconds)
    ]
    audios = decoders.map(Chunk.read, chunks, ahead=traits.batch_size + decoders.jobs)
    joiner, problem = Joiner(), None
    for batch in _batches(chunks, traits.batch_size):
        read = [next(audios) for _ in batch]
        sound = [audio for audio in read if not isinstance(audio, AudioError)]
        answers, seconds = ask(sound, batch[0].rate, not batch[0].start) if sound else ([], 0)
        parts, total = [], sum(chunk.seconds for chunk in batch)
        for chunk, audio in zip(batch, read):
            if not chunk.start:
                joiner, problem = Joiner(), None
            if isinstance(audio, AudioError):
                answer, problem = None, str(audio)
            else:
                answer = joiner.add(chunk, answers.pop(0))
            share = seconds * chunk.seconds / total
            parts.append(Part(answer, chunk.is_last, chunk.seconds, share, problem))
        yield parts


def _batches(chunks: Sequence[Chunk], size: int) -> Iterator[list[Chunk]]:
    """Group the chunks into batches, each of which has one sample rate."""
    batch: list[Chunk] = []
    for chunk in chunks:
        if batch and (len(batch) == size or chunk.rate != batch[0].rate):
            yield batch
            batch = []
        batch.append(chunk)
    if batch:
        yield batch
