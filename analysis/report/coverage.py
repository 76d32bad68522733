"""Systems that can output only some of a study's classes."""

from collections.abc import Iterator

from ...common.errors import listing
from ...common.labels import name_key
from ..comparison import Comparison
from ..inputs.class_counts import class_mean, measured
from ..metric import Metric
from .wording import joined


def partial_systems(comparison: Comparison) -> Iterator[str]:
    """A warning for each system that lacks classes, with all scores on the classes that it has."""
    scores, counts = comparison.scores, comparison.counts
    if not counts:
        return
    labels, totals = counts.pooled(scores)
    metric = Metric.of(f"{counts.kind}_f_macro", 0, 1)
    for system in comparison.ranked:
        scored, verb = _scored_classes(comparison, system), "can output"
        if not scored:  # of a system that returns events, only its answers tell
            answers = totals[scores.systems.index(system), :, :2].sum(axis=1)
            scored = {name_key(name) for name, n in zip(labels, answers) if n}
            verb = "ever reported"
        own = [index for index, label in enumerate(labels) if name_key(label) in scored]
        if 0 < len(own) < len(labels):
            values = dict(zip(scores.systems, class_mean(measured("f", totals[:, own])).tolist()))
            others = [
                f"{metric.score(values[name])} for {name}"
                for name in comparison.ranked
                if name != system
            ]
            against = f", against {joined(others)}" if others else ""
            yield (
                f"{system} {verb} only {len(own)} of the {len(labels)} classes "
                f"({listing(labels[index] for index in own)}), and is ranked as missing all "
                f"other events. On its own classes, pooled over all files, its {metric.title} is "
                f"{metric.score(values[system])}{against}."
            )


def _scored_classes(comparison: Comparison, system: str) -> set[str]:
    """A decoder has a threshold for each."""
    return {
        name_key(label)
        for decoder in comparison.run.info.decoders_of(system)
        for label in decoder.get("thresholds", ())
    }
