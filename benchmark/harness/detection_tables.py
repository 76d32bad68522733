"""What `detect` writes beside each recording's events: tables of them all, and exports."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...common.errors import SedbenchError
from ...common.files import code_digest, digest
from ...common.formats.annotations import read_annotations
from ...common.formats.csv_files import read_csv, write_csv
from ...common.runtime.executor import Executor, batched
from ...common.runtime.output import OutputFolder
from ...common.runtime.progress import log
from .exports import FRAME_SCORES, RAVEN, Export, Found
from .trials import Attempt

TABLES = _DETECTIONS, _COUNTS = "detections.csv", "counts.csv"
_COLUMNS = "system", "file", "onset", "offset", "label", "confidence"
_CLIPS_PER_TASK = 200

_Key = tuple[str, str]
"""A system's folder and a recording's name."""
_Row = Sequence[Any]
"""Onset, offset, label and confidence."""


class DetectionTables:
    def __init__(
        self, attempts: Sequence[Attempt], output: OutputFolder, executor: Executor
    ) -> None:
        self._output, self._executor = output, executor
        self._answered = {
            (attempt.system.file_name, clip.name): Found(clip, answer, attempt.decoder)
            for attempt in attempts
            for clip, answer in attempt.answered()
        }

    def write(self, earlier_files: Collection[str]) -> None:
        """The tables also hold the results of earlier commands, whose files are named."""
        counts: list[tuple[str, str, str, int]] = []

        def counted_rows() -> Iterator[_Row]:
            for key, rows in self._rows_by_file(earlier_files):
                of_class = Counter(label for _, _, label, _ in rows) or {"": 0}
                counts.extend((*key, *each) for each in sorted(of_class.items()))
                yield from ((*key, *row) for row in rows)

        write_csv(self._output.file(_DETECTIONS), _COLUMNS, counted_rows())
        write_csv(self._output.file(_COUNTS), ("system", "file", "label", "count"), counts)

    def write_for_a_study(self) -> None:
        """Write the table of this test's detections, from which the viewer takes confidences."""
        made_from = [(key, each.answer.id, each.decoder) for key, each in self._answered.items()]
        inputs = digest(code_digest(), made_from)
        if not self._output.recall(_DETECTIONS, inputs):
            rows = ((*key, *row) for key, own in self._rows_by_file(()) for row in own)
            root = self._output.claim({_DETECTIONS: [_DETECTIONS]})
            write_csv(root / _DETECTIONS, _COLUMNS, rows)
            self._output.record([(_DETECTIONS, inputs, True)])

    def export(self, wanted: Collection[Export]) -> None:
        """Write the wanted exports. An earlier one is kept if it is still right, or was edited."""
        output, due, without_scores = self._output, [], set()
        for (system, clip), answered in self._answered.items():
            inputs = digest(code_digest(), answered.answer.id, answered.decoder)
            for export in RAVEN, FRAME_SCORES:
                name = f"{system}.{export.name}/{clip}{export.suffix}"
                step, is_wanted = f"export/{name}", export in wanted
                if is_wanted and export.needs_scores and not answered.answer.is_scores:
                    without_scores.add(system)
                    is_wanted = False
                earlier = output.earlier_result(step)
                if earlier == inputs:
                    continue
                is_edited = bool(earlier) and output.has_been_edited(step)
                if is_wanted and is_edited:
                    raise SedbenchError(f"{output.path / name} has been edited. Move it away.")
                if is_wanted:
                    due.append((step, name, inputs, export, answered))
                elif earlier and not is_edited:
                    output.remove([step])
        for system in sorted(without_scores):
            log.warning("%s returns events, so it has no frame scores to write.", system)
        root = output.claim({step: [name] for step, name, *_ in due})
        tasks = ((root / name, export, answered) for _, name, _, export, answered in due)
        list(self._executor.map(_export, batched(tasks, _CLIPS_PER_TASK)))
        output.record((step, inputs, inputs) for step, _, inputs, *_ in due)

    def _rows_by_file(self, earlier_files: Collection[str]) -> Iterator[tuple[_Key, list[_Row]]]:
        paths = {_key_of(name): self._output.path / name for name in earlier_files}
        listed = self._listed_earlier() if paths else {}
        answered = [self._answered[key] for key in sorted(self._answered)]
        batches = self._executor.map(_rows, batched(answered, _CLIPS_PER_TASK))
        fresh = (rows for batch in batches for rows in batch)
        for key in sorted(paths | self._answered):
            yield (
                key,
                next(fresh) if key in self._answered else listed.get(key) or _read(paths[key]),
            )

    def _listed_earlier(self) -> dict[_Key, list[_Row]]:
        """The rows of the last table, which alone has the confidences of earlier commands."""
        listed, path = defaultdict(list), self._output.path / _DETECTIONS
        for row in read_csv(path) if path.exists() else ():
            if tuple(row) == _COLUMNS:
                system, file, *cells = row.values()
                listed[system, file].append(cells)
        return listed


def _key_of(name: str) -> _Key:
    system, _, clip = name.removesuffix(".txt").partition("/")
    return system, clip


def _rows(batch: list[Found]) -> list[list[_Row]]:
    return [[(*event, score) for event, score in each.detections()] for each in batch]


def _read(path: Path) -> list[_Row]:
    by_file = read_annotations(path).events.by_file()
    return [(*event, "") for events in by_file.values() for event in events]


def _export(batch: list[tuple[Path, Export, Found]]) -> None:
    for path, export, answered in batch:
        export.write(path, answered)
