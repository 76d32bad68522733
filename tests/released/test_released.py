"""What users stored with a released version opens whole."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, digests, events, rows, sources, write

from sedbench.analysis.viewer.folder import Folder
from sedbench.common import SedbenchError
from sedbench.study import analyze, detect, render, run, simulate


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def test_a_run_folder_gives_the_same_statistics():
    page = analyze("run", "again").path.read_text("utf-8")
    for name in "anova.csv", "posthoc.csv", "tables/ranking.csv", "tables/classes.csv":
        new, old = (pd.read_csv(Path(folder, name)) for folder in ("again", "run/report"))
        pd.testing.assert_frame_equal(new, old, rtol=1e-6)
    methods = Path("again/methods.txt").read_text("utf-8")
    for words in "reverb (0, 0.2 s)", "nec 2 and pitch 0 semitones", "used sedbench 0.1.0":
        assert words in methods
    assert "<audio" in page


def test_jams_files_give_the_same_audio():
    render("run/scenes/test/jams", "again", sounds="sounds", backgrounds="room.wav", jobs=1)
    assert len(digests(Path("again/sound"))) == 8
    assert digests(Path("again/sound")) == digests(Path("run/scenes/test/sound"))


def test_a_recipe_gives_the_same_scenes():
    for name, split in simulate("recipe.toml", "again", jobs=1).items():
        stored, since_extended = Path("run/scenes", name), ("jams", "scenes.csv", "weak_labels.tsv")
        assert digests(split, *since_extended) == digests(stored, *since_extended)
        for new, old in zip(rows(split / "scenes.csv"), rows(stored / "scenes.csv"), strict=True):
            assert new.items() >= old.items()


def test_a_saved_model_detects_as_it_did():
    found = detect("run/scenes/test/sound", "again", detectors=["model:run/models/gmm"])["gmm"]
    assert all(map(events, found.iterdir()))
    assert digests(found) == digests(Path("run/detections/gmm"))


@pytest.mark.needs_extras
def test_a_saved_sednet_detects_as_it_did():
    with tarfile.open(Path(__file__).with_name("0.1.0-sednet.tar.xz")) as archive:
        archive.extractall(filter="data")
    found = detect("run/scenes/test/sound", "again", detectors=["model:sednet/models/sednet"])
    assert all(map(events, found["sednet"].iterdir()))
    assert digests(found["sednet"]) == digests(Path("sednet/sednet"))


def test_the_viewer_opens_its_folders():
    run_folder = Folder(Path("run").absolute(), None, read_scores=print)
    scene = run_folder.scene("1", "test_1_ebr_6_reverb_0_nec_2")
    found = Folder(Path("found").absolute(), "run/scenes/test/sound", read_scores=print)
    again = found.scene("1", "test_1_ebr_6_reverb_0_nec_2")
    stored = events(Path("found/gmm/test_1_ebr_6_reverb_0_nec_2.txt"))
    assert [event["estimate"] for event in again["events"]] == stored
    assert {event["estimate"] for event in scene["events"]} >= set(stored)
    assert scene["sample_rate"] == again["sample_rate"] == 4000


def test_a_run_folder_can_be_run_again():
    before = json.loads(Path("run/summary.json").read_text())
    summary = run(
        "recipe.toml", "run", add_detectors=["more=mine.py:FirstLabel"], jobs=1, repeats=2
    ).summary
    assert summary["mine"] == summary["more"]
    assert summary["mine"].items() >= before["mine"].items()
    assert summary["gmm"]["onset_f"] == before["gmm"]["onset_f"]


def test_a_run_folder_keeps_its_split_and_the_systems_left_out():
    def sides():
        return [sources(Path("run/scenes", split)) for split in ("dev", "test")]

    (training, test), kept = sides(), digests(Path("run"), "scores", "report", ".json", ".csv")
    kept = {name: sha for name, sha in kept.items() if "gmm" in name}
    run("recipe.toml", "run", repeats=1, detectors=["mine"])
    assert len(kept) == 10 and kept.items() <= digests(Path("run")).items()
    write(Path("sounds/beep/new.wav"), call("beep", np.random.default_rng(0), 4000), 4000)
    run("recipe.toml", "run", repeats=1, detectors=["mine"], nec=3, duration=6)
    now_training, now_test = sides()
    assert training <= now_training and test <= now_test


def test_the_report_says_that_a_saved_models_material_is_unknown():
    result = run("recipe.toml", "again", detectors=["model:run/models/gmm"])
    assert result.summary["gmm"]["onset_f"] > 0.9
    assert "training material of gmm is unknown" in result.report.path.read_text("utf-8")


def test_its_folders_are_guarded_and_its_results_kept(no_report):
    with pytest.raises(SedbenchError, match="holds the results of `run`"):
        detect("room.wav", "run", detectors=["model:run/models/gmm"])
    with pytest.raises(SedbenchError, match="other audio"):
        run("recipe.toml", "again", detectors=["outputs:run/detections/gmm"], seed=1)
    assert run("recipe.toml", "again", detectors=["outputs:run/detections/gmm"]).summary["gmm"]
    before = digests(Path("found/gmm"))
    detect("room.wav", "found", detectors=["model:run/models/gmm"])
    assert before.items() < digests(Path("found/gmm")).items()
