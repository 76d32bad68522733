"""A trial, and how far each system has come in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from ...common.events import Event
from ...common.files import safe_name
from ...common.runtime.output import OutputFolder
from ...common.units import Seconds
from ..material import Material
from .clips import AnyClip, Clip
from .decoder import Decoder
from .process.job import Conditions
from .store.answers import StoredAnswer
from .store.fits import Fit
from .systems.system import System


@dataclass(kw_only=True)
class Trial:
    """Material to learn from and clips to detect in. Cross-validation has one for each fold."""

    material: Material | None
    clips: Sequence[Clip]
    seed: int
    name: str = ""
    classes: Sequence[str] | None = None
    """Those of the study. By default they are the material's."""

    def __post_init__(self) -> None:
        if self.material:  # a detector hears its clips at the rate that it was trained at
            rate = self.material.sample_rate
            self.clips = [clip._replace(sample_rate=rate) for clip in self.clips]
            self.classes = self.classes or self.material.labels

    @cached_property
    def development(self) -> list[tuple[AnyClip, list[Event]]]:
        return self.material.development() if self.material else []

    @cached_property
    def with_sounds_held_back(self) -> "Trial | None":
        """The trial in which a detector that memorises is tuned. It has no clips of its own."""
        material = self.material and self.material.with_sounds_held_back()
        return material and Trial(material=material, clips=[], seed=self.seed, name=self.name)


@dataclass
class Attempt:
    """One system in one trial."""

    system: System
    trial: Trial
    output: OutputFolder
    conditions: Conditions
    is_for_tuning: bool = False
    """Whether it is the copy that is trained without some sounds, to be tuned on them."""
    needs_gpu: bool = False
    fit: Fit | None = None
    answers: dict[str, StoredAnswer] = field(default_factory=dict)
    """By the key of their audio."""
    tuning_copy: "Attempt | None" = None
    decoder: Decoder | None = None
    tuning_seconds: Seconds = 0
    error: str | None = None
    chosen_from: System | None = None
    """The variant that stands for a swept system."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.system.name, self.trial.name)))

    @property
    def file_name(self) -> str:
        return "/".join(map(safe_name, filter(None, (self.system.name, self.trial.name))))

    @property
    def name_of_fit(self) -> str:
        return f"{self.name} (copy for tuning)" if self.is_for_tuning else self.name

    @property
    def log(self) -> str:
        doer = replace(self, system=self.chosen_from) if self.chosen_from else self
        return f"logs/{doer.file_name}.log"

    @property
    def uses_gpu(self) -> bool:
        return self.needs_gpu or bool(self.fit and self.fit.uses_gpu)

    @property
    def memorises(self) -> bool:
        if not (self.fit and self.fit.material):
            return False
        return self.fit.memorises if self.system.memorises is None else self.system.memorises

    def is_tuned_on_a_copy(self) -> bool:
        """Whether it needs a second fit without some sounds, as far as that is known yet."""
        if self.fit:
            is_needed = self.memorises and self.needs_development()
        else:
            system = self.system
            may_be = system.threshold is None and system.memorises is not False
            is_needed = may_be and system.kind.needs_copy_for_tuning
        return bool(is_needed) and self.trial.with_sounds_held_back is not None

    def answered(self) -> list[tuple[Clip, StoredAnswer]]:
        """The test clips so far, with their answers in the study's classes."""
        clips = [clip for clip in self.trial.clips if clip.key in self.answers]
        return list(zip(clips, self._renamed(self.answers[clip.key] for clip in clips)))

    def any_answer(self) -> StoredAnswer | None:
        return next(iter(self._renamed(islice(self.answers.values(), 1))), None)

    def development_answers(self) -> list[StoredAnswer]:
        """The answers on the development clips. If there is a copy for tuning, they are its."""
        tuned = self.tuning_copy or self
        return self._renamed(tuned.answers[clip.key] for clip, _ in tuned.trial.development)

    def _renamed(self, answers: Iterable[StoredAnswer]) -> list[StoredAnswer]:
        renaming = self.system.renaming(self.trial.classes)
        return [answer._replace(renaming=renaming) if renaming else answer for answer in answers]

    def needs_development(self) -> bool | None:
        """Whether something about it is chosen on development clips. None while that is unknown."""
        return self.system.is_variant or (self.system.threshold is None and self.gives_scores())

    def gives_scores(self) -> bool | None:
        """Whether it returns frame scores. None until it has answered something."""
        return next((answer.is_scores for answer in self.answers.values()), None)
