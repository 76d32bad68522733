"""The section that sets the scores on real recordings beside the simulated ones."""

from operator import itemgetter

from ...common.errors import counted
from ..comparison import Comparison
from .agreement import agreement_sentences
from .document import Blocks, Row, Table
from .figures import simulated_and_real_figure
from .plotting import picture


def real_recordings(comparison: Comparison) -> Blocks:
    if not (real := comparison.real):
        return
    metric = comparison.metric
    tested = len(real.scores.of_repeat(0).scene)
    how_often = " in each repeat" if real.scores.repeat else ""
    yield (
        f"The same trained systems, with the same thresholds, were also tested on "
        f"{counted(tested, 'real recording')}{how_often}. No "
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
