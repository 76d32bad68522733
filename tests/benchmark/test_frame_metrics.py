"""mpAUC, the bootstrap of PSDS, and the smoothing that PSDS shares with the decoder."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from sedbench.analysis import compare
from sedbench.analysis.statistics.bootstrap import of_resamples
from sedbench.benchmark import FrameScores, mpauc, psds
from sedbench.benchmark.harness.decoder import Decoder
from sedbench.benchmark.metrics.frames import as_frames
from sedbench.benchmark.metrics.tolerances import Tolerances
from sedbench.benchmark.metrics.tradeoff import Goals
from sedbench.benchmark.scoring.frame_metrics import Scope, Sweeping
from sedbench.common.events import EventTable
from sedbench.common.resampling import FRAME_RESAMPLES, resampled_weights
from sedbench.study import score

LABELS, HOP = ["cat", "dog"], 0.25


def clips(count, random, skill=3.0, times=None):
    """The events and the frame scores of clips of 20 s. `times` are events to use again."""
    reference, scores = {}, {}
    for clip in (f"c{number:03}" for number in range(count)):
        starts = [(first + random.integers(25), label) for label in LABELS for first in (5, 45)]
        reference[clip] = times[clip] if times else [(s * HOP, (s + 6) * HOP, c) for s, c in starts]
        values = random.normal(size=(80, 2))
        for onset, offset, label in reference[clip]:
            values[int(onset / HOP) : int(offset / HOP), LABELS.index(label)] += random.normal(
                skill, 1
            )
        scores[clip] = FrameScores(values, HOP, LABELS)
    return reference, scores


def save(folder, reference, **systems):
    rows = [(f"{clip}.wav", *event) for clip, events in reference.items() for event in events]
    header = ["filename", "onset", "offset", "event_label"]
    pd.DataFrame(rows, columns=header).to_csv(folder / "truth.tsv", sep="\t", index=False)
    for name, scores in systems.items():
        (folder / name).mkdir()
        for clip, own in scores.items():
            edges = np.arange(81) * HOP
            table = {"onset": edges[:-1], "offset": edges[1:], **dict(zip(LABELS, own.values.T))}
            pd.DataFrame(table).to_csv(folder / name / f"{clip}.tsv", sep="\t", index=False)
    return folder / "truth.tsv", [folder / name for name in systems]


def test_mpauc_is_the_partial_area_that_scikit_learn_finds():
    reference, scores = clips(30, np.random.default_rng(0), skill=1.5)
    highest = np.concatenate([own.values.reshape(20, 4, 2).max(axis=1) for own in scores.values()])
    areas = []
    for column, label in enumerate(LABELS):
        truth = [
            any(on < second + 1 and off > second and own == label for on, off, own in events)
            for events in reference.values()
            for second in range(20)
        ]
        standardised = roc_auc_score(truth, highest[:, column], max_fpr=0.1)
        areas.append(0.05 + 0.95 * (2 * standardised - 1))  # undoes McClish's correction
    assert mpauc(reference, scores) == pytest.approx(np.mean(areas))


def test_mpauc_of_real_scores(data):
    """As sed_scores_eval 0.0.4 gives it where its sort happens to keep ties in order."""
    folder = data / "frame_scores"
    [values] = score(folder / "ground_truth.tsv", folder / "scores").values()
    assert values["mpauc"] == pytest.approx(0.7928648, abs=1e-7)


def test_each_resample_is_the_metric_of_the_clips_that_it_drew(tmp_path):
    reference, scores = clips(25, np.random.default_rng(1))
    score(*save(tmp_path, reference, mine=scores), tmp_path / "out")
    stored = pd.read_csv(tmp_path / "out/frame_metrics.csv").set_index("resample")
    weights = next(resampled_weights(25, FRAME_RESAMPLES)).astype(int)
    for number, counts in enumerate(weights[:8], 1):
        names = {f"{c}_{i}": c for c, count in zip(reference, counts) for i in range(count)}
        events, values = (
            {new: side[old] for new, old in names.items()} for side in (reference, scores)
        )
        exact = psds(events, values).pooled() | {"mpauc": mpauc(events, values)}
        assert stored.loc[number, list(exact)].to_dict() == pytest.approx(exact, abs=0.01)


def bootstrap_coverage(studies, count=40):
    """How often the interval of the difference between twins holds 0, for PSDS 1 and for mpAUC."""
    random, covered = np.random.default_rng(0), []
    for _ in range(studies):
        results = []
        reference, _ = clips(count, random)
        events = EventTable.from_events(reference)
        for _twin in "ab":
            _, scores = clips(count, random, times=reference)
            frames = (as_frames(clip, scores[clip]) for clip in events.files)
            sweeping = Sweeping(events, Scope.all_of(events, {}, True), Tolerances(), Goals())
            rows = sweeping.of_frame_scores(frames, None).rows
            results.append(np.array([row[3:] for row in rows], float))
        values = np.stack(results, axis=2)
        pairs = (of_resamples(["a", "b"], values[0, m], values[1:, m], count).pairs for m in (0, 2))
        covered.append([pair.low <= 0 <= pair.high for [pair] in pairs])
    return np.mean(covered, axis=0)


@pytest.mark.slow
def test_the_bootstraps_intervals_cover():
    assert min(bootstrap_coverage(60)) >= 0.9


def test_systems_are_compared_by_psds_overall_and_at_each_level(tmp_path):
    (reference, good), (_, poor) = (clips(24, np.random.default_rng(2), s) for s in (3.5, 1.5))
    room = {clip: "hall" if number % 3 else "booth" for number, clip in enumerate(reference)}
    pd.Series(room, name="room").to_csv(tmp_path / "rooms.csv", index_label="scene")
    paths = save(tmp_path, reference, good=good, poor=poor)
    score(*paths, tmp_path / "out", scenes=tmp_path / "rooms.csv")
    comparison = compare(tmp_path / "out", metric="PSDS1")
    assert comparison.ranked == ["good", "poor"]
    assert comparison.overall.pairs[0].differs
    assert comparison.ranking[0].mean == pytest.approx(psds(reference, good).pooled()["psds1"])
    booth = [{c: side[c] for c in room if room[c] == "booth"} for side in (reference, good)]
    assert comparison.per_level["room", "booth"].means[0].mean == pytest.approx(
        psds(*booth).pooled()["psds1"]
    )


@given(
    seed=st.integers(0, 999),
    hysteresis=st.sampled_from([1, 0.7, 0.25]),
    median=st.sampled_from([0, 0.5, 1]),
    gap=st.sampled_from([0, 0.25, 0.3, 0.5]),
    min_duration=st.sampled_from([0, 0.2, 0.25, 0.5]),
    threshold=st.floats(-1, 2),
)
def test_smoothed_scores_give_the_decoders_events_at_any_threshold(seed, threshold, **settings):
    scores = FrameScores(np.random.default_rng(seed).normal(size=(200, 2)), 0.125, LABELS)
    thresholds = dict.fromkeys(LABELS, threshold)
    decoder = Decoder(thresholds, floor=-0.3, **settings)
    assert Decoder(thresholds).events(decoder.smoothed(scores), 25) == decoder.events(scores, 25)
