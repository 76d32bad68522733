"""The section that sets the scores on real recordings beside the simulated ones."""

import math
from collections.abc import Iterator
from operator import itemgetter

from ...common.errors import counted
from ..comparison import Comparison
from ..statistics.agreement import agreement
from .document import Blocks, Row, Table
from .figures import simulated_and_real_figure
from .plotting import picture
from .wording import fixed, joined


def real_recordings(comparison: Comparison) -> Blocks:
    if not (real := comparison.real):
        return
    metric = comparison.metric
    tested = len(real.scores.of_repeat(0).scene)
    yield (
        f"The same trained systems, with the same thresholds, were also tested on "
        f"{counted(tested, 'real recording')}{' in each repeat' * bool(real.scores.repeat)}. No "
        "part of those was used for training or tuning. This shows how far the simulation can be "
        "believed for such recordings."
    )
    yield " ".join(agreement_sentences(comparison))
    yield from (note for note in real.scores.notes if not note.startswith("Left out"))
    standings = {each.system: each for each in real.ranking}
    rows: list[Row] = [
        {"system": each.system}
        | {f"simulated_{key}": getattr(each, key) for key in ("rank", "mean", "low", "high")}
        | {f"real_{key}": getattr(own, key) for key in ("rank", "mean", "low", "high", "group")}
        for each in comparison.ranking
        if (own := standings.get(each.system))
    ]
    yield Table(
        "real_recordings",
        f"The {metric.heading} in simulated scenes and in real recordings, with 95 % intervals. "
        "Systems that share a letter do not differ significantly on the recordings.",
        rows,
        {
            "System": itemgetter("system"),
            "Simulated": lambda row: metric.number(row["simulated_mean"]),
            "Interval": lambda row: metric.interval(row["simulated_low"], row["simulated_high"]),
            "Rank": itemgetter("simulated_rank"),
            "Real": lambda row: metric.number(row["real_mean"]),
            "Real interval": lambda row: metric.interval(row["real_low"], row["real_high"]),
            "Real rank": itemgetter("real_rank"),
            "Group": itemgetter("real_group"),
        },
        best={"Simulated": metric.sign, "Real": metric.sign},
    )
    yield picture(
        "real_recordings",
        "Each system's real score against its simulated one, with 95 % intervals. On the dashed "
        "line they are equal.",
        simulated_and_real_figure(comparison, real),
    )


def agreement_sentences(comparison: Comparison) -> Iterator[str]:
    if not (real := comparison.real):
        return
    best = real.ranking[0]
    score = comparison.metric.score(best.mean)
    found = agreement(comparison.overall, real.overall)
    if not found.pairs:
        yield f"On real recordings, {best.system} scores {score}."
        return
    also = " also" * (best.system == comparison.ranked[0])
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
