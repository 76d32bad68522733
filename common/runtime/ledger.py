"""The record of which files sedbench wrote in a folder, in which step, and from which inputs.

A step has a published version, a staged one that waits to replace it, or both.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..files import check_format

_VERSION = 2
_SCHEMA = """
CREATE TABLE files (
    name TEXT, staged INTEGER, step TEXT, size INTEGER, PRIMARY KEY (name, staged)
) WITHOUT ROWID;
CREATE INDEX files_by_step ON files (step, staged);
-- This one has row ids. Without them, every search would read the large results that it passes.
CREATE TABLE steps (
    step TEXT, staged INTEGER, inputs TEXT, result TEXT, PRIMARY KEY (step, staged)
);
CREATE TABLE commands (command TEXT PRIMARY KEY, has_finished INTEGER);
CREATE TABLE obsolete (name TEXT PRIMARY KEY) WITHOUT ROWID;
"""
# Version 1 staged nothing, and only its files tell which commands wrote them.
_FROM_VERSION_1 = f"""
ALTER TABLE files RENAME TO old_files;
ALTER TABLE steps RENAME TO old_steps;
{_SCHEMA}
INSERT INTO files SELECT name, 0, step, size FROM old_files;
INSERT INTO steps SELECT step, 0, inputs, result FROM old_steps;
INSERT INTO commands SELECT CASE
    WHEN 'folds.csv' IN (SELECT name FROM files) THEN 'crossval'
    WHEN (SELECT count(*) FROM files WHERE name IN ('run.json', 'scores.csv')) = 2 THEN 'run'
    WHEN 'costs.csv' IN (SELECT name FROM files) THEN 'detect'
    WHEN 'scores.csv' IN (SELECT name FROM files) THEN 'score'
    ELSE 'simulate' END, 1;
DROP TABLE old_files;
DROP TABLE old_steps;
"""
_IS_WANTED = "(step, staged) IN wanted"
_HAS_PREFIX = "step BETWEEN ?1 AND ?1 || char(1114111)"


class Ledger:
    """While it is open, no other command can open it. Changes last once they are saved."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=0)
        self._run = self._database.execute

    def lock(self, folder: Path) -> None:
        script = self._database.executescript
        script("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        (version,) = self._run("PRAGMA user_version").fetchone()
        check_format(version, folder, newest=_VERSION)
        # A write-ahead log survives a loss of power without waiting for the disk at each change.
        script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        if version < _VERSION:
            tables = _FROM_VERSION_1 if version else _SCHEMA
            script(f"BEGIN; {tables}; PRAGMA user_version = {_VERSION}; COMMIT")
        script("CREATE TEMP TABLE wanted (step TEXT PRIMARY KEY, staged INTEGER) WITHOUT ROWID")

    def save(self, to_disk: bool = False) -> None:
        self._database.commit()
        if to_disk:
            self._run("PRAGMA main.wal_checkpoint(FULL)").fetchall()

    def close(self) -> None:
        self._database.close()

    def commands(self) -> dict[str, bool]:
        """The commands that have written here, and whether each has ever finished."""
        return dict(self._run("SELECT * FROM commands"))

    def add_command(self, command: str, has_finished: bool) -> None:
        self._run("REPLACE INTO commands VALUES (?, ?)", (command, has_finished))

    def is_published(self, name: str) -> bool:
        query = "SELECT 1 FROM files WHERE name = ? AND staged = 0"
        return bool(self._run(query, (name,)).fetchone())

    def is_staged(self, name: str) -> bool:
        query = f"SELECT 1 FROM files WHERE name = ? AND staged = 1 AND {_IS_WANTED}"
        return bool(self._run(query, (name,)).fetchone())

    def files_of(self, step: str, staged: bool) -> dict[str, int | None]:
        """The sizes of a step's files, by name. A size is None until the step is done."""
        query = "SELECT name, size FROM files WHERE step = ? AND staged = ?"
        return {n: size for n, size in self._run(query, (step, staged)) if _stays_inside(n)}

    def done_with(self, step: str, inputs: str) -> list[tuple[bool, Any]]:
        """Whether it is staged, and its result, for each version that had these inputs."""
        query = "SELECT staged, result FROM steps WHERE step = ? AND inputs = ? ORDER BY staged"
        return [(staged, json.loads(text)) for staged, text in self._run(query, (step, inputs))]

    def published_result(self, step: str) -> Any:
        row = self._run("SELECT result FROM steps WHERE step = ? AND staged = 0", (step,))
        return next((json.loads(text) for (text,) in row), None)

    def want(self, step: str, staged: bool) -> None:
        """Note that this version of the step is a result of the present command."""
        self._run("REPLACE INTO wanted VALUES (?, ?)", (step, staged))

    def wanted_version(self, step: str) -> bool:
        return self._run("SELECT staged FROM wanted WHERE step = ?", (step,)).fetchone()[0]

    def unwanted_steps(self, prefix: str) -> list[str]:
        """The published steps that the present command has neither made nor found up to date."""
        query = (
            f"SELECT DISTINCT step FROM files WHERE {_HAS_PREFIX} AND staged = 0 "
            "AND step NOT IN (SELECT step FROM wanted)"
        )
        return [step for (step,) in self._run(query, (prefix,))]

    def begin(self, step: str, staged: bool, names: Iterable[str]) -> None:
        """Give these files to the step. A step that had one of them is no longer done."""
        self._forget(step, staged)
        for name in names:
            owner = "SELECT step, staged FROM files WHERE name = ? AND staged = ?"
            self._run(f"DELETE FROM steps WHERE (step, staged) IN ({owner})", (name, staged))
            self._run("REPLACE INTO files VALUES (?, ?, ?, NULL)", (name, staged, step))
        self.want(step, staged)

    def finish(
        self, step: str, staged: bool, inputs: str, result: Any, sizes: dict[str, int | None]
    ) -> None:
        rows = ((size, name, staged) for name, size in sizes.items())
        self._database.executemany("UPDATE files SET size = ? WHERE name = ? AND staged = ?", rows)
        row = step, staged, inputs, json.dumps(result)
        self._run("REPLACE INTO steps VALUES (?, ?, ?, ?)", row)

    def staged_files(self, only_wanted: bool) -> Iterator[str]:
        query = f"SELECT name FROM files WHERE staged = 1 AND (NOT ? OR {_IS_WANTED})"
        return (name for (name,) in self._run(query, (only_wanted,)) if _stays_inside(name))

    def obsolete_files(self) -> Iterator[str]:
        return (name for (name,) in self._run("SELECT name FROM obsolete") if _stays_inside(name))

    def plan_publishing(self, removed_steps: Iterable[str]) -> None:
        """Keep only the staged steps that are wanted, and list the files that must go."""
        for table in "files", "steps":
            self._run(f"DELETE FROM {table} WHERE staged = 1 AND NOT {_IS_WANTED}")
        self._run("DELETE FROM obsolete")
        going = "REPLACE INTO obsolete SELECT name FROM files WHERE staged = 0 AND step"
        self._database.executemany(f"{going} = ?", ((step,) for step in removed_steps))
        self._run(f"{going} IN (SELECT step FROM wanted WHERE staged = 1)")
        self._run("DELETE FROM obsolete WHERE name IN (SELECT name FROM files WHERE staged = 1)")

    def note_published(self) -> None:
        """Make the staged steps the published ones, in place of those that they overwrote."""
        gone = (
            "staged = 0 AND (name IN obsolete OR name IN (SELECT name FROM files WHERE staged = 1))"
        )
        self._run(
            f"DELETE FROM steps WHERE (step, staged) IN (SELECT step, 0 FROM files WHERE {gone})"
        )
        self._run(f"DELETE FROM files WHERE {gone}")
        for table in "files", "steps", "wanted":
            self._run(f"UPDATE OR REPLACE {table} SET staged = 0 WHERE staged = 1")
        self._run("DELETE FROM obsolete")

    def _forget(self, step: str, staged: bool) -> None:
        for table in "files", "steps":
            self._run(f"DELETE FROM {table} WHERE step = ? AND staged = ?", (step, staged))


def _stays_inside(name: str) -> bool:
    """A folder may come from somebody else, and its ledger with it."""
    has_drive = os.name == "nt" and ":" in name
    return not (has_drive or name.startswith("/") or "/../" in f"/{name}/" or "\\" in name)
