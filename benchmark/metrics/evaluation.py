"""A system's events against the reference, by every kind of metric."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.errors import SedbenchError, suggestion
from ...common.events import OUTCOMES, Event, EventTable, Indices
from ...common.measures import KINDS
from ...common.units import Seconds
from .collars import pairs_by_onset, with_near_offsets
from .counts import Counts, Measures
from .inputs import Events, as_table
from .intersections import count_intersections
from .matching import Pairs, best_pairs, most_pairs
from .pairing import align
from .segments import count_segments
from .timeline import lane_width, to_ticks
from .tolerances import Tolerances
from .totals import Metrics, Totals, measure_groups, metric_rows
from .tracks import Tracks
from .unknown import without_unknown

_DEFAULTS = Tolerances()


class Match(NamedTuple):
    clip: str
    outcome: str
    """One of OUTCOMES."""
    reference: Event | None
    estimate: Event | None


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` counted. The two tables share their clips and classes."""

    reference: EventTable
    estimate: EventTable
    rules: Tolerances
    tracks: Tracks
    counts: dict[str, Counts]
    """By kind, for each track."""
    substitutions: dict[str, Indices]
    """By kind, for each file."""
    pairs: dict[str, Pairs]
    """By kind, the hits and substitutions."""

    def totals(self) -> Totals:
        by_class = {kind: self.by_class(kind) for kind in self.counts}
        substitutions = {kind: n.sum(keepdims=True) for kind, n in self.substitutions.items()}
        return Totals(self.reference.labels, self.rules, by_class, substitutions)

    def pooled(self) -> Metrics:
        """The metrics of the counts summed over all files."""
        return self.totals().pooled()

    def per_class(self) -> dict[str, Metrics]:
        """The metrics of each class, pooled over files."""
        return self.totals().per_class()

    def per_file(self) -> dict[str, Metrics]:
        return dict(zip(self.reference.files, metric_rows(self.file_measures())))

    def file_measures(self) -> Measures:
        """Each metric as an array over the files."""
        files = len(self.reference.files)
        return measure_groups(self.counts, self.substitutions, self.tracks.file, files, self.rules)

    def by_class(self, kind: str) -> Counts:
        """The counts of each class, pooled over files."""
        _check_kinds([kind], list(self.counts))
        return self.counts[kind].sum_by(self.tracks.label, len(self.reference.labels))

    def confusions(self, kind: str = "onset") -> dict[tuple[str | None, str | None], int]:
        """How often each (reference, estimated) label was paired. None marks the absent side."""
        wanted, found = self.paired_rows(kind)
        names = [*self.reference.labels, None]
        absent = len(names) - 1
        cells = Counter(
            zip(
                np.append(self.reference.label, absent)[wanted].tolist(),
                np.append(self.estimate.label, absent)[found].tolist(),
            )
        )
        return {(names[row], names[column]): n for (row, column), n in sorted(cells.items())}

    def matches(self, kind: str = "onset") -> Iterator[Match]:
        """Every hit, substitution, miss and false alarm, by file and time."""
        file, outcome, (wanted, found) = self.match_rows(kind)
        return map(
            Match,
            map(self.reference.files.__getitem__, file.tolist()),
            map(OUTCOMES.__getitem__, outcome.tolist()),
            _events(self.reference, wanted),
            _events(self.estimate, found),
        )

    def match_rows(self, kind: str) -> tuple[Indices, Indices, Pairs]:
        """The same as arrays: the file, the place among OUTCOMES, and the rows of both sides."""
        wanted, found = pairs = self.paired_rows(kind)
        file = np.maximum(
            np.append(self.reference.file, 0)[wanted], np.append(self.estimate.file, 0)[found]
        )
        onset = np.append(self.estimate.onset, 0)[found]
        onset[wanted >= 0] = self.reference.onset
        label = np.append(self.reference.label, 0)[wanted], np.append(self.estimate.label, 0)[found]
        errors = {
            "false_alarm": wanted < 0,
            "miss": found < 0,
            "substitution": label[0] != label[1],
        }
        outcome = np.select(list(errors.values()), list(map(OUTCOMES.index, errors)))
        order = np.lexsort((onset, file))
        return file[order], outcome[order], pairs.select(order)

    def paired_rows(self, kind: str) -> Pairs:
        """Each reference row with its partner, then the false alarms. An absent side is -1."""
        _check_kinds([kind], list(self.pairs))
        pairs = self.pairs[kind]
        partner = np.full(len(self.reference), -1)
        partner[pairs.reference] = pairs.estimate
        unpaired = np.delete(np.arange(len(self.estimate)), pairs.estimate)
        return Pairs(np.arange(len(partner)), partner).join(
            Pairs(np.full(len(unpaired), -1), unpaired)
        )


def evaluate(
    reference: Events,
    estimate: Events,
    *,
    collar: Seconds = _DEFAULTS.collar,
    offset_ratio: float = _DEFAULTS.offset_ratio,
    segment: Seconds = _DEFAULTS.segment,
    dtc: float = _DEFAULTS.dtc,
    gtc: float = _DEFAULTS.gtc,
    convention: str = _DEFAULTS.convention,
    kinds: Sequence[str] = KINDS,
) -> Evaluation:
    """Score estimated events that are held in memory.

    Args:
        reference: One clip's (onset, offset, label) rows, a dict of those by clip, or a DataFrame.
        estimate: A system's events in one of those forms. A clip that it lacks has no detections.
        collar: How many seconds an onset may be off.
        offset_ratio: By what share of an event's length its offset may be off.
        segment: The seconds of one segment.
        dtc: The share of a detection that events must cover.
        gtc: The share of an event that detections must cover.
        convention: "exact", or "sed_eval" to get the F-scores of that library.
        kinds: The kinds of metric to count. Leaving some out saves time.

    Returns:
        The counts, which give the metrics pooled, for each class or for each clip.

    Example:
        evaluate([(0.5, 1.2, "cough")], [(0.6, 1.3, "cough")]).pooled()["onset_f"]
    """
    rules = Tolerances(collar, offset_ratio, segment, dtc, gtc, convention)
    kinds = [kinds] if isinstance(kinds, str) else kinds
    _check_kinds(kinds, KINDS)
    wanted, found = map(
        _in_order, align(as_table(reference, is_reference=True), as_table(estimate))
    )
    found = without_unknown(wanted, found)
    tracks = Tracks.of(wanted, found)
    events = tracks.count(tracks.of_reference), tracks.count(tracks.of_estimate)
    result = Evaluation(wanted, found, rules, tracks, {}, {}, {})
    for kind, candidates in _candidates(wanted, found, (wanted.file, found.file), rules, kinds):
        is_hit = wanted.label[candidates.reference] == found.label[candidates.estimate]
        result.pairs[kind] = pairs = best_pairs(candidates, is_hit)
        is_hit = wanted.label[pairs.reference] == found.label[pairs.estimate]
        hits, swapped = pairs.reference[is_hit], pairs.reference[~is_hit]
        result.counts[kind] = Counts(tracks.count(tracks.of_reference[hits]), *events)
        result.substitutions[kind] = np.bincount(wanted.file[swapped], minlength=len(wanted.files))
    if "segment" in kinds:
        counts, result.substitutions["segment"] = count_segments(wanted, found, tracks, rules)
        result.counts["segment"] = counts
    if "intersection" in kinds:
        result.counts["intersection"] = count_intersections(wanted, found, tracks, rules)
    return result


def metric_names() -> list[str]:
    return list(evaluate([], []).pooled())


def count_by_class(
    reference: EventTable, estimate: EventTable, kind: str, rules: Tolerances = _DEFAULTS
) -> Counts:
    """Counts by label, pooled over files, at the least cost.

    The tables must share their `files` and `labels`.
    """
    labels = len(reference.labels)
    lanes = reference.file * labels + reference.label, estimate.file * labels + estimate.label
    for _, candidates in _candidates(reference, estimate, lanes, rules, [kind]):
        events = reference.label[most_pairs(candidates).reference], reference.label, estimate.label
        return Counts(*(np.bincount(label, minlength=labels) for label in events))
    _check_kinds([kind], KINDS)
    tracks = Tracks.of(reference, estimate)
    if kind == "segment":
        counts, _ = count_segments(reference, estimate, tracks, rules)
    else:
        counts = count_intersections(reference, estimate, tracks, rules)
    return counts.sum_by(tracks.label, labels)


def _candidates(
    reference: EventTable,
    estimate: EventTable,
    lanes: tuple[Indices, Indices],
    rules: Tolerances,
    kinds: Sequence[str],
) -> Iterator[tuple[str, Pairs]]:
    """For each of the kinds that match events one to one, the pairs that it allows."""
    if "onset" in kinds or "event" in kinds:
        pairs = pairs_by_onset(reference, estimate, lanes, rules)
        if "onset" in kinds:
            yield "onset", pairs
        if "event" in kinds:
            yield "event", with_near_offsets(pairs, reference, estimate, rules)


def _check_kinds(kinds: Sequence[str], known: Sequence[str]) -> None:
    for kind in kinds or [""]:
        if kind not in known:
            raise SedbenchError(f"'{kind}' is not among the kinds.{suggestion(kind, known)}")


def _in_order(events: EventTable) -> EventTable:
    """Sorted by file, onset, offset and label, so that row order cannot decide a tie."""
    onset = to_ticks(events.onset)
    position = events.file * lane_width(len(events.files), onset) + onset
    order = np.argsort(position)
    # Sorting by several keys is slow, and few events need it.
    gaps = np.diff(position[order], prepend=-1, append=-1)
    tied = np.flatnonzero((gaps[:-1] == 0) | (gaps[1:] == 0))
    rows = order[tied]
    order[tied] = rows[np.lexsort((events.label[rows], events.offset[rows], position[rows]))]
    return events.select(order)


def _events(events: EventTable, rows: Indices) -> Iterator[Event | None]:
    present = events.select(rows[rows >= 0])
    labels = map(events.labels.__getitem__, present.label.tolist())
    each = map(Event, present.onset.tolist(), present.offset.tolist(), labels)
    return (next(each) if row >= 0 else None for row in rows.tolist())
