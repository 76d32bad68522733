"""Dividing recordings by the rules of Mesaros et al. (2016): none is ever on both sides."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from ...common.errors import SedbenchError, listing
from ...simulator.split.items import group_by_recording
from ...simulator.split.leaks import refuse_leaks
from ...simulator.split.splitter import Parts, split
from .recordings import Recording

# Small sets are the hard ones to divide, and the cheap ones to try again.
_RECORDINGS_TO_TRY = 40_000
_FEWEST_TRIES = 20


class Fold(NamedTuple):
    name: str
    train: list[Recording]
    test: list[Recording]

    @property
    def long_name(self) -> str:
        """The fold's name with its acoustic scene, such as home_fold1."""
        name = f"fold{self.name}" if self.name.isdecimal() else self.name
        return "_".join(filter(None, (self.test[0].acoustic_scene, name)))


class Known(NamedTuple):
    """The parts that some recordings have already, by their index."""

    pinned: Parts = {}
    earlier: Parts = {}
    """These are given up where no division can keep them."""


def labels_of(recordings: Sequence[Recording]) -> list[str]:
    return sorted({event.label for recording in recordings for event in recording.events})


def make_folds(recordings: Sequence[Recording], count: int, seed: int, known: Known) -> list[Fold]:
    """Folds that test each recording once, and spread each class as evenly as they can."""
    groups = group_by_recording([recording.item() for recording in recordings])
    if len(set(groups)) < count:
        raise SedbenchError(
            f"{len(set(groups))} recordings or locations cannot make {count} folds. Set folds."
        )
    if lone := sorted(label for label, own in _counts(recordings, groups).items() if len(own) < 2):
        raise SedbenchError(
            f"{listing(lone)}: a class that occurs in one recording only cannot be both learnt and "
            "tested. Set min_recordings = 2 to leave such classes out."
        )
    for parts in _tries(recordings, count, (1 / count, 1 / count), seed, known):
        is_spread = all(len(own) > 1 for own in _counts(recordings, parts).values())
        if is_spread and len(set(parts)) == count:
            return [Fold(str(n + 1), *_divided(recordings, parts, n)) for n in range(count)]
    raise SedbenchError(f"Found no {count} folds in which every tested class is also trained.")


def split_by_share(
    recordings: Sequence[Recording], share: tuple[float, float], seed: int, known: Known
) -> tuple[list[Recording], list[Recording]]:
    """A development set with that share of every class's instances, and an evaluation set."""
    low, high = share
    nearest = []
    for parts in _tries(recordings, 2, share, seed, known):
        kept = {label: own[0] / own.total() for label, own in _counts(recordings, parts).items()}
        miss, worst = max((max(low - part, part - high), label) for label, part in kept.items())
        if miss < 1e-9:
            return _divided(recordings, parts, 1)
        nearest.append((miss, worst, kept[worst]))
    _, label, part = min(nearest)
    groups = _counts(recordings, group_by_recording([each.item() for each in recordings]))[label]
    raise SedbenchError(
        f"Found no split that keeps {low:.0%} to {high:.0%} of every class for development. The "
        f"nearest keeps {part:.0%} of '{label}', of which one recording holds "
        f"{max(groups.values()) / groups.total():.0%}. Widen share, or drop the class."
    )


def hold_back(
    recordings: Sequence[Recording], share: float, seed: int
) -> tuple[list[Recording], list[Recording]]:
    """Recordings to fit on, which keep every class, and others with events to tune on."""
    for parts in _tries(recordings, 2, (1 - share, 1 - share), seed, Known()):
        counts = _counts(recordings, parts).values()
        if all(own[0] for own in counts) and any(own[1] for own in counts):
            return _divided(recordings, parts, 1)
    raise SedbenchError(
        "A training fold has no recording to spare for tuning without losing a class. Set "
        "min_recordings = 3 to leave the rarest classes out, or use more folds."
    )


def given_folds(
    recordings: Sequence[Recording], lists: Mapping[str, Mapping[str, set[str]]]
) -> list[Fold]:
    folds = [
        Fold(
            name, *([r for r in recordings if r.file in sides[side]] for side in ("train", "test"))
        )
        for name, sides in lists.items()
    ]
    folds = [fold for fold in folds if fold.train or fold.test]
    tested = Counter(recording.clip.name for fold in folds for recording in fold.test)
    is_one_split = len(folds) == 1  # as in TAU's sets, which also leave some files unused
    if not is_one_split and (
        wrong := [r.clip.name for r in recordings if tested[r.clip.name] != 1]
    ):
        raise SedbenchError(f"evaluation_setup must test each file once, unlike {listing(wrong)}.")
    return folds


def check_fold(fold: Fold) -> None:
    if not fold.train or not fold.test:
        raise SedbenchError(f"Fold {fold.name} needs files to train on and files to test.")
    training, test = ([each.item() for each in side] for side in (fold.train, fold.test))
    refuse_leaks(training, test, f"So fold {fold.name} leaks.")
    if unseen := sorted(set(labels_of(fold.test)) - set(labels_of(fold.train))):
        raise SedbenchError(f"Fold {fold.name} tests {listing(unseen)}, but trains on none.")


def _tries(
    recordings: Sequence[Recording],
    count: int,
    first_share: tuple[float, float],
    seed: int,
    known: Known,
) -> Iterator[list[int]]:
    """Divisions into `count` parts, of which the first has a share within that range."""
    items, random = [recording.item() for recording in recordings], Random(seed)
    low, high = first_share
    for earlier in [known.earlier, {}] if known.earlier else [{}]:
        for attempt in range(max(_FEWEST_TRIES, _RECORDINGS_TO_TRY // len(items))):
            first = low + (high - low) * (random.random() if attempt else 0.5)
            shares = [first, *[(1 - first) / (count - 1)] * (count - 1)]
            yield split(items, {"recording": shares}, (seed, attempt), known.pinned, earlier)


def _counts(recordings: Sequence[Recording], parts: Sequence[int]) -> dict[str, Counter[int]]:
    """How often each class occurs in each part."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for recording, part in zip(recordings, parts):
        for event in recording.events:
            counts[event.label][part] += 1
    return counts


def _divided(
    recordings: Sequence[Recording], parts: Sequence[int], tested: int
) -> tuple[list[Recording], list[Recording]]:
    rest = [recording for recording, part in zip(recordings, parts) if part != tested]
    return rest, [recording for recording, part in zip(recordings, parts) if part == tested]
