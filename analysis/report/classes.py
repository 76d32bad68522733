"""The section on classes: which are hard, and which are taken for which."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from ...common.measures import ratio
from ..arrays import Floats
from ..comparison import Comparison
from ..inputs.class_counts import class_mean, measured
from ..inputs.matches import Matches
from ..metric import Metric
from .document import Blocks, Table
from .matrices import classes_figure, confusions_figure
from .plotting import picture
from .result_tables import grid_table

_MOST_CLASSES_DRAWN = 50
_MOST_SYSTEMS_DRAWN = 20


def classes(comparison: Comparison, matches: Matches | None) -> Blocks:
    scores, counts = comparison.scores, comparison.counts
    if scores.is_of_classifiers:
        yield from _classification(comparison)
    if counts:
        metric = Metric.of(f"{counts.kind}_f", 0, 1)
        labels, totals = counts.pooled(scores)
        if labels:
            yield from _per_class(comparison, labels, measured("f", totals), metric)
    if matches:
        yield from _confusions(
            comparison,
            [*matches.labels, "(false alarm)"],
            [*matches.labels, "(missed)"],
            matches.confusions(len(scores.systems)),
            "What became of each class's events, matched by onset, as percentages of the row. The "
            "last row divides the false alarms among the classes."
            + (" This is the first repeat." if comparison.is_repeated else ""),
        )


def weakest_class(comparison: Comparison, matches: Matches | None) -> Blocks:
    """A sentence on the best system: its worst class, and its commonest confusion."""
    scores, best, confused = comparison.scores, comparison.order[0], None
    if scores.is_of_classifiers:
        labels, counts = _class_confusions(comparison)
        values, noun = ratio(counts[best].diagonal(), counts[best].sum(axis=1)), "an accuracy"
        confused = labels, counts[best]
    elif comparison.counts:
        labels, totals = comparison.counts.pooled(scores)
        values, noun = measured("f", totals[best]), "an F-score"
        confused = matches and (
            matches.labels,
            matches.confusions(len(scores.systems))[best, :-1, :-1],
        )
    else:
        return
    if len(labels) < 2 or not np.nanmin(values, initial=1) < 1:
        return
    worst = int(np.nanargmin(values))
    sentence = (
        f"The worst class of {comparison.ranked[0]} is {labels[worst]}, with {noun} of "
        f"{100 * values[worst]:.1f} %"
    )
    if confused:
        names, counts = confused[0], confused[1] * (1 - np.eye(len(confused[0])))
        truth, answer = np.unravel_index(counts.argmax(), counts.shape)
        sentence += (
            f", and its commonest confusion is to take {names[truth]} for {names[answer]}"
            if counts.any()
            else ", and it takes no class for another"
        )
    yield f"{sentence}."


def _classification(comparison: Comparison) -> Blocks:
    labels, counts = _class_confusions(comparison)
    accuracy = ratio(counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2))
    yield from _per_class(comparison, labels, accuracy, Metric.of("accuracy", 0, 1))
    caption = "Confusion matrices, as percentages of each class's files."
    yield from _confusions(comparison, labels, labels, counts, caption)


def _class_confusions(comparison: Comparison) -> tuple[list[str], Floats]:
    """A classifier's labels, and its counts [system, truth, answer]."""
    columns, models = comparison.scores.columns, comparison.scores.models
    labels = sorted({*columns.filled("label"), *columns.filled("predicted")})
    truth, answer = (columns.codes(name, labels)[models.rows] for name in ("label", "predicted"))
    counts = np.zeros((len(comparison.ranked), len(labels), len(labels)))
    np.add.at(counts, (models.system, truth, answer), 1)
    return labels, counts


def _per_class(comparison: Comparison, labels: list[str], values: Floats, metric: Metric) -> Blocks:
    values = values[comparison.order]
    means = class_mean(values.T)
    if np.nanmax(means, initial=0) > np.nanmin(means, initial=1):
        easy, hard = (
            f"{labels[at]} ({metric.score(means[at])})"
            for at in (np.nanargmax(means), np.nanargmin(means))
        )
        yield f"Averaged over systems, the easiest class is {easy}, and the hardest is {hard}."
    caption = f"The {metric.heading} of each class, pooled over all files."
    if len(labels) <= _MOST_CLASSES_DRAWN:
        yield picture("classes", caption, classes_figure(comparison.ranked, labels, values))
    columns = dict(zip(labels, values.T.tolist()))
    yield grid_table("classes", caption, comparison.ranked, columns, metric)


def _confusions(
    comparison: Comparison,
    rows: Sequence[str],
    columns: Sequence[str],
    counts: Floats,
    caption: str,
) -> Blocks:
    by_system = dict(zip(comparison.ranked, counts[comparison.order]))
    if len(rows) <= _MOST_CLASSES_DRAWN:
        drawn = dict(list(by_system.items())[:_MOST_SYSTEMS_DRAWN])
        caption += " Darker is more."
        if len(drawn) < len(by_system):
            caption += f" Only the best {len(drawn)} systems are drawn."
        yield picture("confusions", caption, confusions_figure(rows, columns, drawn))
    cells = [
        {"system": system, "reference": rows[i], "answer": columns[j], "count": int(matrix[i, j])}
        for system, matrix in by_system.items()
        for i, j in sorted(np.argwhere(matrix).tolist(), key=lambda at: -matrix[*at])
    ]
    shown = {key.capitalize(): itemgetter(key) for key in cells[0]}
    yield Table(
        "confusions", "Counts of confusions, the commonest first.", cells, shown, folded=True
    )
