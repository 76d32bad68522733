"""A study from annotated recordings: its cuts, its split, and its test on the real ones."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.stats import kendalltau
from support import RATE, call, decibels, description, digests, events, rows, sources, stems, write

from sedbench.common import SedbenchError
from sedbench.study import analyze, detect, init, render, run, score, simulate, stream

LABELS = "beep", "chirp", "hiss"


def record(folder, number, rate=RATE, has_calls=True, hum=0.01):
    """20 s of noise and a hum at 150 Hz, with nine calls. Returns their times."""
    random, times = np.random.default_rng(number), []
    audio = random.normal(0, 0.002, 20 * rate)
    audio += hum * np.sin(2 * np.pi * 150 * np.arange(len(audio)) / rate)
    for index, label in enumerate(LABELS * 3):
        sound, start = 0.3 * call(label, random, rate), int((1 + 2 * index) * rate)
        audio[start : start + len(sound)] += sound * has_calls
        times.append((start / rate, (start + len(sound)) / rate, label))
    write(folder / "audio" / f"day{number}.wav", audio, rate)
    annotate(folder, number, times)
    return times


def annotate(folder, number, times):
    (folder / "tables").mkdir(exist_ok=True)
    text = "".join(f"{on:.6f}\t{off:.6f}\t{label}\n" for on, off, label in times)
    (folder / "tables" / f"day{number}.txt").write_text(text)


def recipe_for(folder, **keys):
    sounds = {"audio": str(folder / "audio"), "annotations": str(folder / "tables")}
    design = {"sample_rate": RATE, "duration": 12, "ebr": 12, "nec": 2, "repeats": 1}
    return {"sounds": sounds, "replications": {"dev": 1, "test": 3}} | design | keys


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    for number in range(6):
        record(folder, number, rate=(RATE, 22050)[number % 2])
    return folder


def share_of_power(audio, low, high):
    power, f = np.abs(np.fft.rfft(audio)) ** 2, np.fft.rfftfreq(len(audio), 1 / RATE)
    return power[(f > low) & (f < high)].sum() / power.sum()


def test_a_cut_has_its_event_and_not_its_ambience(field, tmp_path):
    split = simulate(recipe_for(field, stems=True, format="float"), tmp_path, jobs=1)["test"]
    for path in (split / "annotation").iterdir():
        _, background, parts = stems(split, path.stem)
        assert share_of_power(background, 140, 160) > 0.9
        for (stem, span), (_, _, label) in zip(parts, events(path)):
            assert decibels(stem[span], background[span]) == pytest.approx(12, abs=0.05)
            assert share_of_power(stem[span], 100, 200) < 1e-4  # 1 to 4 % in the recording
            assert label != "beep" or share_of_power(stem[span], 450, 560) > 0.98


def test_each_recording_is_on_one_side_and_its_scenes_render_again(field, tmp_path):
    sets = simulate(recipe_for(field), tmp_path / "sets", jobs=1)
    training, test = (sources(sets[s]) | sources(sets[s], "background") for s in ("dev", "test"))
    assert training and test and not training & test
    render(sets["test"] / "jams", tmp_path / "again", jobs=1)
    assert digests(tmp_path / "again" / "sound") == digests(sets["test"] / "sound")


def test_cuts_of_bare_ambience_are_refused(tmp_path):
    for number in range(4):
        record(tmp_path, number, has_calls=False)
    with pytest.raises(SedbenchError, match=r"beep \(0 of 12 .* cannot be told from the ambience"):
        stream(recipe_for(tmp_path))


@pytest.mark.parametrize("name", ["boat", "city", "coffee-shop", "fireplace", "heavy-rain"])
def test_so_are_those_of_real_ambiences(data, tmp_path, name):
    audio, rate = soundfile.read(data / "backgrounds" / f"{name}.ogg")
    write(tmp_path / "audio" / "day0.wav", audio[: 30 * rate], rate)
    onsets = np.arange(1, min(29, len(audio) / rate - 1), 1.3)
    annotate(tmp_path, 0, [(onset, onset + 0.2, "call") for onset in onsets])
    with pytest.raises(SedbenchError, match="cannot be told from the ambience"):
        stream(recipe_for(tmp_path, sample_rate=16000, test_share=0))


def test_events_that_anything_overlaps_are_not_cut(tmp_path):
    for number in range(2):
        times = record(tmp_path, number)
        annotate(tmp_path, number, [*times, (1.1, 3.1, "wind")])  # over a beep and a chirp
    sets = simulate(recipe_for(tmp_path, classes=list(LABELS), nec=3), tmp_path / "sets", jobs=1)
    scenes = (description(sets["test"], path.stem) for path in (sets["test"] / "jams").iterdir())
    assert {e["start"] // RATE for scene in scenes for e in scene["events"]} == {*range(5, 18, 2)}
    with pytest.raises(SedbenchError, match="wind has no event that stands alone"):
        stream(recipe_for(tmp_path))


@pytest.mark.parametrize("form", ["raven", "audacity", "plain"])
def test_frequency_bounds_keep_out_what_sounds_beside_an_event(tmp_path, form):
    for number in range(2):
        times = [each for each in record(tmp_path, number) if each[2] == "hiss"]
        head, row = {
            "raven": (
                "Selection\tBegin Time (s)\tEnd Time (s)\t"
                "Low Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n",
                "{n}\t{on}\t{off}\t2000\t3000\thiss\n",
            ),
            "audacity": ("", "{on:.6f}\t{off:.6f}\thiss\n\\\t2000.000000\t3000.000000\n"),
            "plain": ("Start;End;Label;High_Freq;Low_Freq\n", "{on};{off};hiss;3000;2000\n"),
        }[form]
        lines = (row.format(n=n, on=on, off=off) for n, (on, off, _) in enumerate(times, 1))
        (tmp_path / "tables" / f"day{number}.txt").write_text(head + "".join(lines))
    split = simulate(recipe_for(tmp_path, stems=True), tmp_path / "sets", jobs=1)["test"]
    for stem, span in stems(split, next((split / "sound").iterdir()).stem)[2]:
        assert share_of_power(stem[span], 1900, 3100) > 0.99


def test_a_recording_with_no_annotation_or_with_times_past_its_end_is_named(tmp_path):
    for number in range(2):
        record(tmp_path, number)
    write(tmp_path / "audio" / "night.wav", np.ones(RATE))
    with pytest.raises(SedbenchError, match="does not annotate 'night'"):
        stream(recipe_for(tmp_path))
    annotate(tmp_path, 1, [(1000, 1500, "beep")])
    with pytest.raises(SedbenchError, match=r"day1.wav lasts 20 s.*'beep' at 1000 s"):
        stream(recipe_for(tmp_path, leave_out="night"))


def test_a_run_sets_real_scores_beside_simulated_ones(field, workspace):
    noisy = [
        {
            "name": f"noise {n}",
            "spec": "mine.py:Lucky",
            "settings": {"noise": n},
            "memorises": False,
        }
        for n in (1, 700, 3000)
    ]
    report = run(recipe_for(field, detectors=noisy, repeats=2), "out", jobs=1).report
    real = json.loads(Path("out/report/verdict.json").read_text())["real"]
    by_hand = []
    for folder in Path("out"), Path("out/repeats/2"):
        found = folder / "recordings" / "detections" / "noise 700"
        tested = {r["file"] for r in rows(folder / "split.csv") if r["side"] == "test"}
        assert {path.stem for path in found.iterdir()} == {f"day{n}" for n in range(6)} & tested
        own = score(field / "tables", {"it": found}, shared_clips=True)
        by_hand.append(own["it"]["onset_f_macro"])
    means = {each["system"]: each["mean"] for each in real["ranking"]}
    assert means["noise 700"] == pytest.approx(np.mean(by_hand))
    ranking = report.comparison.ranking
    tau = kendalltau([each.mean for each in ranking], [means[each.system] for each in ranking])
    assert real["agreement"]["tau"] == pytest.approx(tau.statistic)
    assert "of 3 pairs of systems in the same order" in report.ranking_text()
    assert "Real recordings" in report.path.read_text("utf-8")
    alone = analyze("out/recordings", "real").comparison
    assert {each.system: each.mean for each in alone.ranking} == means


def test_isolated_sounds_can_be_tested_on_recordings(field, recipe, workspace, no_report):
    given = {"audio": str(field / "audio"), "annotations": str(field / "tables")}
    table = recipe | {"detectors": ["mine.py:Bands"]}
    real = run(table, "out", test_recordings=given, jobs=1).report.comparison.real
    assert len(real.scores.scene) == 6
    assert real.ranking[0].mean > 0.6
    assert score("out/scenes/test", "out/detections/Bands")
    assert run(table, "out", jobs=1).report.comparison.real is None
    assert not Path("out/recordings").exists()


def test_a_model_is_not_tested_on_a_recording_that_it_learnt_from(field, workspace, no_report):
    gmm = {"spec": "gmm", "settings": {"components": 2}, "memorises": False}
    detect(field / "audio", "found", detectors=[gmm], sounds=recipe_for(field)["sounds"], jobs=1)
    with pytest.raises(SedbenchError, match="was trained on that"):
        run(recipe_for(field, detectors=["model:found/models/gmm"]), "out", jobs=1)


def test_init_fits_its_recipe_to_short_events_and_says_the_cost(data, tmp_path, caplog):
    with caplog.at_level("INFO", "sedbench"):
        recipe, _ = init(tmp_path, sounds=data / "finch")
    table = tomllib.loads(recipe.read_text())
    assert Path(table["sounds"]["annotations"]) == data / "finch" / "meta"
    assert 0.015 <= table["collar"] <= 0.04
    assert (table["sample_rate"], table["polyphony"]) == (16000, "mono")
    assert "MB of disk" in caplog.text
    assert "Adding sednet would take" in caplog.text
