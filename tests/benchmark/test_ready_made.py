"""Models that were trained elsewhere: their labels, thresholds and windows."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import RATE, ROOT, calls, events, rows, save_recipe, sedbench, write

from sedbench.benchmark import DetectorError, FrameScores
from sedbench.common import SedbenchError
from sedbench.study import detect, run, score, simulate


class Tagger:
    """Scores of 10 s in frames of 0.1 s, whatever it hears."""

    def detect(self, audio, sample_rate):
        values = np.zeros((100, 4))
        values[10:20, 0], values[15:30, 1] = 0.9, 0.6
        values[31:32, 0], values[50:60, 2], values[70:80, 3] = 0.9, 0.9, 0.4
        return FrameScores(values, 0.1, ["Bark", "Howl", "Music", "Speech"])


class Lister:
    def detect(self, audio, sample_rate):
        dogs = [(1, 2, "Bark"), (1.5, 3, "Howl"), (2.5, 3.5, "Bark"), (6, 7, "Bark")]
        return [*dogs, (6.5, 8, "Bark"), (5, 6, "Music"), (7, 8, "Speech")]


class Windows:
    """Says whether the middle of each window is loud."""

    def __init__(self, window, hop, chunk=None):
        self.window_seconds, self.hop, self.chunk_seconds = window, hop, chunk

    def detect(self, audio, sample_rate):
        starts = np.arange(0, len(audio) / sample_rate - self.window_seconds, self.hop)
        middles = np.round((starts + self.window_seconds / 2) * sample_rate).astype(int)
        return FrameScores(np.abs(audio[middles, None]), self.hop, ["loud"])


DOGS = {"Bark": "dog", "howl": "Dog", "Music": ""}


def found(spec=Tagger, audio=None, **keys):
    write(Path("field/a.wav"), np.full(10 * RATE, 0.1) if audio is None else audio)
    folders = detect("field", "out", detectors=[{"name": "it", "spec": spec} | keys], jobs=1)
    return sorted(map(tuple, events(folders["it"] / "a.txt")))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"threshold": 0.5}, [(1, 3, "dog"), (3.1, 3.2, "dog")]),
        ({"threshold": 0.3}, [(1, 3, "dog"), (3.1, 3.2, "dog"), (7, 8, "Speech")]),
        ({"threshold": {"dog": 0.3}}, [(1, 3, "dog"), (3.1, 3.2, "dog")]),
        (
            {"threshold": {"dog": 0.7, "Speech": 0.3}},
            [(1, 2, "dog"), (3.1, 3.2, "dog"), (7, 8, "Speech")],
        ),
        ({"threshold": 0.5, "smoothing": {"gap": 0.2}}, [(1, 3.2, "dog")]),
        ({"threshold": 0.5, "smoothing": {"min_duration": 0.2}}, [(1, 3, "dog")]),
    ],
)
def test_a_fixed_threshold_needs_no_sounds_and_smooths_only_if_asked(workspace, keys, expected):
    assert found(rename=DOGS, **keys) == expected


def test_a_threshold_of_zero_is_one(workspace):
    assert (1.5, 3, "Howl") in found(threshold=0)


def test_one_sound_under_two_labels_is_one_event(workspace):
    dogs = [(1, 3.5, "dog"), (6, 7, "dog"), (6.5, 8, "dog")]
    assert found(Lister, rename=DOGS) == [*dogs, (7, 8, "Speech")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"threshold": 0.5, "rename": {"Barc": "dog"}}, "no label 'Barc'.*Did you mean 'Bark'"),
        ({"threshold": {"dog": 0.5, "cat": 0.5}, "rename": DOGS}, "no scores for 'cat'"),
        ({"threshold": {"Speech": 0.5}, "rename": DOGS}, "no threshold for 'dog'"),
        ({"threshold": 0.5, "spec": Lister}, "it returns events"),
        ({"smoothing": {"gap": 1}}, "smoothing goes with a threshold"),
        ({"spec": "gmm", "rename": DOGS}, "none to rename"),
        ({}, "or set threshold"),
    ],
)
def test_a_mistake_is_named(workspace, keys, message):
    with pytest.raises(SedbenchError, match=message):
        found(**keys)


@pytest.mark.parametrize("chunk", [None, 20])
@pytest.mark.parametrize(("window", "hop"), [(0.96, 0.48), (3, 1), (1, 0.3), (10, 1), (2, 2)])
def test_windows_are_placed_at_their_centres(workspace, window, hop, chunk):
    truth = np.array([(8.2, 13.9), (17.3, 23.4), (38.7, 45.1), (50.2, 53.3)])
    audio = np.zeros(61 * RATE)
    for onset, offset in truth:
        audio[round(onset * RATE) : round(offset * RATE)] = 0.5
    settings = {"window": window, "hop": hop, "chunk": chunk}
    times = np.array([each[:2] for each in found(Windows, audio, settings=settings, threshold=0.2)])
    # A chunk's frames may lie up to half a frame from those of the whole file.
    assert times == pytest.approx(truth, abs=hop * (1 if chunk else 0.57))


def test_the_command_takes_a_recipe_of_nothing_but_systems(workspace):
    audio = np.random.default_rng(0).normal(0, 0.001, 4 * RATE)
    audio[:RATE] += np.sin(np.arange(RATE) * 0.4) / 2
    write(Path("field/a.wav"), audio)
    system = {"spec": "mine.py:Bands", "rename": {"beep": "alarm"}, "threshold": {"alarm": 500}}
    save_recipe(Path("models.toml"), {"detectors": [system]})
    result = sedbench("detect", "field", "-o", "out", "--recipe", "models.toml")
    assert not result.returncode
    assert "synthetic" not in result.stderr
    assert [tuple(each) for each in events(Path("out/Bands/a.txt"))] == [(0, 1, "alarm")]


def test_a_system_with_fewer_classes_is_ranked_with_a_word_on_it(recipe, workspace):
    partial = {"name": "part", "spec": "mine.py:Bands", "rename": {"hiss": "", "chirp": ""}}
    table = recipe | {"ebr": 12, "detectors": ["mine.py:Bands", partial]}
    result = run(table, "out")
    beeps = [r for r in rows(Path("out/class_scores.csv")) if r["system"] == "part"]
    beeps = [row for row in beeps if row["label"] == "beep"]
    tp, fp, fn = (sum(int(row[f"onset_{n}"]) for row in beeps) for n in ("tp", "fp", "fn"))
    page = result.report.path.read_text("utf-8")
    assert "part can output only 1 of the 3 classes (beep)" in page
    assert f"F-score is {200 * tp / (2 * tp + fp + fn):.1f}" in page
    assert "Bands can output only" not in page

    calls()
    run(table, "out", **{"detectors.part.rename": {"hiss": ""}, "detectors.part.threshold": 1e9})
    assert not calls()
    assert not any(map(events, Path("out/detections/part").iterdir()))
    assert "2 of the 3 classes" in result.report.path.read_text("utf-8")
    methods = Path("out/report/methods.txt").read_text("utf-8")
    assert "The thresholds and smoothing of Bands were tuned on development scenes" in methods
    assert "The thresholds of part were fixed beforehand." in methods


def test_finished_outputs_lose_the_labels_that_the_study_lacks(recipe, workspace, no_report):
    reference = simulate(recipe, "out", jobs=1)["test"] / "annotation"
    Path("theirs").mkdir()
    for path in reference.iterdir():
        text = path.read_text().replace("beep", "Bleep") + "1\t2\tSilence\n"
        Path("theirs", path.name).write_text(text)
    system = {"name": "it", "spec": "outputs:theirs", "rename": {"Bleep": "beep"}}
    assert run(recipe, "out", detectors=[system]).summary["it"]["onset_f"] == 1


def test_a_saved_model_keeps_the_thresholds_of_renamed_classes(recipe, workspace):
    scenes = simulate(recipe | {"ebr": 12}, "sets", jobs=1)["test"]
    gmm = {"spec": "gmm", "settings": {"components": 2}, "memorises": False}
    before = detect(scenes, "first", detectors=[gmm], jobs=1)["gmm"]
    system = {"name": "it", "spec": "model:first/models/gmm", "rename": {"hiss": "noise"}}
    after = detect(scenes, "second", detectors=[system], jobs=1)["it"]
    texts = [[path.read_text() for path in sorted(each.iterdir())] for each in (before, after)]
    assert "hiss" in "".join(texts[0])
    assert [sorted(text.replace("hiss", "noise").splitlines()) for text in texts[0]] == [
        sorted(text.splitlines()) for text in texts[1]
    ]
    with pytest.raises(DetectorError, match="Give it a threshold"):
        detect(scenes, "second", detectors=[system | {"rename": {"beep": "hiss"}}], jobs=1)


class Late:
    """Its strong scores come 0.15 s after each sound, and its weak ones on time and once more."""

    decoding = {"gap": [0], "median": [0], "hysteresis": [1]}

    def detect(self, audio, sample_rate):
        level = np.abs(audio).reshape(-1, sample_rate // 100).max(axis=1)
        is_loud = level > 3 * np.median(level)
        values = is_loud * (1.0 + np.roll(is_loud, 15))
        values[:20] = 1
        return FrameScores(values[:, None], 0.01, ["beep"])


def test_scores_and_tuning_follow_the_recipes_collar(recipe, workspace, no_report):
    tracks = [{"label": "beep", "count": 2}]
    table = {key: value for key, value in recipe.items() if key != "nec"}
    table |= {"ebr": 24, "polyphony": "mono", "tracks": tracks, "detectors": [Late]}
    thresholds = {}
    for collar in 0.2, 0.05:
        summary = run(table, "out", collar=collar, jobs=1).summary["Late"]
        again = score("out/scenes/test/annotation", "out/detections/Late", collar=collar)
        assert summary["onset_f"] == again["Late"]["onset_f"] > 0.7
        decoder = json.loads(Path("out/run.json").read_text())["decoders"]["Late"]
        thresholds[collar] = decoder["thresholds"]["beep"]
    assert thresholds[0.05] < 1 <= thresholds[0.2]
    with pytest.raises(SedbenchError, match="The DTC must be from"):
        run(table, "out", dtc=2)


@pytest.mark.slow
def test_yamnet_and_silero_find_speech_as_the_docs_say(workspace, data, no_report):
    pytest.importorskip("ai_edge_litert")
    page = (ROOT / "docs" / "reference" / "ready-made.md").read_text("utf-8")
    Path("speech.toml").write_text(page.split("```toml\n")[1].split("```")[0])
    for name in "yamnet.py", "silero.py":
        shutil.copy(ROOT / "docs" / "examples" / name, name)
    shutil.copytree(data / "yamnet", "yamnet", copy_function=shutil.copyfile)
    summary = run(
        "speech.toml",
        "out",
        sounds=data / "dcase2016_task2" / "dcase2016_task2_train",
        backgrounds=data / "backgrounds" / "office.flac",
        repeats=1,
        replications={"dev": 1, "test": 2},
    ).summary
    assert summary["yamnet"]["onset_f"] > 0.4
    assert summary["silero"]["onset_recall"] > 0.3  # speech is half of the events
