"""Batches, devices, and detectors that are not pickled whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import RATE, ROOT, calls, digests, events, write

from sedbench.benchmark import DetectorError
from sedbench.study import detect, run, score, simulate

PLUGINS = """
import os
import numpy as np
from mine import Bands, note

class Chunked(Bands):
    chunk_seconds = 10

class Batched:
    chunk_seconds, batch_size = 10, 3

    def __init__(self, loses_one=False):
        self.loses_one = loses_one

    def detect_batch(self, audios, sample_rate):
        note("batch", len(audios), sample_rate)
        return [Bands().detect(audio, sample_rate) for audio in audios][self.loses_one :]

class OnGpu(Bands):
    device, memorises = "cuda:0", False

    def __init__(self):
        super().__init__()
        note("loaded on", os.environ.get("WORKER", "this machine"))

    def fit(self, training):
        pass

    def detect(self, audio, sample_rate):
        import psutil
        note("decoders", bool(psutil.Process().children()))
        return super().detect(audio, sample_rate)

class Frozen:
    frozen_attributes = ["backbone"]

    def __init__(self):
        self.backbone = np.arange(1_000_000)

    def fit(self, training):
        note("fit")
        self.label, self.parts = training.labels[1], {"again": self.backbone}

    def detect(self, audio, sample_rate):
        return [(0, int(self.parts["again"][2]), self.label)]

class SavesItself(Frozen):
    def save_state(self, folder):
        (folder / "head").mkdir()
        (folder / "head" / "label.txt").write_text(self.label)

    def load_state(self, folder):
        self.label = (folder / "head" / "label.txt").read_text()
        self.parts = {"again": self.backbone}
"""


@pytest.fixture(autouse=True)
def plugins(workspace):
    Path("large.py").write_text(PLUGINS)


def test_batches_give_what_single_files_give():
    random = np.random.default_rng(0)
    for number, (seconds, rate) in enumerate([(3, RATE), (47, RATE), (5, RATE), (4, 2 * RATE)]):
        write(Path("audio", f"{number}.wav"), random.normal(0, 0.1, seconds * rate), rate)
    systems = [{"spec": f"large.py:{name}", "threshold": 60} for name in ("Chunked", "Batched")]
    found = detect("audio", "found", detectors=systems, jobs=1)
    assert events(found["Batched"] / "1.txt")
    assert digests(found["Batched"]) == digests(found["Chunked"])
    assert {"batch 3 8000", "batch 1 16000"} <= set(calls())
    faulty = systems[1] | {"settings": {"loses_one": True}}
    with pytest.raises(DetectorError, match=r"detect_batch gave \d answers for \d"):
        detect("audio", "faulty", detectors=[faulty], jobs=1)


@pytest.mark.parametrize("name", ["Frozen", "SavesItself"])
def test_a_backbone_is_not_stored_with_the_fit(recipe, library, name):
    system = f"it=large.py:{name}"
    for audio in "backgrounds/room0.wav", "backgrounds":
        found = detect(library / audio, "found", detectors=[system], recipe=recipe, jobs=1)["it"]
    assert [events(path) for path in found.iterdir()] == [[(0, 2, "chirp")]] * 4
    assert calls() == {"fit": 1}
    assert sum(path.stat().st_size for path in Path("found/.sedbench/fits").rglob("*")) < 200_000


@pytest.mark.slow
def test_a_model_on_a_gpu_is_loaded_once_and_fed_by_other_processes(recipe, processes, no_report):
    summary = run(recipe, "out", detectors=["large.py:OnGpu", "mine.py:Bands"], jobs=2).summary
    seen = calls()
    assert seen["loaded on this machine"] == 1
    assert seen["decoders True"] > 8 and not seen["decoders False"]
    assert summary["OnGpu"]["onset_f"] > 0.8


@pytest.mark.slow
def test_on_dask_it_runs_where_a_worker_has_a_gpu(recipe, processes, no_report):
    from distributed import Nanny, Scheduler, SpecCluster

    local = {"host": "127.0.0.1", "dashboard_address": None}
    workers = {
        name: {"cls": Nanny, "options": local | {"nthreads": 1, "env": {"WORKER": name}} | more}
        for name, more in {"plain": {}, "gpu": {"resources": {"GPU": 1}}, "other": {}}.items()
    }
    with SpecCluster(workers, {"cls": Scheduler, "options": local}) as cluster:
        run(
            recipe,
            "out",
            detectors=["large.py:OnGpu"],
            scheduler=cluster.scheduler_address,
            repeats=2,
        )
    assert {call: n for call, n in calls().items() if "loaded" in call} == {"loaded on gpu": 2}


def test_progress_moves_within_one_long_recording(monkeypatch, caplog):
    monkeypatch.setattr("sedbench.common.runtime.progress._SECONDS_BETWEEN_LINES", 0)
    write(Path("night.wav"), np.random.default_rng(0).normal(0, 0.1, 700 * RATE))
    with caplog.at_level("INFO", "sedbench"):
        detect("night.wav", "found", detectors=[{"spec": "large.py:Chunked", "threshold": 200}])
    assert "Detecting in seconds of audio: 350 of 700" in caplog.text


@pytest.mark.slow
def test_the_hugging_face_example(recipe, whisper):
    shutil.copy(ROOT / "docs" / "examples" / "encoder.py", "encoder.py")
    scenes = simulate(recipe | {"ebr": 12}, "sets", jobs=1)["test"]
    found = detect(scenes, "found", detectors=["encoder.py:Encoder"], jobs=1)
    assert score(scenes, found)["Encoder"]["onset_f_macro"] > 0.7
