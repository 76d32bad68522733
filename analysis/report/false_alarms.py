"""The section on what each system finds, and at what cost in false alarms."""

import math
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from ...common.measures import ALARMS_FOR_A_RATE, TRADEOFF_METRICS
from ...common.runtime.progress import rough_time
from ..comparison import Comparison
from ..tradeoffs import Figure, Tradeoffs
from .document import Blocks, Row, Table
from .wording import fixed

_MOST_CLASSES_DRAWN = 12
_MOST_ROWS_UNFOLDED = 12


def false_alarms(comparison: Comparison, prefix: str = "") -> Blocks:
    """`prefix` sets the names of its files apart from those of another test."""
    if not (found := Tradeoffs.of(comparison)):
        return
    rules = comparison.run.tolerances
    assert rules
    yield (
        f"Here an event is found if detections of its class cover {100 * rules.gtc:g} % of it. A "
        f"detection is a false alarm if less than {100 * rules.dtc:g} % of it lies on such events. "
        "Rates are for each class. " + " ".join(_too_short(found))
    )
    place = {system: place for place, system in enumerate(comparison.ranked)}
    keys = sorted(found.swept, key=lambda key: (key[1], place[key[0]]))
    names = {"Class": itemgetter("label"), "System": itemgetter("system")}
    folded = len(keys) > _MOST_ROWS_UNFOLDED
    yield Table(
        f"{prefix}tradeoffs",
        "For each class, what a system gives at the threshold that is best on this test, with 95 % "
        "intervals. A system that returns events has only one threshold.",
        [_row(key, found.swept[key]) for key in keys],
        names
        | {
            "Average precision (%)": lambda row: _shown(row, "average_precision", 100),
            f"Recall (%) at {found.false_alarm_budget:g} false alarms an hour": lambda row: _shown(
                row, "recall_at_budget", 100
            ),
            f"False alarms an hour at {100 * found.wanted_recall:g} % recall": lambda row: _shown(
                row, "false_alarms_at_recall", 1
            ),
        },
        folded,
    )
    if tuned := [(key, *found.as_tuned[key]) for key in keys if key in found.as_tuned]:
        yield Table(
            f"{prefix}operating_points",
            "For each class, what a system gives at its own threshold, which was chosen without "
            "this test. The 95 % intervals are Poisson's, and are too narrow if alarms come in "
            "bursts, or if scenes share their layouts.",
            [_row(key, {"false_alarms": rate}) | {"recall": recall} for key, recall, rate in tuned],
            names
            | {
                "Recall (%)": lambda row: fixed(100 * row["recall"], 1),
                "False alarms an hour": lambda row: _shown(row, "false_alarms", 1),
            },
            folded,
        )
    yield from _curves(comparison, prefix)


def goal_sentences(comparison: Comparison) -> Iterator[str]:
    """Sentences for the methods paragraph, if the report's metric is one of false alarms."""
    if comparison.metric.name in TRADEOFF_METRICS and (found := Tradeoffs.of(comparison)):
        if comparison.metric.name == "recall_at_budget":
            yield f"The budget was {found.false_alarm_budget:g} false alarms per class and hour."
        if comparison.metric.name == "false_alarms_at_recall":
            yield f"The wanted recall was {100 * found.wanted_recall:g} % for each class."
        yield "Each class had the threshold that was best on the test, and classes were averaged."


def rate_warnings(comparison: Comparison) -> Iterator[str]:
    """A warning if the report's metric rests on too few false alarms."""
    name = comparison.metric.name
    tests = ("The test audio", comparison), ("The real test audio", comparison.real)
    for what, test in tests if name in TRADEOFF_METRICS else ():
        if not (test and (found := Tradeoffs.of(test))):
            continue
        if name == "recall_at_budget":
            yield from _too_short(found, what)
        elif name == "false_alarms_at_recall":
            best = test.ranking[0]
            rate = best.mean or 1 / found.hours
            if needed := found.hours_needed(rate):
                yield (
                    f"{what} lasts {_time(found.hours)}, which is too short for a rate as low as "
                    f"that of {best.system}. It would take at least {needed:.2g} hours."
                )


def _too_short(found: Tradeoffs, what: str = "The test audio") -> Iterator[str]:
    budget = found.false_alarm_budget
    if needed := found.hours_needed(budget):
        hours = "hour" if needed == 1 else "hours"
        yield (
            f"{what} lasts {_time(found.hours)}, in which {budget:g} false alarms an hour allow "
            f"only {math.floor(budget * found.hours + 1e-9)}. To support that rate with "
            f"{ALARMS_FOR_A_RATE} alarms would take {needed:.3g} {hours}."
        )


def _time(hours: float) -> str:
    return rough_time(3600 * hours)


def _row(key: tuple[str, str], figures: dict[str, Figure]) -> dict[str, object]:
    row: dict[str, object] = {"system": key[0], "label": key[1]}
    for name, (value, low, high) in figures.items():
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row


def _shown(row: Row, name: str, scale: int) -> str:
    if math.isinf(row[name]):
        return "not reached"
    most = 100 if scale == 100 else math.inf
    value, low, high = (min(scale * row[name + end], most) for end in ("", "_low", "_high"))
    upper = "not reached" if math.isinf(high) else fixed(high, 1)
    return fixed(value, 1) + ("" if math.isnan(low) else f" ({fixed(low, 1)} to {upper})")


def _curves(comparison: Comparison, prefix: str) -> Blocks:
    table = comparison.run.table("tradeoff_curves.csv", comparison.ranked, every_repeat=False)
    if table is None:
        return
    points = np.stack([table.numbers("recall"), table.numbers("precision")])
    system, label = np.array(table.texts("system")), np.array(table.texts("label"))
    labels = sorted(set(label.tolist()))
    curves = {
        name: {own: points[:, (label == name) & (system == own)] for own in comparison.ranked}
        for name in labels[:_MOST_CLASSES_DRAWN]
    }
    caption = "Precision against recall for each class, as the threshold falls."
    if comparison.is_repeated:
        caption += " This is the first repeat."
    if len(labels) > len(curves):
        caption += f" Only {len(curves)} classes are drawn. tradeoff_curves.csv has them all."
    # The warnings above are needed without a report too, and matplotlib is slow to import.
    from .figures import tradeoff_figure
    from .plotting import picture

    yield picture(f"{prefix}precision_recall", caption, tradeoff_figure(comparison.ranked, curves))
