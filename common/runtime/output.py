"""An output folder, in which a command's results replace the old ones all at once or not at all."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import TracebackType
from typing import Any, Self

from ..errors import SedbenchError
from ..files import PathLike, digest, file_digest, flush_to_disk, partial_path, writing
from .ledger import Ledger

_WHOLE_STUDIES = {"run", "crossval"}
_WRITE_THE_FILES_OF_A_STUDY = {*_WHOLE_STUDIES, "simulate", "detect", "score"}

_NO_LOCKS = sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK, sqlite3.SQLITE_NOLFS


class OutputFolder:
    """Guards a folder while a command writes to it.

    Work is divided into named steps. A step claims its files, writes them, and is recorded with a
    digest of its inputs. New files are staged in `.sedbench/`, and are published when the `with`
    block ends well. After a failure they stay there, for the next command to recall.

    A folder in which no command has finished has nothing to lose. There, claimed files are written
    in place, so that users see them come.
    """

    def __init__(self, path: PathLike, command: str) -> None:
        self.path = Path(os.path.normpath(Path(path).expanduser().absolute()))
        self.private = self.path / ".sedbench"
        self.staging = self.private / "staged"
        self._publishing_mark = self.private / "publishing"
        self._command = command
        self._inputs: set[str] = set()
        self._tables: set[str] = set()
        self._steps_to_remove: set[str] = set()

    @property
    def is_half_published(self) -> bool:
        """Whether a command was stopped while it put its results in place."""
        return self._publishing_mark.exists()

    def __enter__(self) -> Self:
        self._was_absent = not self.path.exists()
        self._make_folder(self.private)
        self._ledger = Ledger(self.private / "ledger.sqlite")
        try:
            self._ledger.lock(self.path)
            if self.is_half_published:
                self._move_into_place()
            commands = self._ledger.commands()
            self.commands, self._has_results = set(commands), any(commands.values())
            self._refuse_other_commands()
        except BaseException as error:
            self._close(error)
            raise
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.publish()
        except BaseException as failure:
            self._close(failure)
            raise
        self._close(error)
        if error and self._was_absent:
            self._remove_if_empty()

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Name files or folders that the command reads. They are neither replaced nor removed."""
        folder = self.path.resolve()
        for path in (Path(each).resolve() for each in inputs):
            if folder in path.parents:
                self._inputs.add(path.relative_to(folder).as_posix())

    def recall(self, step: str, inputs: str) -> Any | None:
        """What the step recorded, if it ran on the same inputs and its files are still whole."""
        for staged, result in self._ledger.done_with(step, inputs):
            sizes = self._ledger.files_of(step, staged)
            if sizes == self._sizes(sizes, staged):
                self._ledger.want(step, staged)
                return result
        return None

    def check_writable(self, names: Iterable[str]) -> None:
        """Refuse files that are in the way: those of others, and those that the command reads."""
        for name in names:
            if not os.path.lexists(f"{self.path}/{name}"):
                continue
            if not self._ledger.is_published(name):
                raise SedbenchError(
                    f"{self.path / name} exists, and sedbench did not write it. "
                    "Move it away, or choose another output folder."
                )
            if self._is_input(name):
                raise SedbenchError(
                    f"This command reads {self.path / name}, and would also replace it. "
                    "Read a copy of it, or choose another output folder."
                )

    def claim(self, steps: Mapping[str, list[str]]) -> Path:
        """Reserve each step's files. Returns the folder below which to write them."""
        return self._claim(steps, staged=self._has_results)

    def file(self, name: str) -> Path:
        """Where to write a file that every command writes anew, such as a table."""
        self._tables.add(name)
        return self._claim({name: [name]}, staged=True) / name

    def digest_of_tables(self) -> str:
        """A fingerprint of all that this command has written to a `file`."""
        paths = {name: self.locate(name) for name in sorted(self._tables)}
        return digest(
            [(name, file_digest(path)) for name, path in paths.items() if Path(path).exists()]
        )

    def log(self, name: str) -> Path:
        """Where to write a log, which must be there to read even if the command fails."""
        return self._claim({name: [name]}, staged=False) / name

    def copy(self, source: PathLike, name: str, inputs: str) -> None:
        """Copy a file into the folder, unless it is there already from the same `inputs`."""
        if not self.recall(name, inputs):
            with writing(self.claim({name: [name]}) / name) as part:
                shutil.copyfile(source, part)
            self.record([(name, inputs, True)])

    def record(self, steps: Iterable[tuple[str, str, Any]]) -> None:
        """Note (step, inputs, result) for claimed steps that are now done."""
        for step, inputs, result in steps:
            staged = self._ledger.wanted_version(step)
            sizes = self._sizes(self._ledger.files_of(step, staged), staged)
            self._ledger.finish(step, staged, inputs, result, sizes)
        self._ledger.save()

    def locate(self, name: str) -> str:
        """The path at which this command's version of a file can be read for now.

        For a table that is to be removed, nothing is there.
        """
        return f"{self._root(name in self._steps_to_remove or self._ledger.is_staged(name))}/{name}"

    def earlier_result(self, step: str) -> Any | None:
        """What an earlier command recorded for the step, if one of its files is still there."""
        if any(size is not None for size in self._sizes(self.earlier_files(step), False).values()):
            return self._ledger.published_result(step)
        return None

    def has_been_edited(self, step: str) -> bool:
        """Whether a file of an earlier step is there, with another size than it was given."""
        sizes = self._ledger.files_of(step, staged=False)
        return any(
            now not in (None, sizes[name]) for name, now in self._sizes(sizes, False).items()
        )

    def earlier_files(self, step: str) -> list[str]:
        return list(self._ledger.files_of(step, staged=False))

    def leftovers(self, prefix: str) -> list[str]:
        """The earlier steps named `prefix...` that this command neither claimed nor recalled."""
        return self._ledger.unwanted_steps(prefix)

    def remove(self, steps: Iterable[str]) -> None:
        """Have the files of these steps removed when the new ones are published."""
        self._steps_to_remove.update(
            step for step in steps if not any(map(self._is_input, self.earlier_files(step)))
        )

    def publish(self) -> None:
        """Put the staged files in place. If this is stopped, the next command completes it."""
        self.check_writable(self._ledger.staged_files(only_wanted=True))
        if self._has_results:  # the old files go only once the new ones are on the disk
            for name in self._ledger.staged_files(only_wanted=True):
                flush_to_disk(self.staging / name)
        self._ledger.plan_publishing(self._steps_to_remove)
        self._ledger.add_command(self._command, has_finished=True)
        self._ledger.save(to_disk=self._has_results)
        self._publishing_mark.touch()
        if self._has_results:
            flush_to_disk(self.private)
        self._move_into_place()
        self._steps_to_remove, self._has_results = set(), True

    def _move_into_place(self) -> None:
        for name in self._ledger.staged_files(only_wanted=False):
            if (staged := self.staging / name).exists():
                self._make_folder((self.path / name).parent)
                shutil.move(staged, self.path / name)  # a subfolder may link to another disk
        for name in self._ledger.obsolete_files():
            self._delete(self.path, name)
        self._ledger.note_published()
        self._ledger.save(to_disk=True)
        self._publishing_mark.unlink()
        shutil.rmtree(self.staging, ignore_errors=True)

    def _claim(self, steps: Mapping[str, list[str]], staged: bool) -> Path:
        root = self._root(staged)
        for step, names in steps.items():
            self.check_writable(names)
            for name in self._ledger.files_of(step, staged).keys() - names:
                self._delete(root, name)
            self._ledger.begin(step, staged, names)
        if not self._has_results:
            self._ledger.add_command(self._command, has_finished=False)
        self._ledger.save()
        for folder in {name.rpartition("/")[0] for names in steps.values() for name in names}:
            self._make_folder(root / folder)
        return root

    def _refuse_other_commands(self) -> None:
        for other in self.commands - {self._command}:
            both = {other, self._command}
            do_clash = both <= _WRITE_THE_FILES_OF_A_STUDY and both & _WHOLE_STUDIES
            if do_clash and both != {"run", "simulate"}:
                raise SedbenchError(
                    f"{self.path} holds the results of `{other}`, which `{self._command}` would "
                    "damage. Choose another output folder."
                )

    def _is_input(self, name: str) -> bool:
        return bool(self._inputs) and any(
            str(path) in self._inputs for path in (name, *PurePosixPath(name).parents)
        )

    def _root(self, staged: bool) -> Path:
        return self.staging if staged else self.path

    def _sizes(self, names: Iterable[str], staged: bool) -> dict[str, int | None]:
        root, sizes = self._root(staged), {}
        for name in names:
            try:
                sizes[name] = os.lstat(f"{root}/{name}").st_size
            except (FileNotFoundError, NotADirectoryError):
                sizes[name] = None
        return sizes

    def _delete(self, root: Path, name: str) -> None:
        """Delete a file, and the folders that it leaves empty."""
        if not (path := root / name).is_dir():
            path.unlink(missing_ok=True)
            partial_path(path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in PurePosixPath(name).parents[:-1]:
                (root / folder).rmdir()

    def _make_folder(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SedbenchError(f"Cannot write to {folder}: {error.strerror}.") from None

    def _close(self, error: BaseException | None) -> None:
        self._ledger.close()
        if not isinstance(error, sqlite3.Error):
            return
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise SedbenchError(
                f"Another sedbench command is writing to {self.path}. If none is, its file system "
                "cannot lock files, so choose another folder."
            ) from None
        if error.sqlite_errorcode in _NO_LOCKS:
            raise SedbenchError(
                f"Cannot lock {self.path}: its file system has no locks, as some network mounts "
                "lack them. Choose a folder on a local disk, or mount it with locks (on Lustre, "
                "with the option flock)."
            ) from None
        raise SedbenchError(f"Cannot write to {self.path}: {error}.") from None

    def _remove_if_empty(self) -> None:
        """A command that was refused leaves no folder behind, unless it has work to keep."""
        files = (path for path in self.path.rglob("*") if path.is_file())
        if all(path.parent == self.private or path.parent == self.staging for path in files):
            shutil.rmtree(self.path, ignore_errors=True)


def require_space(folder: Path, size: int) -> None:
    """Refuse work that cannot fit on the disk of a folder, which need not exist yet."""
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if size > free:
        raise SedbenchError(
            f"This needs {size / 1e9:,.1f} GB, and {folder} has room for {free / 1e9:,.1f} GB."
        )
