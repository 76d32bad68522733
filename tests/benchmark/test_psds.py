"""PSDS against a count at every threshold, written straight from its definition."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest

from sedbench.benchmark.frame_scores import FrameScores
from sedbench.benchmark.metrics import SCENARIOS, Scenario, psds, psds_from_operating_points
from sedbench.common.errors import SedbenchError

HOP = 0.25


def random_case(seed, labels):
    """Times are whole frames in the reference, which may overlap within a class."""
    rng = np.random.default_rng(seed)
    reference, scores = {}, {}
    for clip in "xyz":
        frames = int(rng.integers(1, 70))
        onsets = rng.integers(frames, size=rng.integers(len(labels), 10))
        events = [
            (on, on + rng.integers(1, 9), labels[i % len(labels)]) for i, on in enumerate(onsets)
        ]
        values = rng.integers(-4, 4, (frames, len(labels))).astype(np.float32)
        for on, off, label in events:
            values[on:off, labels.index(label)] += rng.integers(8)
        reference[clip], scores[clip] = events, values
    return reference, scores


def runs(active):
    groups = groupby(range(len(active)), active.__getitem__)
    return [set(frames) for is_on, frames in groups if is_on]


def merged(events, label):
    spans = []
    for on, off, _ in sorted(event for event in events if event[2] == label):
        if spans and on in spans[-1]:
            spans[-1].update(range(on, off))
        else:
            spans.append(set(range(on, off)))
    return spans


def covers(spans, span, share):
    return len(span & set().union(*spans)) >= share * len(span) - 1e-9


def brute_force(reference, scores, labels, hours, scenario):
    truth = {k: {clip: merged(events, k) for clip, events in reference.items()} for k in labels}
    class_hours = {
        k: sum(len(s) for of in truth[k].values() for s in of) * HOP / 3600 for k in labels
    }
    points = {label: [(0, 0)] for label in labels}
    for column, label in enumerate(labels):
        others = [other for other in labels if other != label]
        for threshold in np.unique(np.concatenate(list(scores.values()))):
            hits = efpr = 0
            for clip, wanted in truth[label].items():
                found = runs(scores[clip][:, column] >= threshold)
                relevant = [span for span in found if covers(wanted, span, scenario.dtc)]
                hits += sum(covers(relevant, span, scenario.gtc) for span in wanted)
                for span in (span for span in found if span not in relevant):
                    rates = [
                        covers(truth[k][clip], span, scenario.cttc) / class_hours[k] for k in others
                    ]
                    efpr += 1 / hours + scenario.alpha_ct * sum(rates) / max(1, len(others))
            points[label].append((efpr, hits / sum(map(len, truth[label].values()))))
    corners = {efpr for of_class in points.values() for efpr, _ in of_class}
    corners = [*sorted(efpr for efpr in corners if efpr < scenario.max_efpr), scenario.max_efpr]
    tpr = np.array(
        [[max(t for e, t in of if e <= x) for x in corners[:-1]] for of in points.values()]
    )
    etpr = np.maximum(tpr.mean(axis=0) - scenario.alpha_st * tpr.std(axis=0), 0)
    return etpr @ np.diff(corners) / scenario.max_efpr


def in_seconds(reference):
    return {c: [(on * HOP, off * HOP, k) for on, off, k in rows] for c, rows in reference.items()}


@pytest.mark.parametrize("labels", ["a", "abc"])
@pytest.mark.parametrize("seed", range(15))
def test_frame_scores_and_operating_points_equal_the_definition(seed, labels):
    reference, scores = random_case(seed, labels)
    scenarios = SCENARIOS | {"own": Scenario(0.3, 0.5, 0.5, alpha_ct=1, alpha_st=0.5, max_efpr=900)}
    durations = dict.fromkeys(reference, 120.0)
    expected = {n: brute_force(reference, scores, labels, 0.1, s) for n, s in scenarios.items()}
    frames = {clip: FrameScores(values, HOP, labels) for clip, values in scores.items()}
    assert psds(in_seconds(reference), frames, durations, scenarios).pooled() == pytest.approx(
        expected
    )

    def output(threshold):
        return {
            clip: [
                (min(span), max(span) + 1, label)
                for column, label in enumerate(labels)
                for span in runs(values[:, column] >= threshold)
            ]
            for clip, values in scores.items()
        }

    thresholds = np.random.default_rng(seed).permutation(range(-4, 40))
    points = [in_seconds(output(threshold)) for threshold in thresholds]
    result = psds_from_operating_points(in_seconds(reference), points, durations, scenarios)
    assert result.pooled() == pytest.approx(expected)


def test_copies_of_a_set_on_another_scale_score_as_the_set_does():
    reference, scores = random_case(3, "abc")
    once = psds(
        in_seconds(reference),
        {clip: FrameScores(values, HOP, "abc") for clip, values in scores.items()},
        dict.fromkeys(reference, 60),
    )
    names = [(f"{clip}{copy}", clip) for copy in range(2000) for clip in reference]
    with np.errstate(divide="ignore"):
        scaled = {clip: np.log(values[:, ::-1] + 4) for clip, values in scores.items()}
    many = psds(
        in_seconds({name: reference[clip] for name, clip in names}),
        {f"{name}.wav": FrameScores(scaled[clip], HOP, "CBA") for name, clip in names[::-1]},
        {name: 60 for name, _ in names},
    )
    assert 0 < once.pooled()["psds1"] < 1
    assert many.pooled() == pytest.approx(once.pooled())


def test_curve_of_one_class_from_uneven_frames():
    table = pd.DataFrame({"onset": [0, 1, 3, 10, 11, 20, 22], "offset": [1, 3, 10, 11, 20, 22, 72]})
    table["dog"] = [0, 0.9, 0, 0.8, 0, 0.7, 0]
    result = psds([(1, 3, "dog"), (20, 22, "dog")], {"street": table})
    # One false alarm in 72 s is 50 an hour, and the second dog comes only after it.
    assert result.curves["psds1"].efpr.tolist() == [0, 50, 100]
    assert result.curves["psds1"].etpr.tolist() == [0.5, 1, 1]
    assert result.per_class()["dog"]["psds1"] == result.pooled()["psds1"] == 0.75


def test_classes_are_those_of_the_reference():
    scores = {"x": FrameScores(np.array([[1, 0], [0, 1]]), 1, ["dog", "owl"])}
    result = psds({"x": [(0, 1, "dog"), (1, 2, "cat")]}, scores)
    assert {label: of["psds1"] for label, of in result.per_class().items()} == {"cat": 0, "dog": 1}
    assert psds({"x": []}, scores).pooled() == {"psds1": None, "psds2": None}


ONES = FrameScores(np.ones((4, 1)), 0.5, ["dog"])


@pytest.mark.parametrize(
    ("scores", "durations", "message"),
    [
        ({}, None, "no frame scores for the clips x"),
        ({"x": ONES, "y": ONES}, None, "no clip y"),
        ({"x": ONES}, {"y": 2}, "no duration for the clips x"),
        ({"x": ONES}, {"x": 0}, "cannot last"),
        ({"x": ONES._replace(values=np.array([[1], [np.nan]]))}, None, "x: frame 1: .* NaN"),
        ({"x": ONES._replace(labels=["dog", "cat"])}, None, "2 labels"),
        ({"x": ONES._replace(hop=0)}, None, "hop"),
        ({"x": np.ones((4, 1))}, None, "expected FrameScores"),
    ],
)
def test_bad_input_is_refused(scores, durations, message):
    with pytest.raises(SedbenchError, match=message):
        psds({"x": [(0, 1, "dog")]}, scores, durations)


@pytest.mark.parametrize("seed", range(3))
def test_leaving_out_the_thresholds_past_the_highest_rate_changes_nothing(seed):
    """They are left out only where the durations are known from the start."""
    rng, reference, scores = np.random.default_rng(seed), {}, {}
    for clip in map(str, range(300)):
        values, onset, column = rng.normal(size=(400, 2)), int(rng.integers(380)), int(clip) % 2
        values[onset : onset + 20, column] += rng.uniform(2, 7)
        reference[clip] = [(onset / 50, (onset + 20) / 50, "ab"[column])]
        scores[clip] = FrameScores(values.round(2), 0.02, ["a", "b"])
    whole = psds(reference, scores).pooled()
    assert min(whole.values()) > 0.1
    assert psds(reference, scores, dict.fromkeys(scores, 8)).pooled() == pytest.approx(whole)
