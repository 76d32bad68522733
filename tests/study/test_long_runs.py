"""What keeps a long study bearable: progress, caps, and a second command that does little."""

import logging
from pathlib import Path

import numpy as np
import pytest
from support import RATE, rows, stamps, write

from sedbench.study import analyze, detect, run

PLUGINS = """
import time
from pathlib import Path

class Patient:
    def fit(self, training):
        training.progress(0)
        for _ in range(3000):
            training.progress(0.25)
            if Path("was shown").exists():
                break
            time.sleep(0.01)

    def detect(self, audio, rate):
        return []

class Counter:
    def fit(self, training):
        self.label = f"{len(training.scenes)} scenes"

    def detect(self, audio, rate):
        return [(0, 1, self.label)]
"""


@pytest.fixture
def clip(workspace):
    Path("long.py").write_text(PLUGINS)
    return write(workspace / "clip.wav", np.random.default_rng(0).normal(0, 0.1, 2 * RATE))


def test_training_says_how_far_it_is(clip, recipe, caplog, monkeypatch):
    class Watcher(logging.Handler):
        def emit(self, record):
            if "%" in record.getMessage():
                (clip.parent / "was shown").touch()

    caplog.set_level("INFO", "sedbench")
    monkeypatch.setattr(logging.getLogger("sedbench"), "handlers", [Watcher()])
    monkeypatch.setattr("sedbench.common.runtime.progress._SECONDS_BETWEEN_DETAILS", 0.05)
    detect(clip, "out", recipe=recipe, detectors=["long.py:Patient"])
    assert "Fitting systems: Patient is at 25 %, with about" in caplog.text


def test_long_scenes_keep_to_three_hours_for_training_and_tuning(clip, recipe):
    hours = recipe | {"duration": 3000, "replications": {"dev": 5}}
    detect(clip, "out", recipe=hours, detectors=["long.py:Counter"])
    assert [row["label"] for row in rows(Path("out/detections.csv"))] == ["3 scenes"]


def test_a_report_is_drawn_again_only_if_it_would_differ(workspace, recipe):
    def report_after(**settings):
        run(recipe, "out", detectors=["mine.py:Bands"], **settings)
        return {
            path: stamp
            for path, stamp in stamps(Path("out/report")).items()
            if ".sedbench" not in path.parts
        }

    first = report_after()
    assert report_after() == first
    Path("out/report/tables/ranking.csv").unlink()
    assert report_after().keys() == first.keys()
    analyze("out", "out/report", metric="segment_f")
    by_segments = Path("out/report/verdict.json").read_text()
    report_after()
    assert Path("out/report/verdict.json").read_text() != by_segments
    report_after(metric="segment_f")
    assert Path("out/report/verdict.json").read_text() == by_segments
