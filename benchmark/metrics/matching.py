"""One-to-one matching: the most hits, and among such matchings the most substitutions.

This is a rank-maximal matching with two ranks (Irving, Kavitha, Mehlhorn, Michail and Paluch).
Most pairs have no rival and are settled at once; augmenting paths settle the rest. scipy has no
matching that starts from another, and importing it takes longer than scoring a test set.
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

    def join(self, other: "Pairs") -> "Pairs":
        return Pairs(*map(np.concatenate, zip(self, other)))


_NO_PAIRS = Pairs(np.empty(0, np.int64), np.empty(0, np.int64))


def most_pairs(candidates: Pairs) -> Pairs:
    """A largest set of the candidates in which no event comes twice."""
    return _grow(_NO_PAIRS, candidates)[0]


def best_pairs(candidates: Pairs, is_hit: Mask) -> Pairs:
    """As many pairs as can be had without giving up a hit."""
    hits = candidates.select(is_hit)
    most_hits, needed_estimates = _grow(_NO_PAIRS, hits)
    _, needed_references = _grow(Pairs(*most_hits[::-1]), Pairs(*hits[::-1]))
    # An event is spare if some matching with the most hits leaves it out: it has no partner, or
    # its partner could go to another spare event.
    spare_reference, spare_estimate = (
        ~_among(rows, own[~_among(partner, needed)])
        for rows, own, partner, needed in (
            (candidates.reference, *most_hits, needed_estimates),
            (candidates.estimate, *most_hits[::-1], needed_references),
        )
    )
    # Only spare events may be substituted, and a hit can be traded only if one end is spare.
    usable = np.where(is_hit, spare_reference | spare_estimate, spare_reference & spare_estimate)
    return _grow(most_hits, candidates.select(usable))[0]


def _grow(matching: Pairs, candidates: Pairs) -> tuple[Pairs, Indices]:
    """Enlarge a matching as far as the candidates allow, leaving no matched event unmatched.

    Also gives the estimates that an unmatched reference event could take, at another's expense.
    """
    wanted_once, found_once = (np.bincount(side)[side] == 1 for side in candidates)
    alone = wanted_once & found_once
    contested = candidates.select(~alone)
    settled = matching.select(~_among(matching.reference, candidates.reference))
    start = matching.select(_among(matching.reference, contested.reference))
    matching, needed = _augment(start, contested)
    return settled.join(candidates.select(alone)).join(matching), needed


def _augment(matching: Pairs, candidates: Pairs) -> tuple[Pairs, Indices]:
    """Search breadth first for an augmenting path from each unmatched reference event."""
    order = np.argsort(candidates.reference, kind="stable")
    first = np.append(0, np.cumsum(np.bincount(candidates.reference)))
    partner = np.full(len(first), -1)
    holder = np.full(1 + candidates.estimate.max(initial=0), -1)
    partner[matching.reference], holder[matching.estimate] = matching.estimate, matching.reference
    unmatched = np.flatnonzero((np.diff(first) > 0) & (partner[:-1] < 0))
    reached_from = np.full(len(holder), -1)
    # A memoryview reads as fast as a list does, and is no copy.
    options = candidates.estimate[order]
    for root in unmatched.tolist():
        _search(root, options.data, first.data, partner.data, holder.data, reached_from.data)
    matched = np.flatnonzero(partner >= 0)
    return Pairs(matched, partner[matched]), np.flatnonzero(reached_from >= 0)


def _search(
    root: int, options: Any, first: Any, partner: Any, holder: Any, reached_from: Any
) -> None:
    """Match `root` if others can make room. If not, all that it reached stays marked.

    No later path can lead through those estimates, so failures cost linear time in all.
    """
    queue = [root]
    for reference in queue:
        for estimate in options[first[reference] : first[reference + 1]]:
            if reached_from[estimate] >= 0:
                continue
            reached_from[estimate] = reference
            if holder[estimate] >= 0:
                queue.append(holder[estimate])
                continue
            reached = [estimate, *(partner[other] for other in queue[1:])]
            while estimate >= 0:
                holder[estimate] = taker = reached_from[estimate]
                partner[taker], estimate = estimate, partner[taker]
            for estimate in reached:
                reached_from[estimate] = -1
            return


def _among(rows: Indices, chosen: Indices) -> Mask:
    is_chosen = np.zeros(1 + max(rows.max(initial=0), chosen.max(initial=0)), bool)
    is_chosen[chosen] = True
    return is_chosen[rows]
