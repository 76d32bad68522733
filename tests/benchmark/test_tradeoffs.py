"""Recall against false alarms, and delay."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import rows

from sedbench.benchmark import FrameScores, evaluate, tradeoffs
from sedbench.benchmark.harness.decoder import tune
from sedbench.benchmark.metrics.tradeoff import Goals
from sedbench.common import SedbenchError
from sedbench.study import analyze, crossval, run, score, simulate


def at_each_threshold(reference, values):
    """(hits, false alarms), by trying every threshold."""
    for threshold in np.unique(list(values.values())):
        found = {}
        for clip, own in values.items():
            edges = np.flatnonzero(np.diff(np.array(own) >= threshold, prepend=0, append=0))
            found[clip] = [(on, off, "a") for on, off in edges.reshape(-1, 2)]
        counts = evaluate(reference, found, dtc=0.4, gtc=0.6).by_class("intersection")
        yield int(counts.tp.sum()), int(counts.fp.sum())


@given(st.lists(st.lists(st.integers(0, 9), min_size=30, max_size=30), min_size=2, max_size=2))
def test_the_figures_are_those_of_trying_every_threshold(values):
    reference = {"x": [(2, 5, "a"), (7, 8, "a"), (20, 26, "a")], "y": [(10, 13, "a")]}
    values = dict(zip("xy", values))
    scores = {c: FrameScores(np.array(own, float)[:, None], 1, ["a"]) for c, own in values.items()}
    found = tradeoffs(reference, scores, dtc=0.4, gtc=0.6)["a"]
    points = [(0, 0), *at_each_threshold(reference, values)]
    for alarms in 0, 2, 5:  # the audio lasts a minute
        assert found.recall_at(60 * alarms) == max(h for h, f in points if f <= alarms) / 4
    for hits in 1, 3:
        least = min((60 * f for h, f in points if h >= hits), default=np.inf)
        assert found.false_alarms_at(hits / 4) == pytest.approx(least)
    best = [max((h / (h + f) for h, f in points if h >= n), default=0) for n in range(1, 5)]
    assert found.average_precision() == pytest.approx(np.mean(best))


def peaks(seed):
    """An hour with 300 events, and 600 other peaks that are lower on average."""
    random = np.random.default_rng(seed)
    values = np.zeros((900, 4, 1))
    values[:, 1, 0] = np.r_[random.normal(6, 1, 300), random.normal(4, 1, 600)]
    return FrameScores(values.reshape(-1, 1), 1, ["a"]), [
        (4 * n + 1, 4 * n + 2, "a") for n in range(300)
    ]


def test_average_precision_agrees_with_scikit_learn():
    from sklearn.metrics import precision_recall_curve

    scores, truth = peaks(0)
    precision, recall, _ = precision_recall_curve(np.arange(900) < 300, scores.values[1::4, 0])
    expected = -np.diff(recall) @ np.maximum.accumulate(precision)[:-1]
    found = tradeoffs({"x": truth}, {"x": scores})["a"]
    assert found.average_precision() == pytest.approx(expected)


def test_tuning_meets_its_goal():
    scores, truth = peaks(1)

    def tuned(metric, goals):
        found = tune([scores], [truth], metric, goals=goals).events(scores, 3600)
        counts = evaluate(truth, found).by_class("intersection")
        return counts.tp.item() / 300, counts.fp.item()

    of_events, others = np.split(scores.values[1::4, 0], [300])
    recall, alarms = tuned("recall_at_budget", Goals(false_alarm_budget=10))
    assert alarms <= 10
    assert recall == np.mean(of_events > np.sort(others)[-11])
    recall, alarms = tuned("false_alarms_at_recall", Goals(wanted_recall=0.9))
    assert recall >= 0.9
    assert alarms == np.sum(others >= np.sort(of_events)[30])


SYSTEMS = [
    {"name": "good", "spec": "mine.py:Bands"},
    {"name": "noisy", "spec": "mine.py:Lucky", "settings": {"noise": 600}, "memorises": False},
    {"name": "fixed", "spec": "mine.py:Fixed"},
]


def test_a_report_by_recall_says_how_much_audio_its_budget_needs(recipe, workspace):
    table = recipe | {"detectors": SYSTEMS, "metric": "recall_at_budget", "false_alarm_budget": 100}
    result = run(table, "out", jobs=1)
    assert result.report.comparison.ranked == ["good", "noisy", "fixed"]
    text = result.report.ranking_text()
    assert "lasts 96 s, in which 100 false alarms an hour allow only 2" in text
    assert "would take 0.1 hours" in text
    assert "fixed ever reported only 1 of the 3 classes (beep)" in text
    of_classes = [
        r for r in rows(Path("out/report/tables/tradeoffs.csv")) if r["system"] == "noisy"
    ]
    values = np.array(
        [[float(r[f"recall_at_budget{end}"]) for end in ("_low", "", "_high")] for r in of_classes]
    )
    assert values[:, 1].mean() == pytest.approx(result.summary["noisy"]["recall_at_budget"])
    assert (np.diff(values) >= 0).all() and (values[:, 0] < values[:, 2]).any()
    [fixed] = [
        row
        for row in rows(Path("out/report/tables/operating_points.csv"))
        if (row["system"], row["label"]) == ("fixed", "beep")
    ]
    alarms = sum(
        int(r["intersection_fp"])
        for r in rows(Path("out/class_scores.csv"))
        if r["system"] == "fixed"
    )
    assert float(fixed["false_alarms"]) == pytest.approx(alarms * 3600 / 96)
    assert Path("out/report/figures/precision_recall.pdf").exists()

    by_rate = analyze("out", "by_rate", metric="false_alarms_at_recall")
    assert by_rate.comparison.metric.better == "lower"
    assert by_rate.comparison.ranked[0] == "good"
    assert "fixed is not ranked" in by_rate.ranking_text()


def test_crossval_compares_by_average_precision_on_some_classes(recipe, workspace, no_report):
    scenes = simulate(recipe | {"ebr": 12}, "sets", jobs=1)["test"]
    settings = {"metric": "average_precision", "scored_classes": ["BEEP"], "folds": 2, "repeats": 2}
    result = crossval(scenes, "out", detectors=SYSTEMS, jobs=1, **settings)
    assert result.report.comparison.ranking[0][1:3] == ("good", pytest.approx(1))
    assert {row["label"] for row in rows(Path("out/class_scores.csv"))} == {"beep"}


def test_some_classes_can_be_scored_with_no_new_training(recipe, workspace, no_report):
    table = recipe | {"detectors": SYSTEMS[1:]}
    run(table, "out", jobs=1)
    by_class = score("out/scenes/test", "out/detections/noisy", per_class=True)
    Path("calls.txt").unlink()
    some = run(table, "out", scored_classes=["hiss", "beep"], jobs=1).summary["noisy"]
    assert not Path("calls.txt").exists()
    expected = np.mean([by_class[f"noisy/{label}"]["onset_f"] for label in ("hiss", "beep")])
    assert some["onset_f_macro"] == pytest.approx(expected)
    again = score("out/scenes/test", "out/detections/noisy", classes=["hiss", "beep"])["noisy"]
    assert again["onset_f_macro"] == some["onset_f_macro"]
    with pytest.raises(SedbenchError, match=r"no class 'his'\. Did you mean 'hiss'"):
        run(table, "out", scored_classes="his")
    assert json.loads(Path("out/run.json").read_text())["recipe"]["scored_classes"]


def test_the_delay_is_not_cut_off_by_the_collar(tmp_path):
    header = "filename,onset,offset,label\n"
    truth = "a,1,3,dog\na,10,11,dog\na,20,21,dog\nb,5,6,dog\nb,5,9,cat\nb,30,31,cat\n"
    # Late by 0.9 s and 1.5 s, too late, early, late by 3 s, and of another class.
    found = "a,1.9,2,dog\na,2.5,3,dog\na,11.5,12,dog\na,22.5,23,dog\n"
    found += "b,4,6,dog\nb,8,9,cat\nb,30,31,dog\n"
    (tmp_path / "truth.csv").write_text(header + truth)
    (tmp_path / "late.csv").write_text(header + found)
    score(tmp_path / "truth.csv", tmp_path / "late.csv", tmp_path / "scores")
    analyze(tmp_path / "scores", tmp_path / "report")
    delays = rows(tmp_path / "report" / "tables" / "class_delays.csv")
    assert [(r["label"], r["events"], r["detected"], float(r["median"])) for r in delays] == [
        ("cat", "2", "1", 3),
        ("dog", "4", "3", 0.9),
    ]
