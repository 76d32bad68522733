"""Onset- and event-based scoring: which estimate may stand for which reference event.

Onsets may differ by the collar, edge included. For the kind `event`, offsets may differ by the
larger of the collar and the offset ratio times the length of the reference event.
"""

import numpy as np

from ...common.events import EventTable, Indices
from ...common.limits import CANDIDATE_PAIRS, check_limit
from .matching import Pairs
from .timeline import lane_width, to_ticks
from .tolerances import Tolerances


def pairs_by_onset(
    reference: EventTable, estimate: EventTable, lanes: tuple[Indices, Indices], rules: Tolerances
) -> Pairs:
    """The pairs of one lane whose onsets lie within the collar."""
    # sed_eval compares floats, which may reach a tick further on each side. It decides below.
    reach = int(to_ticks(rules.collar)) + (2 if rules.like_sed_eval else 0)
    wanted, found = to_ticks(reference.onset), to_ticks(estimate.onset)
    lane_count = 1 + max(int(lane.max(initial=0)) for lane in lanes)
    width = lane_width(lane_count, wanted, found, margin=reach)
    wanted += lanes[0] * width
    found += lanes[1] * width
    order = np.argsort(found, kind="stable")
    found = found[order]
    first = np.searchsorted(found, wanted - reach)
    count = np.searchsorted(found, wanted + reach, side="right") - first
    check_limit("Pairs of events within the collar", count.sum(), CANDIDATE_PAIRS)
    rows = np.repeat(np.arange(len(reference)), count)
    pairs = Pairs(rows, order[np.arange(len(rows)) + (first + count - np.cumsum(count))[rows]])
    if not rules.like_sed_eval:
        return pairs
    gap = abs(reference.onset[pairs.reference] - estimate.onset[pairs.estimate])
    return pairs.select(gap <= rules.collar)


def with_near_offsets(
    pairs: Pairs, reference: EventTable, estimate: EventTable, rules: Tolerances
) -> Pairs:
    measure, slack = (np.asarray, 0) if rules.like_sed_eval else (to_ticks, 1e-6)
    offset = measure(reference.offset)
    # The slack keeps a product such as 0.7 * 700_000 from falling short of its whole number.
    share = rules.offset_ratio * (offset - measure(reference.onset)) + slack
    allowed = np.maximum(share, measure(rules.collar))
    gap = abs(offset[pairs.reference] - measure(estimate.offset)[pairs.estimate])
    return pairs.select(gap <= allowed[pairs.reference])
