"""The division of all a recipe's material into a training side and a test side, in one go."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from ...common.errors import listing
from ...common.formats.libraries.listing import TEST as TEST
from ...common.formats.libraries.listing import TRAINING as TRAINING
from ...common.runtime.progress import log
from ..recipe.scene_recipe import SceneRecipe
from .items import Item, Role, group_by_recording
from .splitter import split
from .table import Row, SplitTable, read_pinned

File = TypeVar("File")

BOTH = "both"
"""A background that is on both sides is cut in two."""
_SIDES = (TRAINING, TEST)


@dataclass
class Pool(Generic[File]):
    """Files that serve one purpose, of which each side needs some."""

    files: list[File]
    items: list[Item]
    test_share: float
    given_sides: list[str] = field(default_factory=list)
    """Where the recipe or the folder leaves no choice. It may be empty for some files."""
    sides: list[str] = field(default_factory=list)
    """Set by `divide`."""

    def with_test_of(self, indices: Sequence[int]) -> Self:
        """The recordings of these files are the test's. If that is all, each is cut in two."""
        leaders = group_by_recording(self.items)
        tested = {leaders[index] for index in indices}
        sides = [TEST if leader in tested else TRAINING for leader in leaders]
        return replace(self, given_sides=sides if TRAINING in sides else [BOTH] * len(sides))

    def on(self, side: str) -> list[File]:
        return [file for file, own in zip(self.files, self.sides) if own == side]

    def items_on(self, side: str) -> list[Item]:
        return [item for item, own in zip(self.items, self.sides) if own == side]


def basis_of(seed: int, test_share: float) -> str:
    """A folder keeps its split for as long as this stays the same."""
    return f"seed {seed} and test_share {test_share:g}"


def divide(pools: Sequence[Pool[Any]], recipe: SceneRecipe, earlier: SplitTable) -> SplitTable:
    """Set the sides of each pool, so that a recording is on one side in every role."""
    basis = basis_of(recipe.seed, recipe.test_share)
    earlier = earlier.decided_by(basis)
    # Each pool's classes are spread by themselves.
    items = [
        replace(item, classes=tuple(f"{number} {label}" for label in item.classes))
        for number, pool in enumerate(pools)
        for item in pool.items
    ]
    given = dict(_given_sides(pools, recipe))
    if recipe.split_file:
        given |= read_pinned(recipe.split_file, items, (*_SIDES, BOTH))
    remembered = {i: side for i, side in earlier.sides_of(items).items() if i not in given}
    shares: dict[Role, Sequence[float]] = {
        pool.items[0].role: (1 - pool.test_share, pool.test_share) for pool in pools if pool.items
    }
    sides = _dealt(items, shares, recipe.seed, given, remembered)
    if stuck := _one_sided(pools, sides).intersection(remembered):
        kept = {index: side for index, side in remembered.items() if index not in stuck}
        sides = _dealt(items, shares, recipe.seed, given, kept)
    if recipe.has_two_sides:
        _cut_lone_backgrounds(items, sides, _one_sided(pools, sides))
    if moved := [items[i].name for i, side in remembered.items() if sides[i] != side]:
        log.warning(
            "These files change sides, to keep a recording together or to leave each side some of "
            "every class: %s.",
            listing(moved),
        )
    rows = []
    for pool, indices in _with_indices(pools):
        pool.sides = [sides[index] for index in indices]
        for item, index in zip(pool.items, indices):
            rows.append(Row.of(item, sides[index], "the recipe" if index in given else basis))
    return SplitTable(dict.fromkeys(rows)).with_absent_files_of(earlier)


def _with_indices(pools: Sequence[Pool[Any]]) -> Iterator[tuple[Pool[Any], range]]:
    start = 0
    for pool in pools:
        yield pool, range(start, start + len(pool.items))
        start += len(pool.items)


def _given_sides(pools: Sequence[Pool[Any]], recipe: SceneRecipe) -> Iterator[tuple[int, str]]:
    for pool, indices in _with_indices(pools):
        if not recipe.has_two_sides:
            yield from ((index, TEST if recipe.test_share else TRAINING) for index in indices)
        elif _is_lone_room_or_annotation(pool):
            side = TEST if recipe.replications.get("test") else TRAINING
            yield from ((index, side) for index in indices)
        yield from ((index, side) for index, side in zip(indices, pool.given_sides) if side)


def _is_lone_room_or_annotation(pool: Pool[Any]) -> bool:
    """Whether it is a single item that cannot be halved. Training then gets a stand-in."""
    return (
        all(item.role in ("room", "annotation") for item in pool.items)
        and len(set(group_by_recording(pool.items))) == 1
    )


def _dealt(
    items: Sequence[Item],
    shares: dict[Role, Sequence[float]],
    seed: int,
    given: dict[int, str],
    remembered: dict[int, str],
) -> list[str]:
    fixed, earlier = (
        {index: _SIDES.index(side) for index, side in sides.items() if side != BOTH}
        for sides in (given, remembered)
    )
    sides = [_SIDES[part] for part in split(items, shares, seed, fixed, earlier)]
    for index, side in (remembered | given).items():
        if side == BOTH and items[index].role == "background":
            sides[index] = BOTH
    return sides


def _one_sided(pools: Sequence[Pool[Any]], sides: Sequence[str]) -> set[int]:
    """The items of each class of sounds, and of each other pool, that one side has none of."""
    needs: dict[object, list[int]] = defaultdict(list)
    for pool, indices in _with_indices(pools):
        for item, index in zip(pool.items, indices):
            needs[item.classes if item.role == "sound" else indices].append(index)
    return {
        index
        for members in needs.values()
        if {sides[member] for member in members} in ({TRAINING}, {TEST})
        for index in members
    }


def _cut_lone_backgrounds(items: Sequence[Item], sides: list[str], one_sided: set[int]) -> None:
    backgrounds = [index for index, item in enumerate(items) if item.role == "background"]
    to_cut = {items[i].sha256 for i in backgrounds if i in one_sided or sides[i] == BOTH}
    for index in backgrounds:  # the same file may also be a texture
        if items[index].sha256 in to_cut:
            sides[index] = BOTH
