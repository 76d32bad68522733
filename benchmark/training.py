"""What a detector may learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from ..common.audio import resample
from ..common.units import Audio, Decibels
from ..simulator.stream import AnnotatedAudio

Item = TypeVar("Item")


class LabelledAudio(NamedTuple):
    audio: Audio
    label: str


class OnDemand(Sequence[Item], Generic[Item]):
    """A sequence whose items are made from their keys when they are asked for."""

    def __init__(self, make: Callable[[Any], Item], keys: Sequence[Any]) -> None:
        self._make, self._keys = make, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return OnDemand(partial(OnDemand.__getitem__, self), range(len(self))[index])
        return self._make(self._keys[index])


@dataclass(frozen=True)
class Training:
    """The argument of a detector's `fit`. Audio is mono float32, and is loaded on demand."""

    labels: list[str]
    sample_rate: int
    seed: int
    sounds: Sequence[LabelledAudio]
    """Isolated sounds, or excerpts of annotated recordings."""
    backgrounds: Sequence[Audio]
    scenes: Sequence[AnnotatedAudio]
    """Scenes drawn from those sounds, or the recordings of a training fold."""
    ebr: tuple[Decibels, Decibels] | None = None
    """The lowest and highest mean EBR of those scenes. None if they are recordings."""
    more_scenes: Callable[[int], Sequence[AnnotatedAudio]] | None = None
    """Gives any number of simulated scenes. None if they are recordings."""
    distractors: Sequence[LabelledAudio] = ()
    """Negative examples: sounds of other classes, which the scenes hold and do not annotate."""
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of the training that is done, from 0 to 1, to show it with the time left."""

    @property
    def is_recorded(self) -> bool:
        """Whether the scenes are recordings, and not simulated."""
        return self.more_scenes is None

    def at(self, sample_rate: int) -> "Training":
        """The same material at another rate."""
        if sample_rate == self.sample_rate:
            return self
        rates = self.sample_rate, sample_rate
        more = self.more_scenes
        return replace(
            self,
            sample_rate=sample_rate,
            sounds=resampled(self.sounds, *rates),
            distractors=resampled(self.distractors, *rates),
            backgrounds=OnDemand(lambda audio: resample(audio, *rates), self.backgrounds),
            scenes=resampled(self.scenes, *rates),
            more_scenes=more and (lambda count: resampled(more(count), *rates)),
        )


def resampled(items: Sequence[Any], from_rate: int, to_rate: int) -> Sequence[Any]:
    return OnDemand(
        lambda item: item._replace(audio=resample(item.audio, from_rate, to_rate)), items
    )
