"""How far the ranking on real recordings agrees with the simulated one, in words."""

import math
from collections.abc import Iterator

from ...common.errors import counted
from ..comparison import Comparison
from ..statistics.agreement import agreement
from .wording import fixed, joined


def agreement_sentences(comparison: Comparison) -> Iterator[str]:
    if not (real := comparison.real):
        return
    best = real.ranking[0]
    score = comparison.metric.score(best.mean)
    found = agreement(comparison.overall, real.overall)
    if not found.pairs:
        yield f"On real recordings, {best.system} scores {score}."
        return
    also = " also" if best.system == comparison.ranked[0] else ""
    yield f"On real recordings, {best.system}{also} has the best score, {score}."
    tau = "" if math.isnan(found.tau) else f" (Kendall's τ = {fixed(found.tau, 2)})"
    yield (
        f"The simulated and the real ranking put {found.same_order} of "
        f"{counted(found.pairs, 'pair')} of systems in the same order{tau}."
    )
    if found.claims:
        yield (
            f"Of the {found.claims} that the simulation tells apart, that holds for "
            f"{found.claims_in_order}."
        )
    if found.contradicted:
        pairs = joined([f"{a} against {b}" for a, b in found.contradicted], most=5)
        yield f"For {pairs}, the recordings show the opposite significantly. Believe those."
