"""Systems that are sedbench's own code, and learn nothing but arrays."""

import importlib.util
from functools import cached_property
from pathlib import Path
from typing import Any

from ...contract import Traits
from ...detectors.catalogue import (
    BUNDLED,
    NEEDS_TORCH,
    NEEDS_TRANSFORMERS,
    PRETRAINED,
    bundled_class,
)
from .kind import Kind, MistakeError
from .saved_models import MODEL_FILES, Description, load_model, read_description


class Bundled(Kind):
    runs_code = False
    is_stateless = True

    @property
    def needs_copy_for_tuning(self) -> bool:
        entry = BUNDLED[self.target]
        # The networks need none, and importing them would load PyTorch into this process.
        if entry.is_neural or entry.classifies:
            return False
        return Traits(bundled_class(self.target)).memorises

    def check(self, classifies: bool) -> None:
        if BUNDLED[self.target].classifies != classifies:
            task = "detects events" if classifies else "classifies whole recordings"
            others = [name for name, entry in BUNDLED.items() if entry.classifies == classifies]
            raise MistakeError(f"{self.target} {task}. Here you can use: {', '.join(others)}.")
        if self.target in PRETRAINED and not importlib.util.find_spec("transformers"):
            raise MistakeError(f"{self.target}: {NEEDS_TRANSFORMERS}")
        if BUNDLED[self.target].is_neural and not importlib.util.find_spec("torch"):
            raise MistakeError(f"{self.target}: {NEEDS_TORCH}")

    def load(self, scratch: Path) -> Any:
        return bundled_class(self.target)


class SavedModel(Kind):
    """`model:PATH`, where the path is a model's folder or a file in it."""

    runs_code = False
    is_stateless = True

    @property
    def model_folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def description(self) -> Description:
        return read_description(self.model_folder)

    def check(self, classifies: bool) -> None:
        if self.path.parent.name == "models" and not self.path.exists():
            raise MistakeError(
                f"{self.path} does not exist. A run saves only bundled detectors. For your own, "
                f"give --recipe RECIPE --detector {self.path.name}"
            )
        self._require_path()
        read_description(self.model_folder)

    def texts(self) -> list[str]:
        return [str(self.model_folder / name) for name in MODEL_FILES]

    def load(self, scratch: Path) -> Any:
        return load_model(self.model_folder)

    def _spec_fingerprint(self) -> str:
        return f"model {self.model_folder.resolve()}"
