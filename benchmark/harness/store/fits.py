"""Fits on disk. A fit is never overwritten: other inputs make a new one beside it.

fits/<system>-<material>-<random>/fit.json    written last, once the rest is on the disk
                                  state/      a saved model, a pickle, or what the detector saved
                                  answers/    see answers.py
                                  decoders/
fits/current.json                             the fit that each name had in the last results
"""

import shutil
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ....common.errors import SedbenchError, listing
from ....common.files import digest, file_digest, flush_to_disk, read_json, write_durable_json
from ....common.units import Seconds
from .dependencies import Dependencies, Places, in_words

PICKLE = "detector.pickle"
OWN_STATE = "own"
"""The folder of a detector that saves itself."""


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A system that was trained once, with the hashes of all that it learnt from."""

    folder: Path
    name: str
    """Of the system, and the fold, for which it was first made."""
    system: dict[str, str]
    material: dict[str, str]
    """Empty for a detector that learns nothing."""
    dependencies: Dependencies
    versions: dict[str, str]
    is_saved: bool
    """If not, the detector lives only in the process that trained it."""
    memorises: bool
    uses_gpu: bool = False
    decoding: Mapping[str, Any]
    seconds: Seconds
    state_sizes: dict[str, int]

    @property
    def state(self) -> Path:
        return self.folder / "state"

    @property
    def id(self) -> str:
        """The same for the same inputs, in any folder."""
        hashes = sorted(content for content, _ in self.dependencies.values())
        return digest(_key(self.system), _key(self.material), hashes)[:12]

    def is_whole(self) -> bool:
        return self.state_sizes == sizes_in(self.state)

    def save(self) -> None:
        """Return once the fit would survive a loss of power."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in (*self.state.rglob("*"), *self.folder.glob("state")):
            flush_to_disk(path)
        record = {key: value for key, value in asdict(self).items() if key != "folder"}
        write_durable_json(self.folder / "fit.json", record)
        flush_to_disk(self.folder.parent)

    def without(self, names: Collection[str]) -> "Fit":
        """The fit without the dependencies that turned out to be the detector's own output."""
        if self.dependencies.keys().isdisjoint(names):
            return self
        kept = {name: each for name, each in self.dependencies.items() if name not in names}
        (fit := replace(self, dependencies=kept)).save()
        return fit


def sizes_in(folder: Path) -> dict[str, int]:
    return {name: path.stat().st_size for name, path in _files_in(folder)}


def digest_of_state(folder: Path) -> str:
    return digest([(name, file_digest(path)) for name, path in _files_in(folder)])


def _files_in(folder: Path) -> list[tuple[str, Path]]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return [(path.relative_to(folder).as_posix(), path) for path in files]


@dataclass(frozen=True)
class FitStore:
    folder: Path

    def new_folder(self, system: Mapping[str, str], material: Mapping[str, str]) -> Path:
        return self.folder / f"{_key(system)}-{_key(material)}-{uuid.uuid4().hex[:8]}"

    def knows(self, system: Mapping[str, str]) -> bool:
        """Whether a system with this spec and these settings has ever loaded here."""
        return any(self.folder.glob(f"{_key(system)}-*/fit.json"))

    def find(
        self, system: Mapping[str, str], material: Mapping[str, str], places: Places
    ) -> Fit | None:
        """The newest fit from these inputs whose files are all as they were."""
        for own in dict.fromkeys([_key(material), _key({})]):
            for fit in self._fits(f"{_key(system)}-{own}-*"):
                if fit.is_whole() and not any(places.changed(fit.dependencies)):
                    return fit
        return None

    def explain_change(
        self, name: str, system: Mapping[str, str], material: Mapping[str, str], places: Places
    ) -> str | None:
        """What has changed since this name was last trained. None if it never was."""
        folder = self._current().get(_slot(name, learns=True))
        last = next(self._fits(Path(folder).name), None) if folder else None
        if last is None:
            return None
        before, now = last.system | last.material, {**system, **material}
        changes = [part for part in before | now if before.get(part) != now.get(part)]
        changes += dict.fromkeys(map(in_words, places.changed(last.dependencies)))
        if not changes:
            return "its stored model is no longer whole"
        return f"{listing(changes)} {'has' if len(changes) == 1 else 'have'} changed"

    def keep_only_successors(self, fits: Mapping[str, Fit]) -> None:
        """Make these the fits of their names, and remove the fits that they replace."""
        current = self._current()
        slots = {_slot(name, bool(fit.material)): fit.folder.name for name, fit in fits.items()}
        replaced = {current.get(slot) for slot in slots}
        if (updated := current | slots) != current:
            write_durable_json(self.folder / "current.json", updated)
        in_use = set(updated.values())
        for folder in filter(Path.is_dir, list(self.folder.glob("*"))):
            if folder.name in in_use:
                continue
            fit = next(self._fits(folder.name), None)
            if not fit or folder.name in replaced or _slot(fit.name, bool(fit.material)) in slots:
                (folder / "fit.json").unlink(missing_ok=True)  # first, so that no half is trusted
                shutil.rmtree(folder, ignore_errors=True)

    def _current(self) -> dict[str, str]:
        path = self.folder / "current.json"
        return read_json(path) if path.exists() else {}

    def _fits(self, pattern: str) -> Iterator[Fit]:
        paths = self.folder.glob(f"{pattern}/fit.json")
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            with suppress(SedbenchError, TypeError):  # a damaged fit is one that is not there
                yield Fit(folder=path.parent, **read_json(path))


def _key(fingerprints: Mapping[str, str]) -> str:
    return digest(sorted(fingerprints.items()))[:16]


def _slot(name: str, learns: bool) -> str:
    """A detector that learns nothing never displaces a trained one of the same name."""
    return name if learns else f"{name} (not trained)"
