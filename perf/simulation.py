"""Simulation beside Scaper, with the same sounds, counts, effects, loudness rule and files.

Per-core figures are seconds per scene in a fresh process, without imports. Ours include reading
and checking the whole library.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from timing import SEDBENCH, timed, watched

PEER_SCRIPT = Path(__file__).with_name("simulation_peer.py")
PAPER_COUNTS = [11, 22, 33, 33, 44, 55]
EFFECTS = {"pitch": {"uniform": [-2, 2]}, "stretch": {"uniform": [0.85, 1.15]}}
SCAPERS_WORK = {"level": "lufs", "format": "float"}
OURS = """
import time
from sedbench.study import simulate
started = time.perf_counter()
simulate({recipe!r}, {out!r}, jobs=1, **{settings!r})
print(time.perf_counter() - started)
"""


def beside_scaper(peers, data):
    """Rows of (what, Scaper's seconds, our seconds, target ratio)."""
    with tempfile.TemporaryDirectory() as name:
        bank, out = write_bank(data, Path(name)), Path(name, "out")
        library = {"sounds": f"{bank}/sounds", "backgrounds": f"{bank}/backgrounds"}

        def fresh():
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            os.sync()
            return str(out)

        def scaper(seconds, effects, counts):
            command = peers, PEER_SCRIPT, bank, fresh(), seconds, effects, 1, *counts
            return printed(*command) / len(counts)

        def ours(recipe, scenes, **settings):
            scripts = (
                OURS.format(recipe=recipe, out=fresh(), settings=library | settings)
                for _ in range(3)
            )
            return min(printed(sys.executable, "-c", script) for script in scripts) / scenes

        def command(*settings):
            options = "--sounds", library["sounds"], "--backgrounds", library["backgrounds"]
            whole = "simulate", "dcase2016", "--split", "test", "--jobs", 2, *options, *settings
            return min(timed(SEDBENCH, *whole, "-o", fresh()) for _ in range(3))

        def scenes(**settings):
            return ours("dcase2016", 54, split="test", **settings)

        clips = [3, 4, 5, 6, 7]
        theirs = timed(peers, PEER_SCRIPT, bank, fresh(), 120, 0, 2, *PAPER_COUNTS * 9)
        same_work = command("--set", "level=lufs", "--set", "format=float")
        yield "`simulate`, 54 test scenes, 2 cores", theirs, same_work, 20
        yield "The same with our defaults", theirs, command(), 30
        yield "A scene of 120 s", scaper(120, 0, PAPER_COUNTS * 2), scenes(**SCAPERS_WORK), 60
        yield "A clip of 10 s", scaper(10, 0, clips * 20), ours("clips", 1000, **SCAPERS_WORK), 25
        shifted = ours("clips", 200, replications=200, **SCAPERS_WORK, **EFFECTS)
        yield "A clip with pitch shift and stretch", scaper(10, 1, clips * 8), shifted, 8

        texture = {"sounds": str(data / "backgrounds" / "office.flac"), "level": -50}
        features = {
            "A plain scene": {},
            "With `lufs`": {"level": "lufs"},
            "With `band`": {"band": [500, 4000]},
            "With a texture": {"textures": [texture]},
        }
        yield from ((what, None, scenes(**keys), None) for what, keys in features.items())
        flac = {"format": "flac16", "stems": True, "nec": 3, "polyphony": "poly"}
        with_stems = ours("dcase2016", 3, replications={"test": 1}, **flac)
        yield "FLAC with stems, beside the encoder alone", encoding_again(out) / 3, with_stems, 1


def encoding_again(folder):
    """The seconds that soundfile needs for the samples of the FLAC files there."""
    seconds = 0
    for path in list(folder.rglob("*.flac")):
        samples, rate = soundfile.read(path, dtype="int16")
        started = time.perf_counter()
        soundfile.write(path, samples, rate)
        seconds += time.perf_counter() - started
    return seconds


def growth(options):
    """Rows of (what, usage) for one process, as the scenes get more or longer."""
    cases = {
        "30 scenes of 120 s": ["replications=10", "nec=3"],
        "300 scenes of 120 s": ["replications=100", "nec=3"],
        "30 scenes of 1,200 s": ["replications=10", "nec=30", "duration=1200"],
    }
    for what, settings in cases.items():
        with tempfile.TemporaryDirectory() as out:
            os.sync()
            sets = [word for each in (*settings, "polyphony=poly") for word in ("--set", each)]
            command = "simulate", "dcase2016", "--split", "test", "--jobs", 1, "-o", out
            yield what, watched(SEDBENCH, *command, *options, *sets)


def write_bank(data, folder):
    """The real sounds in Scaper's layout, and a WAV background long enough for it."""
    for path in (data / "dcase2016_task2" / "dcase2016_task2_train").glob("*.wav"):
        (target := folder / "sounds" / re.sub(r"\d+", "", path.stem)).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(path, target)
    audio, rate = soundfile.read(data / "backgrounds" / "office.flac")
    (target := folder / "backgrounds" / "office").mkdir(parents=True)
    soundfile.write(target / "office.wav", np.tile(audio, 2), rate)
    return folder


def printed(*command):
    return float(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)
