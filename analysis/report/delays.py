"""The section on how soon events are detected."""

from operator import itemgetter

import numpy as np

from ..arrays import Floats
from ..comparison import Comparison
from ..delays import detection_delays, median_interval
from ..inputs.matches import Matches
from .document import Blocks, Row, Table
from .wording import fixed


def delays(comparison: Comparison, matches: Matches | None) -> Blocks:
    if matches is None or np.isnan((found := detection_delays(matches)).seconds).all():
        return
    by_system, by_class = [], []
    for name, system in zip(comparison.ranked, comparison.order):
        own = found.system == system
        detected = own & ~np.isnan(found.seconds)
        subjects = comparison.scores.subject.codes[found.scene[detected]]
        low, high = median_interval(found.seconds[detected], subjects)
        by_system.append({"system": name, **_figures(found.seconds[own]), "low": low, "high": high})
        labels, seconds = found.label[own], found.seconds[own]
        by_class += [
            {"system": name, "label": matches.labels[label], **_figures(seconds[labels == label])}
            for label in np.unique(labels)
        ]
    shown = {
        "Detected (%)": lambda row: fixed(100 * row["detected"] / max(row["events"], 1), 1),
        "Median (s)": lambda row: fixed(row["median"], 3),
        "9 in 10 within (s)": lambda row: fixed(row["percentile_90"], 3),
    }
    yield Table(
        "delays",
        "The delay from an event's onset to the onset of its first detection, among the events "
        "that were detected at all. The collar does not limit it, and an early detection counts as "
        "0. The time that a system takes to decide is not included."
        + (" This is the first repeat." if comparison.is_repeated else ""),
        by_system,
        {"System": itemgetter("system"), **shown, "95 % interval of the median": _interval},
    )
    names = {"System": itemgetter("system"), "Class": itemgetter("label")}
    yield Table("class_delays", "The delay for each class.", by_class, names | shown, folded=True)


def _figures(seconds: Floats) -> Row:
    detected = seconds[~np.isnan(seconds)]
    median, late = np.quantile(detected, [0.5, 0.9]).tolist() if len(detected) else [np.nan] * 2
    return {
        "events": len(seconds),
        "detected": len(detected),
        "median": median,
        "percentile_90": late,
    }


def _interval(row: Row) -> str:
    return "" if np.isnan(row["low"]) else f"{fixed(row['low'], 3)} to {fixed(row['high'], 3)}"
