"""How a data set of recordings is prepared and divided for `crossval`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ...common.errors import SedbenchError, counted, listing, suggestion
from ...common.files import PathLike
from ...common.formats.libraries.listing import Exclusions
from ...common.runtime.executor import Executor
from ...common.runtime.progress import log
from ...simulator.recipe.how_to_read import HowToRead
from ...simulator.recipe.settings import RecipePath, as_list
from ...simulator.split.overview import overview
from ...simulator.split.table import Row, SplitTable, read_pinned
from . import preparing
from .downloads import DATA_SETS, fetch
from .folds import Fold, Known, check_fold, given_folds, labels_of, make_folds, split_by_share
from .recordings import DataSet, Recording, read_data_set

_EVALUATION, _DEVELOPMENT = "evaluation", "development"
_USUAL_FOLDS = 4


def _ordered(share: tuple[float, float]) -> tuple[float, float]:
    if not 0 < share[0] <= share[1] < 1:
        raise ValueError("give [low, high] between 0 and 1")
    return share


class Protocol(HowToRead):
    seed: int = Field(0, ge=0, lt=2**32)
    sample_rate: int | None = Field(None, ge=1000, le=384_000)
    folds: int | None = Field(None, ge=2, le=1000)
    evaluation: str | None = None
    """A data set to test on after training on all of the first, or `split` to set one aside."""
    share: Annotated[tuple[float, float], AfterValidator(_ordered)] = (0.6, 0.8)
    part: Literal["development", "evaluation"] = "evaluation"
    rename: dict[str, str] = {}
    min_instances: int = Field(1, ge=1)
    min_recordings: int = Field(1, ge=1)
    max_classes: int | None = Field(None, ge=1)
    segment: int = Field(30, ge=0)
    split_file: RecipePath | None = None
    leave_out: Annotated[list[str], BeforeValidator(as_list)] = []
    errors: Literal["cut", "keep"] = "cut"
    """What happens to the stretches of `error.txt`. TUT's official baseline keeps them."""

    @property
    def basis(self) -> str:
        """A folder keeps its folds for as long as this stays the same."""
        share = f" and share {self.share[0]:g} to {self.share[1]:g}" if self.evaluation else ""
        return f"seed {self.seed} with {self.folds or _USUAL_FOLDS} folds{share}"


@dataclass(frozen=True)
class Division:
    """The checked folds of each acoustic scene of a data set."""

    is_classification: bool
    folds: list[Fold]
    table: SplitTable

    @property
    def labels(self) -> list[str]:
        return labels_of([recording for fold in self.folds for recording in fold.train])


def divide_data_set(
    data_set: PathLike, protocol: Protocol, executor: Executor, earlier: SplitTable
) -> Division:
    """Read, prepare and divide a data set. Recordings in the `earlier` split keep their fold."""
    left_out = Exclusions(protocol.leave_out)

    def read(name: PathLike) -> DataSet:
        cuts_errors = protocol.errors == "cut"
        return read_data_set(_folder(name), executor, protocol.reading(), left_out, cuts_errors)

    development = read(data_set)
    evaluation: list[Recording] = []
    if protocol.evaluation not in (None, "split"):
        other = read(protocol.evaluation)
        if other.is_classification != development.is_classification:
            raise SedbenchError(f"Only one of {development.path} and {other.path} has events.")
        evaluation = other.recordings
    left_out.refuse_unused()
    both = preparing.relabelled(development.recordings + evaluation, protocol.rename)
    own, evaluation = both[: len(development.recordings)], both[len(development.recordings) :]
    classes = preparing.frequent_classes(
        own, protocol.min_instances, protocol.min_recordings, protocol.max_classes
    )
    # A class that only the evaluation set has stays, so that the check below names it.
    known = {(each.acoustic_scene, event.label) for each in own for event in each.events}
    classes |= {(r.acoustic_scene, e.label) for r in evaluation for e in r.events} - known

    def prepared(recordings: Sequence[Recording]) -> list[Recording]:
        kept = preparing.only_classes(recordings, classes)
        if development.is_classification:
            return [s for r in kept if r.events for s in preparing.segments(r, protocol.segment)]
        return [piece for recording in kept for piece in preparing.sound_pieces(recording)]

    own, evaluation = prepared(own), prepared(evaluation)
    divider = _Divider(development, protocol, own, earlier)
    folds = [
        fold
        for scene in sorted({recording.acoustic_scene for recording in own + evaluation})
        for fold in divider.folds(
            *([r for r in part if r.acoustic_scene == scene] for part in (own, evaluation))
        )
    ]
    for fold in folds:
        check_fold(fold)
    table = SplitTable(divider.rows).with_absent_files_of(earlier)
    _show(table, own + evaluation)
    return Division(development.is_classification, folds, table)


class _Divider:
    def __init__(
        self, data_set: DataSet, protocol: Protocol, own: list[Recording], earlier: SplitTable
    ) -> None:
        self._data_set, self._protocol, self.rows = data_set, protocol, []
        items, names = [each.item() for each in own], [each.clip.name for each in own]
        sides = [_DEVELOPMENT, _EVALUATION, *(f"fold{n}" for n in range(1, 1001))]
        pinned = read_pinned(protocol.split_file, items, sides) if protocol.split_file else {}
        self._pinned, self._earlier = (
            {names[index]: side for index, side in known.items()}
            for known in (pinned, earlier.sides_of(items))
        )

    def folds(self, own: list[Recording], evaluation: list[Recording]) -> list[Fold]:
        """The folds of one acoustic scene."""
        protocol, given = self._protocol, self._data_set.folds
        if protocol.evaluation == "split":
            known = self._known(own, lambda side: int(side == _EVALUATION))
            own, evaluation = split_by_share(own, protocol.share, protocol.seed, known)
        self._note(evaluation, _EVALUATION, is_dealt=protocol.evaluation == "split")
        if protocol.evaluation and protocol.part == "evaluation":
            self._note(own, _DEVELOPMENT, is_dealt=protocol.evaluation == "split")
            return [Fold("evaluation", own, evaluation)]
        is_dealt = (
            not given or bool(protocol.folds or self._pinned) or protocol.evaluation == "split"
        )
        if is_dealt:
            known = self._known(own, _fold_index)
            pinned_folds = max(known.pinned.values(), default=-1) + 1
            count = max(protocol.folds or 0, pinned_folds) or _USUAL_FOLDS
            earlier = {index: part for index, part in known.earlier.items() if part < count}
            folds = make_folds(own, count, protocol.seed, known._replace(earlier=earlier))
        else:
            folds = given_folds(own, given)
        for fold in folds:
            self._note(fold.test, f"fold{fold.name}", is_dealt)
        return folds

    def _known(self, recordings: list[Recording], part_of: Callable[[str], int | None]) -> Known:
        def parts(sides: dict[str, str]) -> dict[int, int]:
            known = ((i, sides.get(each.clip.name)) for i, each in enumerate(recordings))
            return {i: part for i, side in known if side and (part := part_of(side)) is not None}

        return Known(parts(self._pinned), parts(self._earlier))

    def _note(self, recordings: list[Recording], side: str, is_dealt: bool) -> None:
        for each in recordings:
            basis = self._protocol.basis if is_dealt else "the data set"
            reason = "the recipe" if each.clip.name in self._pinned else basis
            self.rows.append(Row.of(each.item(), side, reason))


def _fold_index(side: str) -> int | None:
    return int(match[1]) - 1 if (match := re.fullmatch(r"fold(\d+)", side)) else None


def _show(table: SplitTable, recordings: Sequence[Recording]) -> None:
    for line in overview(table):
        log.info("%s", line)
    counts = Counter(event.label for recording in recordings for event in recording.events)
    classes = [f"{label} {count:,}" for label, count in sorted(counts.items())]
    log.info("  %s: %s.", counted(len(classes), "class"), listing(classes, most=12))


def _folder(data_set: PathLike) -> Path:
    if (path := Path(data_set).expanduser()).is_dir():
        return path.absolute()
    names = {name.casefold(): name for name in DATA_SETS if name.startswith("TUT")}
    for name in str(data_set).casefold(), f"{data_set}-development".casefold():
        if name in names:
            return fetch(names[name])
    hint = suggestion(str(data_set), names.values())
    raise SedbenchError(f"'{data_set}' is neither a folder nor a known data set.{hint}")
