"""One-to-one matching: the most hits, and among such matchings the most substitutions.

This is a rank-maximal matching with two ranks (Irving, Kavitha, Mehlhorn, Michail and Paluch).
It takes two maximum matchings and no weights, so a million entangled events are no harder per
event than ten. Most pairs have no rival, and scipy is loaded only for those that have.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.events import Indices

Mask = NDArray[np.bool_]


class Pairs(NamedTuple):
    """Rows of the reference, each with a row of the estimate."""

    reference: Indices
    estimate: Indices

    def select(self, rows: NDArray[Any]) -> "Pairs":
        return Pairs(self.reference[rows], self.estimate[rows])

    def join(self, *others: "Pairs") -> "Pairs":
        return Pairs(*(np.concatenate(side) for side in zip(self, *others)))


def most_pairs(candidates: Pairs) -> Pairs:
    """A largest set of the candidates in which no event comes twice."""
    alone = _unrivalled(candidates)
    if alone.all():
        return candidates
    return candidates.select(alone).join(_maximum_matching(candidates.select(~alone)))


def best_pairs(candidates: Pairs, is_hit: Mask) -> Pairs:
    """As many pairs as can be had without giving up a hit."""
    hits = candidates.select(is_hit)
    certain = hits.select(_unrivalled(hits))
    still_open = ~(
        np.isin(candidates.reference, certain.reference, kind="table")
        | np.isin(candidates.estimate, certain.estimate, kind="table")
    )
    candidates, is_hit = candidates.select(still_open), is_hit[still_open]
    alone = _unrivalled(candidates)
    if alone.all():
        return certain.join(candidates)
    return certain.join(
        candidates.select(alone), _rank_maximal(candidates.select(~alone), is_hit[~alone])
    )


def _unrivalled(pairs: Pairs) -> Mask:
    reference, estimate = (np.bincount(side)[side] == 1 for side in pairs)
    return reference & estimate


def _rank_maximal(candidates: Pairs, is_hit: Mask) -> Pairs:
    size = _size(candidates)
    hits = candidates.select(is_hit)
    most_hits = _maximum_matching(hits)
    spare_reference = _spare(hits, most_hits, size)[candidates.reference]
    spare_estimate = _spare(hits[::-1], most_hits[::-1], size)[candidates.estimate]
    # Only spare events may be substituted. A hit can be traded for another if one end is spare;
    # the other hits stay as they are.
    usable = np.where(is_hit, spare_reference | spare_estimate, spare_reference & spare_estimate)
    return _augment(most_hits, _maximum_matching(candidates.select(usable)), size)


def _spare(hits: tuple[Indices, ...], matched: tuple[Indices, ...], size: int) -> Mask:
    """The events of the first side that some matching with the most hits leaves out.

    Those are the unmatched ones, and any whose partner a spare event could take over.
    """
    from scipy.sparse.csgraph import breadth_first_order

    root = size
    holder = np.full(size, root)
    holder[matched[1]] = matched[0]
    unmatched = np.delete(np.arange(size), matched[0])
    source = np.concatenate((hits[0], np.full(len(unmatched), root)))
    target = np.concatenate((holder[hits[1]], unmatched))
    spare = np.zeros(size + 1, bool)
    spare[breadth_first_order(_graph(source, target, size + 1), root, True, False)] = True
    return spare


def _augment(base: Pairs, other: Pairs, size: int) -> Pairs:
    """Switch to the other matching along each path where it has a pair more."""
    from scipy.sparse.csgraph import connected_components

    both = base.join(other)
    paths, path = connected_components(_graph(both.reference, both.estimate + size, 2 * size))
    of_base, of_other = path[base.reference], path[other.reference]
    gains = np.bincount(of_other, minlength=paths) > np.bincount(of_base, minlength=paths)
    return base.select(~gains[of_base]).join(other.select(gains[of_other]))


def _maximum_matching(candidates: Pairs) -> Pairs:
    from scipy.sparse.csgraph import maximum_bipartite_matching

    partner = maximum_bipartite_matching(_graph(*candidates, _size(candidates)), "column")
    matched = np.flatnonzero(partner >= 0)
    return Pairs(matched, partner[matched].astype(np.int64))


def _size(pairs: Pairs) -> int:
    return 1 + max(int(side.max(initial=0)) for side in pairs)


def _graph(source: Indices, target: Indices, size: int) -> Any:
    from scipy.sparse import csr_array

    edges = source.astype(np.int32), target.astype(np.int32)
    return csr_array((np.ones(len(source)), edges), shape=(size, size))
