"""Event metrics against published values and against a brute-force count."""

import json
import math
import random
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from sedbench.benchmark.metrics import KINDS, count_by_class, evaluate
from sedbench.common.errors import SedbenchError

CASES = (Path(__file__).parent / "expected" / "metric_cases.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["case"])
@pytest.mark.parametrize("step", [1, -1])
def test_known_case(case, step):
    pooled = evaluate(case["reference"][::step], case["estimate"], **case["options"]).pooled()
    assert {name: pooled[name] for name in case["expected"]} == pytest.approx(case["expected"])


# The brute-force counts work in whole tenths of a second, so that edges are hit often.
def clip_events(most=6):
    event = st.builds(
        lambda onset, length, label: (onset, onset + length, label),
        st.integers(0, 12),
        st.integers(0, 14),
        st.sampled_from("abc"),
    )
    return st.lists(event, max_size=most)


clip_pairs = st.lists(st.tuples(clip_events(), clip_events()), min_size=1, max_size=3)


def in_seconds(clips, side):
    return {
        f"clip{i}": [(on / 10, off / 10, label) for on, off, label in pair[side]]
        for i, pair in enumerate(clips)
    }


def is_near(wanted, found, kind):
    offset_is_near = 2 * abs(wanted[1] - found[1]) <= max(4, wanted[1] - wanted[0])
    return abs(wanted[0] - found[0]) <= 2 and (kind == "onset" or offset_is_near)


def count_events(reference, estimate, kind):
    @cache
    def best(row, free):
        if row == len(reference):
            return 0, 0
        options = [best(row + 1, free)]
        for other in free:
            if is_near(reference[row], estimate[other], kind):
                hits, swaps = best(row + 1, free - {other})
                same = reference[row][2] == estimate[other][2]
                options.append((hits + same, swaps + (not same)))
        return max(options)

    hits, swaps = best(0, frozenset(range(len(estimate))))
    return Counter(tp=hits, s=swaps, reference=len(reference), estimate=len(estimate))


def count_segments(reference, estimate, kind):
    total = Counter()
    for segment in range(10):
        wanted, found = (
            {label for on, off, label in side if on // 3 <= segment < math.ceil(off / 3)}
            for side in (reference, estimate)
        )
        swaps = min(len(wanted - found), len(found - wanted))
        total.update(tp=len(wanted & found), s=swaps, reference=len(wanted), estimate=len(found))
    return total


def count_intersections(reference, estimate, kind):
    def merged(events, label):
        runs = []
        for on, off, _ in sorted(event for event in events if event[2] == label):
            if runs and on in runs[-1]:
                runs[-1].update(range(on, off))
            elif off > on:
                runs.append(set(range(on, off)))
        return runs

    total = Counter()
    for label in "abc":
        wanted, found = merged(reference, label), merged(estimate, label)
        relevant = [run for run in found if 2 * len(run & set().union(*wanted)) >= len(run)]
        tp = sum(2 * len(run & set().union(*relevant)) >= len(run) for run in wanted)
        total.update(tp=tp, reference=len(wanted), estimate=tp + len(found) - len(relevant))
    return total


def brute_force(clips, kind, labels="abc"):
    count = {"segment": count_segments, "intersection": count_intersections}.get(kind, count_events)
    total = Counter()
    for pair in clips:
        total += count(*([event for event in side if event[2] in labels] for side in pair), kind)
    return total


def measures(clips, kind):
    def share(part, whole):
        return part / whole if whole else None

    def f(n):
        return share(2 * n["tp"], n["reference"] + n["estimate"])

    n = brute_force(clips, kind)
    class_f = [f(brute_force(clips, kind, label)) for label in "abc"]
    class_f = [value for value in class_f if value is not None]
    values = {
        "f": f(n),
        "f_macro": share(sum(class_f), len(class_f)),
        "precision": share(n["tp"], n["estimate"]),
        "recall": share(n["tp"], n["reference"]),
    }
    if kind != "intersection":
        errors = {
            "substitution_rate": n["s"],
            "deletion_rate": n["reference"] - n["tp"] - n["s"],
            "insertion_rate": n["estimate"] - n["tp"] - n["s"],
        }
        errors["er"] = sum(errors.values())
        values |= {name: share(count, n["reference"]) for name, count in errors.items()}
    return {f"{kind}_{name}": value for name, value in values.items()}


@settings(max_examples=150)
@given(clip_pairs)
def test_every_view_equals_a_brute_force_count(clips):
    def expected(clips):
        return pytest.approx({k: v for kind in KINDS for k, v in measures(clips, kind).items()})

    result = evaluate(in_seconds(clips, 0), in_seconds(clips, 1), segment=0.3)
    assert result.pooled() == expected(clips)
    assert list(result.per_file().values()) == [expected([pair]) for pair in clips]
    for label, values in result.per_class().items():
        alone = [[[event for event in side if event[2] == label] for side in p] for p in clips]
        every = {k: v for kind in KINDS for k, v in measures(alone, kind).items()}
        assert values == pytest.approx({name: every[name] for name in values})


@pytest.mark.parametrize("kind", ["onset", "event"])
def test_crowded_clips_equal_an_assignment_solver(kind):
    rng = random.Random(0)

    def crowd():
        onsets = [rng.randrange(50) for _ in range(rng.randrange(10, 60))]
        return [(on, on + rng.randrange(8), rng.choice("abc")) for on in onsets]

    clips = [(crowd(), crowd()) for _ in range(100)]
    result = evaluate(in_seconds(clips, 0), in_seconds(clips, 1))
    outcomes = Counter((match.clip, match.outcome) for match in result.matches(kind))
    for i, (reference, estimate) in enumerate(clips):
        worth = np.array(
            [
                [is_near(r, e, kind) * (1000 if r[2] == e[2] else 1) for e in estimate]
                for r in reference
            ]
        )
        hits, swaps = divmod(worth[linear_sum_assignment(worth, maximize=True)].sum(), 1000)
        assert (outcomes[f"clip{i}", "hit"], outcomes[f"clip{i}", "substitution"]) == (hits, swaps)


@given(clip_pairs, st.randoms(use_true_random=False))
def test_row_order_changes_nothing(clips, rng):
    shuffled = [[rng.sample(side, len(side)) for side in pair] for pair in clips]
    first, second = (evaluate(in_seconds(c, 0), in_seconds(c, 1)) for c in (clips, shuffled))
    assert first.pooled() == second.pooled()
    assert list(first.matches()) == list(second.matches())


@given(clip_pairs)
def test_matches_account_for_every_event_once(clips):
    sides = in_seconds(clips, 0), in_seconds(clips, 1)
    result = evaluate(*sides)
    matches = list(result.matches())
    for events, side in zip(sides, ("reference", "estimate")):
        listed = [(m.clip, tuple(getattr(m, side))) for m in matches if getattr(m, side)]
        assert sorted(listed) == sorted((clip, e) for clip in events for e in events[clip])
    labels = [tuple(e and e.label for e in (m.reference, m.estimate)) for m in matches]
    assert result.confusions() == Counter(labels)


@given(clip_pairs, st.sampled_from(KINDS))
def test_counts_for_tuning_equal_the_full_evaluation(clips, kind):
    result = evaluate(in_seconds(clips, 0), in_seconds(clips, 1))
    backwards = result.estimate.select(np.arange(len(result.estimate))[::-1])
    counts = count_by_class(result.reference, backwards, kind)
    np.testing.assert_array_equal(counts, result.by_class(kind))


def test_the_collar_is_exact_at_any_sample():
    reference = [(sample / 16000, 9, str(sample)) for sample in range(1, 4000, 22)]
    estimate = [((int(label) + 3200) / 16000, 9, label) for *_, label in reference]
    assert evaluate(reference, estimate).pooled()["onset_f"] == 1


def test_the_sed_eval_convention_keeps_its_quirks():
    reference = [(0.6, 1, "a"), (2, 3, "b"), (5, 6, "c")]
    estimate = [(0.8, 1, "a"), (2, 3, "b")]
    assert evaluate(reference, estimate).pooled()["onset_f_macro"] == pytest.approx(2 / 3)
    quirky = evaluate(reference, estimate, convention="sed_eval").pooled()
    assert (quirky["onset_f"], quirky["onset_f_macro"]) == pytest.approx((0.4, 0.5))


REFERENCE = {"a": [(0.5, 1, "dog"), (2, 3, "cat")], "b": [], "c": [(1, 2, "dog")]}
ROWS = [("a.wav", 0.5, 1, "Dog"), ("B.wav", 1, 2, "cat"), ("c.wav", None, None, None)]
FRAME = pd.DataFrame(ROWS, columns=["filename", "onset", "offset", "event_label"])


@pytest.mark.parametrize(
    "estimate",
    [
        {"a": [(0.5, 1, "dog")], "b": [[1, 2, "cat"]]},
        {"audio/b.flac": [(1, 2, "CAT")], "audio/a.flac": iter([(0.5, 1, "dog")])},
        FRAME,
        FRAME.convert_dtypes().iloc[::-1, ::-1],
        FRAME.to_dict("records"),
        dict(iter(FRAME.groupby("filename"))),
        {"a": [{"event_onset": 0.5, "event_offset": 1, "event_label": "dog"}], "b": FRAME[1:2]},
    ],
)
def test_python_forms_of_events(estimate):
    assert evaluate(REFERENCE, estimate).confusions() == {
        ("dog", "dog"): 1,
        ("dog", None): 1,
        ("cat", None): 1,
        (None, "cat"): 1,
    }


def test_clips_that_differ_only_in_folder_or_case_stay_apart():
    reference = {"a/1": [(0, 1, "x")], "b/1": [], "Ab": [(0, 1, "x")], "aB": []}
    estimate = {"b/1.wav": [(0, 1, "x")], "aB.wav": [(0, 1, "x")]}
    assert evaluate(reference, estimate).pooled()["onset_f"] == 0


@pytest.mark.parametrize(
    ("reference", "estimate", "options", "message"),
    [
        ([(2, 1, "a")], [], {}, "comes before"),
        ([], [(math.nan, 1, "a")], {}, "NaN"),
        ([], [(0, 1)], {}, "must be"),
        ("reference.txt", [], {}, "use `score`"),
        (REFERENCE, {"d": []}, {}, "no clip d"),
        (REFERENCE, [(0, 1, "dog")], {}, "name none"),
        ({"a/1": [], "b/1": []}, {"1.wav": []}, {}, "any of a/1, b/1"),
        ({"1": []}, {"a/1": [], "b/1": []}, {}, "could both be"),
        (REFERENCE, FRAME.assign(onset=-1), {}, "Row 0 .* negative"),
        (REFERENCE, FRAME[:2].assign(event_label=None), {}, "Row 0 .* no label"),
        (REFERENCE, FRAME.assign(onset="soon"), {}, "must be numbers"),
        ([], [], {"collar": -1}, "collar"),
        ([], [], {"segment": 0}, "segment length"),
        ([], [], {"offset_ratio": math.nan}, "offset ratio"),
        ([], [], {"convention": "sedeval"}, "Did you mean 'sed_eval'"),
        ([], [], {"kinds": ["onsets"]}, "Did you mean 'onset'"),
        ([(0, 1, "a")] * 8000, [(0, 1, "a")] * 8000, {}, "past the limit"),
    ],
)
def test_bad_input_is_refused(reference, estimate, options, message):
    with pytest.raises(SedbenchError, match=message):
        evaluate(reference, estimate, **options)


def test_the_manuals_examples_hold():
    page = (Path(__file__).parents[2] / "docs" / "reference" / "metrics.md").read_text(
        encoding="utf-8"
    )
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
