"""No source recording is on both sides, in any role, and a folder keeps its split."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import RATE, annotations, call, description, rows, sources, write

from sedbench.common import SedbenchError
from sedbench.study import detect, run, simulate, stream

GMM = {"spec": "gmm", "settings": {"components": 2}}


@pytest.fixture(autouse=True)
def make(workspace, no_report):
    """Writes distinct sounds under the given names, or noises of some `seconds`."""
    random = np.random.default_rng(99)

    def files(*names, seconds=None):
        for name in names:
            noise = seconds and random.normal(0, 0.01, int(seconds * RATE))
            write(workspace / f"{name}.wav", call("beep", random) if seconds is None else noise)

    return files


def sides(folder="out", role="sound"):
    table = rows(Path(folder, "split.csv"))
    return {r["file"]: r["side"] for r in table if r["role"] == role and r["in_use"] == "yes"}


@pytest.mark.parametrize(
    "name",
    [
        "5638{recording}_{cut}",  # DESED
        "1-10003{recording}-{letter}",  # ESC-10
        "1-10003{recording}-{letter}-0",  # ESC-50
        "10003{recording}-3-0-{cut}",  # UrbanSound8K
        "a00{recording}_{cut}0_{cut}9",  # TUT
        "airport-lisbon-100{recording}-4000{cut}-a",  # TAU
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_files_are_grouped_by_the_names_of_real_data_sets(recipe, make, name, seed):
    cuts = {
        name.format(recording=recording, cut=cut, letter="ABC"[cut]): recording
        for recording in range(4)
        for cut in range(3)
    }
    make(*(f"sounds/dog/{cut}" for cut in cuts))
    splits = simulate(recipe, "out", sounds="sounds", nec=6, seed=seed)
    dev, test = ({cuts[Path(file).stem] for file in sources(split)} for split in splits.values())
    assert (len(dev), len(test), dev & test) == (2, 2, set())


@pytest.mark.parametrize("name", ["dog_{}", "dog{}", "{}", "20240501_06000{}", "1_{}"])
def test_numbered_files_are_not_one_recording(recipe, make, name):
    make(*(f"sounds/dog/{name.format(number)}" for number in range(1, 7)))
    simulate(recipe, "out", sounds="sounds")
    assert Counter(sides().values()) == {"training": 3, "test": 3}


@pytest.mark.parametrize("seed", range(4))
def test_a_recording_is_on_one_side_in_every_role(recipe, make, seed):
    takes = [f"b00{number}" for number in range(6)]
    make(*(f"sounds/dog/{take}_{start}_{start + 1}" for take in takes for start in (0, 5)))
    make(*(f"first/{take}" for take in takes), seconds=2)
    make(*(f"second/{take}_30_60" for take in takes), seconds=2)
    table = recipe | {"sounds": "sounds", "backgrounds": ["first", "second"], "seed": seed}
    simulate(table | {"textures": [{"sounds": "second"}]}, "out")
    found = {(Path(r["file"]).name[:4], r["side"]) for r in rows(Path("out/split.csv"))}
    assert Counter(side for _, side in found).keys() == {"training", "test"}
    assert sorted(take for take, _ in found) == takes


def test_separate_folders_must_not_share_a_recording(recipe, make, library):
    make("train/dog/56380_0", "train/dog/1", "test/dog/1", "test/dog/77777_0")
    table = recipe | {"sounds": "train", "test_sounds": "test"}
    assert stream(table)[0].events
    make("test/dog/56380_4")
    with pytest.raises(SedbenchError, match=r"56380_4.*same recording \(56380\).*56380_0"):
        stream(table)
    Path("test/dog/56380_4.wav").unlink()
    make("rooms/77777_1", seconds=5)
    with pytest.raises(SedbenchError, match=r"sound .*77777_0.*training background"):
        stream(table, backgrounds="rooms", test_backgrounds=library / "backgrounds")


def rooms_in(split):
    scenes = (description(split, scene) for scene in annotations(split))
    reverbs = [event["reverb"] for scene in scenes for event in scene["events"]]
    return {Path(each["path"]).stem if isinstance(each, dict) else each for each in reverbs}


def test_rooms_are_divided_and_a_lone_one_is_the_tests(recipe, workspace):
    random, time = np.random.default_rng(0), np.arange(RATE) / RATE
    for number in range(4):
        response = random.normal(0, 0.2, RATE) * 10 ** (-3 * time / 0.5)
        write(workspace / "rooms" / f"hall{number}.wav", response)
    many = simulate(recipe, "many", reverb="rooms", replications={"dev": 6, "test": 6})
    dev, test = map(rooms_in, many.values())
    assert (len(dev), len(test), dev & test) == (2, 2, set())

    (stand_in,), test = map(rooms_in, simulate(recipe, "one", reverb="rooms/hall0.wav").values())
    assert (stand_in, test) == (pytest.approx(0.5, abs=0.05), {"hall0"})
    only = simulate(recipe, "clips", reverb="rooms/hall0.wav", replications={"train": 1})
    assert rooms_in(only["train"]) == {"hall0"}


@pytest.mark.parametrize("clips", [1, 4])
def test_a_detector_never_gets_an_imitated_test_annotation(recipe, clips):
    class Deaf:
        def fit(self, training):
            self.events = [event for _, events in training.scenes for event in events]
            Path("onsets.json").write_text(json.dumps([event.onset for event in self.events]))

        def detect(self, audio, sample_rate):
            return self.events

    random = np.random.default_rng(0)
    Path("annotation").mkdir()
    for clip in range(clips):
        onsets = (np.arange(1, 10, 1.5) + random.uniform(0, 0.5, 6)).round(3)
        lines = (f"{t}\t{t + 0.5}\t{random.choice(['beep', 'hiss'])}\n" for t in onsets)
        Path(f"annotation/{clip}.txt").write_text("".join(lines))
    imitate = {"annotations": "annotation", "mode": "instance"}
    run(recipe | {"nec": None, "imitate": imitate}, "out", detectors=[Deaf])
    tested = {t[0] for times in annotations(Path("out/scenes/test")).values() for t in times}
    trained = set(json.loads(Path("onsets.json").read_text()))
    assert len(tested) == 6 * max(1, clips // 2)
    assert trained and not trained & tested


def test_given_test_scenes_must_not_hold_training_material(recipe):
    scenes = simulate(recipe, "made")["test"]
    table = recipe | {"test_scenes": scenes, "detectors": ["mine.py:Learner"]}
    assert run(table, "out").summary["Learner"]
    for changes in {"seed": 1}, {"test_share": 0}, {"backgrounds": scenes}:
        with pytest.raises(SedbenchError, match="is the same as the training"):
            run(table | changes, "other")
    assert run(table, "other", seed=1, split_file="made/split.csv").summary["Learner"]


@pytest.mark.parametrize("backgrounds", ["", "room0.wav"])
def test_a_saved_model_is_refused_on_a_test_that_holds_its_material(recipe, library, backgrounds):
    table = recipe | {"backgrounds": library / "backgrounds" / backgrounds}
    first = run(table, "first", detectors=[GMM]).summary
    stored = json.loads(Path("first/models/gmm/model.json").read_text())["training_material"]
    trained = {row["sha256"] for row in rows(Path("first/split.csv")) if row["side"] != "test"}
    assert {item["sha256"] for item in stored} == trained
    assert str(library) not in json.dumps(stored)

    model = {"detectors": ["model:first/models/gmm"]}
    assert run(table | model, "same").summary == first
    assert run(table | model, "pinned", seed=1, split_file="first/split.csv").summary["gmm"]
    with pytest.raises(SedbenchError, match="was trained on that"):
        run(table | model, "other", seed=1)
    assert not Path("other").exists()
    with pytest.raises(SedbenchError, match="was trained on that"):
        detect(simulate(table, "other", seed=1)["test"], "found", **model)


def test_outputs_for_other_audio_are_refused(recipe):
    first = run(recipe, "first", detectors=["mine.py:Bands"]).summary["Bands"]
    detect("first", "found")
    for outputs in "first/detections/Bands", "found/Bands":
        again = run(recipe, "same", detectors=[f"outputs:{outputs}"]).summary["Bands"]
        assert all(again[name] == first[name] for name in again if "_f" in name)
        with pytest.raises(SedbenchError, match="detections in other audio"):
            run(recipe, "other", detectors=[f"outputs:{outputs}"], seed=1)


def test_a_folder_keeps_its_split_when_files_come_and_go(recipe, library, make, caplog):
    shutil.copytree(library, "library")
    table = recipe | {"sounds": "library/sounds", "backgrounds": "library/backgrounds"}

    def split_now():
        simulate(table, "out")
        return sides() | sides(role="background")

    first = split_now()
    for number in range(4):
        make(f"library/sounds/beep/new{number}")
        make(f"library/backgrounds/new{number}", seconds=3)
        assert first.items() < split_now().items()
    assert Counter(side for name, side in sides().items() if "beep" in name)["test"] == 6
    Path("library/sounds/hiss/hiss0.wav").rename("away.wav")
    Path("library/sounds/hiss/hiss1.wav").rename("library/sounds/hiss/renamed.wav")
    assert split_now()["hiss/renamed"] == first.pop("hiss/hiss1")
    make("library/sounds/hiss/another", "library/sounds/hiss/hiss2")
    split_now()
    Path("away.wav").rename("library/sounds/hiss/hiss0.wav")
    assert first.items() < split_now().items()
    assert "change sides" not in caplog.text

    for name, side in first.items():
        if name.startswith("chirp") and side == "test":
            Path(f"library/sounds/{name}.wav").unlink()
    assert {side for name, side in split_now().items() if "chirp" in name} == {"training", "test"}
    assert "change sides" in caplog.text


def test_a_recipe_pins_a_split_that_was_typed_by_hand(recipe):
    tested = {"beep0", "beep1", "chirp5", "hiss7"}
    names = [f"{label}{number}" for label in ("beep", "chirp", "hiss") for number in range(8)]
    lines = [f"{'Test' if name in tested else 'train'};{name}.WAV" for name in names]
    Path("mine.csv").write_text("\r\n".join(["Our split", "", "Side;File", *lines]))
    splits = simulate(recipe, "out", split_file="mine.csv", seed=3)
    assert sources(splits["test"]) == {f"{name}.wav" for name in tested}
    Path("mine.csv").write_text("file,side\nbeep0,tset\n")
    with pytest.raises(SedbenchError, match=r"line 2.*Did you mean 'test'"):
        stream(recipe, split_file="mine.csv")
    Path("mine.csv").write_text("file,side\nother0,test\n")
    with pytest.raises(SedbenchError, match="lists none of the files"):
        stream(recipe, split_file="mine.csv")


def test_one_split_cannot_be_made_again_on_another_division(recipe):
    simulate(recipe, "out", split="test")
    assert list(simulate(recipe, "out", split="dev")) == ["dev"]
    with pytest.raises(SedbenchError, match="on the other side"):
        simulate(recipe, "out", split="dev", seed=1)


PAPER = {"ebr": 0, "nec": {"mono": [1, 2, 3], "poly": [3, 4, 5]}}


@pytest.mark.parametrize("seed", range(3))
def test_backgrounds_are_dealt_evenly_over_conditions_and_subfolders(recipe, make, seed):
    places = "beach", "cafe", "park", "street"
    make(*(f"places/{place}/{n:02}" for place in places for n in range(12)), seconds=0.5)
    table = recipe | PAPER | {"backgrounds": "places", "replications": 4, "seed": seed}
    splits = simulate(table, "out")
    dev, test = (rows(split / "scenes.csv") for split in splits.values())
    heard = Counter((r["polyphony"], r["nec"], Path(r["measured_background"]).parent) for r in test)
    assert len(heard) == 6 * 4
    assert len({row["measured_background"] for row in dev}) == 6
    assert len({Path(row["measured_background"]).parent for row in dev}) == 4
    assert Counter(
        Path(n).parent.name for n, s in sides(role="background").items() if s == "training"
    ) == dict.fromkeys(places, 3)
    stated = json.loads(Path("out/run.json").read_text())["test"]["backgrounds"]
    assert stated == sorted({row["measured_background"] for row in test})


def test_the_seed_deals_the_backgrounds_and_development_hears_all_of_its_own(recipe, make):
    make(*(f"rooms/{number:02}" for number in range(12)), seconds=0.5)
    table = recipe | PAPER | {"backgrounds": "rooms", "replications": 3}
    dev, test = (rows(split / "scenes.csv") for split in simulate(table, "out").values())
    assert sorted(Counter(row["measured_background"] for row in dev).values()) == [2] * 3
    assert sorted(Counter(row["measured_background"] for row in test).values()) == [2] * 9
    other = rows(
        simulate(table, "other", seed=1, split_file="out/split.csv")["test"] / "scenes.csv"
    )
    assert [r["measured_background"] for r in other] != [r["measured_background"] for r in test]


def test_reading_a_library_says_what_was_found(recipe, caplog):
    caplog.set_level("INFO", "sedbench")
    stream(recipe)
    assert "Sounds: 24 files from 24 recordings; 12 for training, 12 for the test." in caplog.text
    assert "3 classes (training + test): beep 4 + 4, chirp 4 + 4, hiss 4 + 4." in caplog.text
    assert "Backgrounds: 4 files from 4 recordings; 1 for training, 3 for the test." in caplog.text
