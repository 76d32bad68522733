"""One detector in its process. The supervisor calls these methods one by one."""

import inspect
import os
import random
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....common.errors import SedbenchError, suggestion
from ....common.files import write_bytes
from ....common.runtime.executor import LocalExecutor, available_cores
from ....common.units import Audio, Seconds
from ...contract import (
    BatchDetector,
    EventDetector,
    SavesItself,
    SceneClassifier,
    Traits,
    is_detector,
    names_a_gpu,
)
from ...detectors.sharing import FeatureStore
from ..answers import Answer, checked
from ..store.dependencies import Dependencies
from ..store.fits import OWN_STATE, PICKLE, Fit, digest_of_state, sizes_in
from ..systems.bundled_kinds import Bundled, SavedModel
from ..systems.kind import MistakeError
from ..systems.saved_models import load_model, save_model
from ..systems.system import System
from .answering import Part, answer_in_batches
from .fit_progress import noting_progress
from .job import Job, fingerprints_of, places_of
from .recorder import Recorder
from .state import StateKeeper

NEEDS_MATERIAL = "it needs sounds to learn from. Give --sounds, or use a saved model:PATH"
_MOST_DECODERS = 8


class Session:
    current: ClassVar["Session"]

    def __init__(self, job: Job) -> None:
        self._job, self._kind = job, job.system.kind
        self._clips = [*job.clips, *job.development]
        self._before = Path.cwd(), sys.path[:], sys.dont_write_bytecode
        self._recorder = Recorder(places_of(job.system), job.conditions.output)
        self._detector: Any = None
        self._state: bytes | None = None
        """What each file's copy of the detector is made from."""
        self._learns = self._is_used = False
        self._fit = job.fit
        self._open = ExitStack()

    def load(self) -> bool:
        """Import the detector's code, and check its settings. True if those ask for a GPU."""
        conditions = self._job.conditions
        os.chdir(self._kind.folder)
        sys.dont_write_bytecode = True  # the user's folders are not ours to write to
        FeatureStore.folder = conditions.scratch if conditions.shares_features else None
        self._recorder.watch_named(self._kind.texts())
        with self._recorder.watching():
            self._factory = self._kind.load(Path(tempfile.mkdtemp(dir=conditions.scratch)))
        self._recorder.watch_paths_in_code()
        self._keeper = StateKeeper(self._kind.module)
        self._is_ready_made = not isinstance(self._factory, type) and is_detector(self._factory)
        _check_settings(self._kind.settings, None if self._is_ready_made else self._factory)
        return names_a_gpu(self._kind.settings.get("device", getattr(self._factory, "device", "")))

    def train(self) -> Fit:
        """Make the detector, let it learn if it can, and store the fit."""
        job, conditions = self._job, self._job.conditions
        self._detector, seconds = self._first_made, 0.0
        self._learns = Traits(self._detector).needs_fit and not self._is_saved_model
        if self._learns:
            seconds = self._learn()
        system = fingerprints_of(job.system, job.seed, conditions.classifies)
        material = job.material.fingerprints if self._learns and job.material else {}
        folder = conditions.store.new_folder(system, material)
        is_saved = self._save(folder / "state") and job.keeps_model
        traits = Traits(self._detector)
        self._fit = Fit(
            folder=folder,
            name=job.name,
            system=system,
            material=material,
            dependencies=self._recorder.dependencies({})[0],
            versions=self._recorder.versions(),
            is_saved=is_saved,
            memorises=traits.memorises,
            uses_gpu=traits.uses_gpu,
            decoding=traits.decoding,
            seconds=seconds,
            state_sizes=sizes_in(folder / "state"),
        )
        self._fit.save()
        return self._fit

    def restore(self) -> None:
        """Take up the fit that another process made."""
        assert self._fit
        self._learns = bool(self._fit.material)
        if not self._learns:
            self._detector = self._first_made
            self._state = self._captured() if self._needs_copies else None
        elif isinstance(self._kind, Bundled):
            self._detector = load_model(self._fit.state)
        elif not (self._fit.state / PICKLE).exists():
            self._detector = self._construct()
            with self._recorder.watching():
                self._detector.load_state(self._fit.state / OWN_STATE)
        else:
            self._state = (self._fit.state / PICKLE).read_bytes()
            with self._recorder.watching():
                self._detector = self._keeper.restore(self._state, self._frozen_part)

    def begin_answering(self) -> int:
        """Returns the most clips that one step can reach into."""
        traits = Traits(self._detector)
        # A GPU must not wait for its audio, and the cores have nothing else to do.
        is_fed = traits.uses_gpu and self._job.conditions.isolates_detectors
        cores = min(_MOST_DECODERS, max(2, available_cores() - 1)) if is_fed else 1
        decoders = self._open.enter_context(LocalExecutor(cores))
        self._steps = answer_in_batches(self._clips, traits, self._timed, decoders)
        return traits.batch_size

    def step(self) -> list[Part]:
        """Answer the next batch of audio."""
        return next(self._steps)

    def dependencies(self) -> tuple[Dependencies, set[str]]:
        """The files that the answers needed beyond the fit's, and those that were written."""
        assert self._fit
        return self._recorder.dependencies(self._fit.dependencies)

    def close(self) -> None:
        """Leave the process as it was, where it is the caller's own."""
        self._open.close()
        self._recorder.forget_user_modules()
        folder, sys.path[:], sys.dont_write_bytecode = self._before
        os.chdir(folder)
        FeatureStore.folder = None

    @property
    def _is_saved_model(self) -> bool:
        return isinstance(self._kind, SavedModel)

    @property
    def _needs_copies(self) -> bool:
        return not (self._kind.is_stateless or Traits(self._detector).stateless)

    @property
    def _classifies(self) -> bool:
        """A saved classifier serves `detect` too: its label becomes an event over the clip."""
        is_saved_classifier = self._is_saved_model and isinstance(self._detector, SceneClassifier)
        return self._job.conditions.classifies or is_saved_classifier

    @cached_property
    def _first_made(self) -> Any:
        return self._construct()

    def _frozen_part(self, name: str) -> Any:
        """A frozen attribute of the detector, which all its copies in this process share."""
        return getattr(self._first_made, name)

    def _construct(self) -> Any:
        self._seed()
        with self._recorder.watching():
            detector = (
                self._factory if self._is_ready_made else self._factory(**self._kind.settings)
            )
        classifies = self._job.conditions.classifies
        protocol, method = (
            (SceneClassifier, "classify")
            if classifies
            else (EventDetector | BatchDetector, "detect")
        )
        if not isinstance(detector, protocol) and (classifies or not self._is_saved_model):
            raise SedbenchError(f"{type(detector).__name__} has no {method} method")
        return detector

    def _learn(self) -> Seconds:
        if self._job.material is None:
            raise SedbenchError(NEEDS_MATERIAL)
        training = self._job.material.training()
        training = training.at(Traits(self._detector).sample_rate or training.sample_rate)
        started = _clock()
        with (
            noting_progress(self._job.conditions.scratch, self._job.name) as progress,
            self._recorder.watching(),
        ):
            self._detector.fit(replace(training, progress=progress))
        return _clock() - started

    def _save(self, folder: Path) -> bool:
        """Store what other processes need to detect. False if none of them can."""
        keeps = self._learns and self._job.keeps_model
        if keeps:
            folder.mkdir(parents=True)
        if isinstance(self._kind, Bundled):
            if keeps:
                save_model(folder, self._kind.target, self._detector)
            return True
        if not (self._learns or self._needs_copies):
            return True
        if isinstance(self._detector, SavesItself):
            if keeps:
                (folder / OWN_STATE).mkdir()
                self._detector.save_state(folder / OWN_STATE)
                self._job.conditions.trust.vouch_for(digest_of_state(folder))
            return True
        self._state = self._captured()
        if self._state is None and (self._learns or self._is_ready_made):
            print("This detector cannot be pickled, so one process does all its work.")
            return False
        if keeps and self._state:
            write_bytes(folder / PICKLE, self._state)
            self._job.conditions.trust.vouch_for(digest_of_state(folder))
        return True

    def _captured(self) -> bytes | None:
        try:
            state = self._keeper.capture(self._detector, Traits(self._detector).frozen)
        except Exception as error:
            print(f"Pickling the detector failed: {error}")
            return None
        return state

    def _renew(self) -> None:
        """Give each file a detector that has met no other, whichever process it comes to."""
        if self._is_used and self._needs_copies:
            if self._state is not None:
                self._detector = self._keeper.restore(self._state, self._frozen_part)
            elif not (self._learns or self._is_ready_made):
                self._keeper.reset()
                self._detector = self._construct()
        self._is_used = True

    def _timed(
        self, audios: list[Audio], rate: int, begins_clip: bool
    ) -> tuple[list[Answer], Seconds]:
        if begins_clip:
            self._renew()
        self._seed()
        started = _clock()
        with self._recorder.watching():
            answers = self._ask(audios, rate)
        return answers, _clock() - started

    def _ask(self, audios: list[Audio], rate: int) -> list[Answer]:
        detector, durations = self._detector, [len(audio) / rate for audio in audios]
        if self._classifies:
            labels = (detector.classify(audio, rate) for audio in audios)
            answers: Any = [[(0, seconds, label)] for seconds, label in zip(durations, labels)]
        elif isinstance(detector, BatchDetector):
            answers = list(detector.detect_batch(audios, rate))
            if len(answers) != len(audios):
                raise SedbenchError(f"detect_batch gave {len(answers)} answers for {len(audios)}")
        else:
            answers = [detector.detect(audio, rate) for audio in audios]
        window = Traits(detector).window_seconds
        return [checked(answer, seconds, window) for answer, seconds in zip(answers, durations)]

    def _seed(self) -> None:
        random.seed(self._job.seed)
        np.random.seed(self._job.seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self._job.seed)


def begin(job: Job) -> None:
    Session.current = Session(job)


def call(method: str, *arguments: Any) -> Any:
    return getattr(Session.current, method)(*arguments)


def _check_settings(settings: Mapping[str, Any], factory: Any) -> None:
    """Refuse a setting that the class does not take. With no class, there can be none."""
    parameters = inspect.signature(factory).parameters if factory else {}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if not takes_any and (unknown := sorted(settings.keys() - parameters.keys())):
        hint = suggestion(unknown[0], parameters)
        if unknown[0] in System.model_fields:
            hint = " That is a key of the system itself, so put it beside `settings`."
        raise MistakeError(f"it has no setting '{unknown[0]}'.{hint}")


def _clock() -> Seconds:
    return time.perf_counter() + FeatureStore.seconds_saved
