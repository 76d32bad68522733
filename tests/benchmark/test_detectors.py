"""The bundled detectors, and the blocks that they are made of."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from support import RATE, annotations, call, digests, write

from sedbench.benchmark import FrameScores, evaluate
from sedbench.benchmark.detectors import features, hmm, mixtures
from sedbench.benchmark.detectors.forest import fit_forest, predict
from sedbench.benchmark.detectors.neighbours import nearest_neighbours
from sedbench.benchmark.detectors.sharing import FeatureStore, shared
from sedbench.benchmark.harness.decoder import Decoder, tune
from sedbench.study import catalogue, detect, run, score, simulate

BRIEFLY = {
    "sednet": {"steps": 70, "width": 32, "clips": 6, "clip_seconds": 2.56, "learning_rate": 0.01},
    "gmm": {"components": 2, "smoothing": 0.2},
    "nmf-baseline": {"iterations": 8},
    "nmf-mld": {"atoms": 3, "iterations": 8, "training_seconds": 240},
    "cnmf": {"atoms": 3, "iterations": 10},
    "mfcc-knn": {"exemplars": 2000, "training_seconds": 120},
    "bark-templates": {"templates": 6},
    "gtcc-forest": {"trees": 8, "training_seconds": 240},
    "dnn": {"steps": 60, "width": 32},
    "dnn-denoised": {"steps": 120, "width": 32, "training_seconds": 180},
    "blstm-pp": {"steps": 60, "width": 24, "clips": 8, "learning_rate": 0.03},
    "blstm-hmm": {"steps": 90, "width": 24, "clips": 8, "learning_rate": 0.03},
    "cqt-rnn": {"steps": 80, "width": 24, "clips": 8, "learning_rate": 0.03},
}
TESTED_ELSEWHERE = "gmm-scene", "texture-scene", "embedding", "clap"


@pytest.fixture(scope="module")
def scenes(recipe, library, tmp_path_factory):
    table = recipe | {"backgrounds": library / "backgrounds" / "room1.wav", "ebr": [6, 12]}
    return simulate(table, tmp_path_factory.mktemp("scenes"), jobs=1)["test"]


def brief(name):
    return {"spec": name, "settings": BRIEFLY[name], "threads": 1}


def test_no_bundled_detector_is_left_untested():
    assert set(catalogue()["detectors"]) == {*BRIEFLY, *TESTED_ELSEWHERE}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.needs_extras] if "steps" in settings else [])
        for name, settings in BRIEFLY.items()
    ],
)
def test_it_finds_events_that_chance_does_not(scenes, tmp_path, name):
    found = score(scenes / "annotation", detect(scenes, tmp_path, detectors=[brief(name)], jobs=1))
    reference, random = annotations(scenes), np.random.default_rng(0)
    shuffled = {
        scene: [(onset := random.uniform(0, 11), onset + 0.5, label) for *_, label in times]
        for scene, times in reference.items()
    }
    constant = {
        scene: [(0, 12, label) for *_, label in times] for scene, times in reference.items()
    }
    chance = max(evaluate(reference, e).pooled()["onset_f_macro"] for e in (shuffled, constant))
    assert chance < 0.15
    assert found[name]["onset_f_macro"] > 0.45


@pytest.mark.slow
def test_training_is_seeded_and_sharing_features_changes_nothing(scenes, tmp_path):
    detect(scenes, tmp_path / "alone", detectors=[brief("dnn-denoised")], jobs=1)
    detect(scenes, tmp_path / "both", detectors=[brief("dnn-denoised"), brief("gmm")], jobs=2)
    alone = digests(tmp_path / "alone", ".csv", "detect.json")
    assert "models/dnn-denoised/weights.npz" in alone
    assert alone.items() < digests(tmp_path / "both").items()


@pytest.mark.parametrize(
    ("name", "speed"),
    [
        ("mfcc-knn", 32),
        ("mfcc-knn", 1 / 8),
        ("nmf-baseline", 32),
        pytest.param("sednet", 32, marks=pytest.mark.slow),
    ],
)
def test_it_takes_its_time_scale_from_the_sounds(recipe, library, tmp_path, name, speed):
    """The tests' sounds as calls of 15 ms at up to 128 kHz, or as rumbles of 4 s below 500 Hz."""
    rate = int(RATE * speed)
    for path in library.rglob("*.wav"):
        audio, stored_at = soundfile.read(path)[0], max(rate, RATE)
        write(
            tmp_path / path.relative_to(library), soxr.resample(audio, rate, stored_at), stored_at
        )
    times = {
        key: seconds / speed for key, seconds in {"duration": 12, "gap": 0.1, "start": 0.5}.items()
    }
    files = {"sounds": tmp_path / "sounds", "backgrounds": tmp_path / "backgrounds" / "room1.wav"}
    table = recipe | times | files | {"sample_rate": stored_at, "ebr": 12, "collar": 0.2 / speed}
    scenes = simulate(table, tmp_path / "sets", jobs=1)["test"]
    found = detect(scenes, tmp_path / "found", detectors=[brief(name)], jobs=1)
    assert score(scenes, found, collar=0.2 / speed)[name]["onset_f_macro"] > 0.6
    saved = detect(scenes, tmp_path / "again", detectors=[f"model:{tmp_path}/found/models/{name}"])
    assert digests(saved[name]) == digests(found[name])


@pytest.mark.slow
def test_sednet_keeps_its_scores_on_real_sounds(data, tmp_path, no_report):
    """After a fifth of its training. Each bound is six points below what it scored."""
    material = {
        "sounds": data / "dcase2016_task2" / "dcase2016_task2_train",
        "backgrounds": data / "backgrounds" / "office.flac",
        "level": "challenge",
        "repeats": 1,
        "replications": {"dev": 1, "test": 1},
    }
    sednet = {"spec": "sednet", "settings": {"steps": 600}}
    office = run("dcase2016", tmp_path / "office", detectors=[sednet], jobs=1, **material)
    unheard = run(
        "dcase2016",
        tmp_path / "unheard",
        detectors=[f"model:{office.folder}/models/sednet"],
        test_backgrounds=sorted((data / "backgrounds").glob("*.ogg")),
        jobs=1,
        **material,
    )
    scores = [each.summary["sednet"]["onset_f_macro"] for each in (office, unheard)]
    assert scores[0] > 0.815
    assert scores[1] > 0.545


def test_without_torch_a_network_says_how_to_install_it(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from sedbench.cli.main import main; main()"
    command = [sys.executable, "-c", script, "run", "demo", "-o", tmp_path, "--detector", "sednet"]
    assert "pip install torch" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.slow
def test_mfccs_agree_with_librosa():
    import librosa

    audio = np.random.default_rng(0).normal(size=16000).astype(np.float32)
    audio *= np.linspace(0.01, 1, 16000, dtype=np.float32)
    bank = librosa.filters.mel(sr=16000, n_fft=640, n_mels=40, htk=True, norm=None)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, (160, 480)), 640)[::320]
    theirs = np.abs(np.fft.rfft(frames * np.hamming(640))) ** 2 @ bank.T
    ours = features.cepstra(features.band_power(audio, 16000))
    expected = librosa.feature.mfcc(S=np.log(theirs.T), n_mfcc=20).T[: len(ours)]
    assert ours[:, 1:] == pytest.approx(expected[:, 1:], abs=0.05)
    assert features.with_deltas(ours)[4:-4, 20:40] == pytest.approx(
        librosa.feature.delta(ours, width=9, axis=0)[4:-4], abs=1e-4
    )


@pytest.mark.parametrize("frequency", [110, 880, 7040])
def test_the_vqt_puts_a_tone_in_its_bin_and_at_its_time(frequency):
    t = np.arange(2 * 44100) / 44100
    spectra = features.vqt((np.sin(2 * np.pi * frequency * t) * (t > 1)).astype(np.float32), 44100)
    assert len(spectra) == 200
    assert spectra[150].argmax() == round(60 * np.log2(frequency / 27.5))
    assert np.argmax(spectra.max(axis=1) > 0.25) == 100
    assert spectra[150].max() == pytest.approx(0.5, rel=0.02)


def test_mixtures_and_forests_as_arrays_agree_with_scikit_learn():
    from scipy.stats import multivariate_normal
    from sklearn.ensemble import ExtraTreesRegressor

    frames = np.random.default_rng(0).normal(size=(400, 5)).astype(np.float32)
    mixture = mixtures.fit_mixture(frames, 3, 0)
    density = sum(w * multivariate_normal(r[:5], r[5:]).pdf(frames) for w, *r in mixture)
    assert mixtures.log_likelihood(frames, mixture) == pytest.approx(np.log(density), abs=1e-4)
    theirs = ExtraTreesRegressor(7, min_samples_leaf=5, max_features=0.15, random_state=0)
    expected = theirs.fit(frames, frames[:, :2]).predict(frames)
    assert predict(frames, fit_forest(frames, frames[:, :2], 7, 0)) == pytest.approx(
        expected, abs=0.01
    )


def test_the_hmm_accepts_an_event_only_with_its_states_in_order():
    roll = np.zeros((90, 1), np.float32)
    roll[30:60] = 1
    states, length = 0.8 * hmm.event_states(roll, 3), np.array([30.0])
    assert np.array_equal(hmm.event_posteriors(states, length) > 0.5, roll > 0)
    assert (hmm.event_posteriors(states[::-1], length) > 0.5).sum() < 25


def test_a_decoder_joins_extends_and_drops_runs():
    values = np.array([0, 3, 9, 3, 0, 9, 9, 0, 0, 0, 3, 3, 0, 0, 0, 9, 0, 0, 0, 9, 9], float)
    scores = FrameScores(values[:, None], 1.0, ["a"])
    assert [e[:2] for e in Decoder({"a": 5}).events(scores, 20.5)] == [
        (2, 3),
        (5, 7),
        (15, 16),
        (19, 20.5),
    ]
    decoder = Decoder({"a": 5}, hysteresis=0.5, gap=1, min_duration=2)
    assert [e[:2] for e in decoder.events(scores, 21)] == [(1, 7), (19, 21)]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-4, 0), (50, -300)])
def test_tuning_works_on_any_scale(scale, shift):
    random = np.random.default_rng(0)
    truth = [(float(t), t + 1.0, "ab"[t // 3 % 2]) for t in range(2, 58, 3)]
    values = random.normal(0, 0.25, (3000, 2))
    for onset, offset, label in truth:
        values[int(onset * 50) : int(offset * 50), "ab".index(label)] += 1
    scores = FrameScores(values * scale + shift, 0.02, ["a", "b"])
    assert evaluate(truth, tune([scores], [truth]).events(scores, 60)).pooled()["event_f"] == 1


def test_shared_features_are_computed_once(tmp_path, monkeypatch):
    computed = []

    @shared
    def halved(audio, sample_rate, by=2):
        computed.append(by)
        return audio / by

    monkeypatch.setattr(FeatureStore, "folder", tmp_path)
    audio = np.ones(100, np.float32)
    results = [halved(audio, 10), halved(audio.copy(), 10, by=2), halved(audio, 10, 4)]
    assert [result[0] for result in results] == [0.5, 0.5, 0.25]
    assert computed == [2, 4]
    monkeypatch.setattr("sedbench.benchmark.detectors.sharing._MOST_BYTES", 100)
    assert [halved(audio, 10, 8)[0], halved(audio, 10, 8)[0]] == [0.125, 0.125]
    assert (computed, len(list(tmp_path.iterdir()))) == ([2, 4, 8, 8], 2)


@pytest.mark.parametrize(("points", "count"), [(3, 3), (40, 25), (5001, 25)])
def test_the_nearest_neighbours_are_those_of_a_full_sort(points, count):
    random = np.random.default_rng(points)
    queries, known = (random.normal(50, 1, (rows, 9)).astype(np.float32) for rows in (300, points))
    distances = np.linalg.norm(queries[:, None].astype(float) - known, axis=2)
    found = np.take_along_axis(distances, nearest_neighbours(queries, known, count), axis=1)
    assert np.sort(found) == pytest.approx(np.sort(distances)[:, :count], abs=1e-4)


def test_the_baselines_shortcuts_hardly_change_its_scores(scenes, tmp_path):
    systems = {
        name: {"spec": "nmf-baseline", "settings": {"shortcuts": name == "quick"}}
        for name in ("quick", "plain")
    }
    clip = sorted((scenes / "sound").iterdir())[0]
    recipe = {"sounds": tmp_path / "sounds", "sample_rate": RATE, "duration": 10, "nec": 2}
    random = np.random.default_rng(0)
    for number, label in enumerate(["beep", "chirp", "hiss"] * 3):
        write(tmp_path / "sounds" / f"{label}{number}.wav", call(label, random))
    detect(clip, tmp_path / "out", recipe=recipe, detectors=systems, frame_scores=True, jobs=1)
    quick, plain = (
        np.loadtxt(tmp_path / "out" / f"{name}.scores" / f"{clip.stem}.tsv", skiprows=1)[:, 2:]
        for name in systems
    )
    assert np.corrcoef(quick.ravel(), plain.ravel())[0, 1] > 0.99
