"""The time from a command to its report: beside the first release, and as the study grows."""

import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from timing import SEDBENCH, real_sounds, timed, watched

from sedbench.benchmark.harness import Clip
from sedbench.benchmark.recorded.fold_material import material_of
from sedbench.benchmark.recorded.recordings import Recording
from sedbench.common.events import Event

FIRST_RELEASE = "c9bde2a"
RELEASED_MAIN = (
    "import sys; sys.path.insert(0, sys.argv.pop(1)); import sedbench.cli.main as m; m.main()"
)


def measure(data):
    """Rows of what was run, and its figures."""
    options = *real_sounds(data), "--set", "level=challenge"
    with tempfile.TemporaryDirectory() as name:
        yield from beside_the_first_release(Path(name), options)
        yield from two_fits_at_once(Path(name), options)
        for classes in 125, 250, 500:
            yield many_classes(Path(name, str(classes)), classes)
    for events in 20_000, 200_000:
        yield f"`crossval`'s preparation, {events:,} events", preparation(events)


def beside_the_first_release(folder, options):
    archive = "git", "archive", FIRST_RELEASE, "--prefix=sedbench/", "-o", folder / "old.zip"
    subprocess.run(archive, check=True, cwd=Path(__file__).parent.parent)
    shutil.unpack_archive(folder / "old.zip", folder)
    old = sys.executable, "-c", RELEASED_MAIN, folder, "run", "dcase2016", "-o", folder / "old"
    new = SEDBENCH, "run", "dcase2016", "-o", folder / "new", "--set", "repeats=1"
    for what in "One repeat of `run dcase2016`", "The same again":
        before, now = timed(*old, *options), timed(*new, *options)
        yield what, before, now, f"{before / now:.1f}x"
    tables = (pd.read_csv(folder / side / "scores.csv") for side in ("old", "new"))
    before, now = (table.groupby("system").onset_f_macro.mean() for table in tables)
    yield from ((f"F of {system}", before[system], now[system]) for system in now.index)
    whole = SEDBENCH, "run", "dcase2016", "-o", folder / "new", *options
    yield "The other four repeats", timed(*whole)
    yield "All five again", timed(*whole)
    shutil.rmtree(folder / "new")


def two_fits_at_once(folder, options):
    """The difference between a short fit and a long one is the time of the steps alone."""

    def fit_seconds(name, steps, threads):
        recipe = folder / f"{name}.toml"
        recipe.write_text(
            f'extends = "dcase2016"\nrepeats = 1\nebr = 0\nnec = 1\npolyphony = "mono"\n'
            f'detectors = [{{ spec = "sednet", threads = {threads}, settings.steps = {steps} }}]'
        )
        out = Path(tempfile.mkdtemp(dir=folder))
        timed(SEDBENCH, "run", recipe, "-o", out, *options)
        return pd.read_csv(out / "costs.csv").fit_seconds[0]

    for at_once, threads in (1, 1), (2, 1), (1, 2), (2, 2):
        with ThreadPoolExecutor(at_once) as pool:
            short, long = (
                max(pool.map(fit_seconds, range(at_once), [steps] * at_once, [threads] * at_once))
                for steps in (20, 220)
            )
        yield f"A step of sednet: {at_once} at once, {threads} threads each", (long - short) / 200


def many_classes(folder, classes):
    random, time = np.random.default_rng(0), np.arange(13_000) / 44100
    for label in range(classes):
        (folder / "sounds" / f"class {label}").mkdir(parents=True)
        partials = random.uniform(200, 8000, (3, 1))
        for take in range(4):
            tones = np.sin(2 * np.pi * partials * random.uniform(0.99, 1.01) * time).sum(axis=0)
            path = folder / "sounds" / f"class {label}" / f"take{label}x{take}.wav"
            soundfile.write(path, 0.1 * tones * np.hanning(len(time)), 44100)
    (folder / "recipe.toml").write_text(
        'sounds = "sounds"\nduration = 10\ncount = 5\nebr = 6\nrepeats = 1\n'
        'replications = { dev = 1, test = 6 }\ndetectors = ["mfcc-knn"]'
    )
    usage = watched(SEDBENCH, "run", folder / "recipe.toml", "-o", folder / "run")
    sizes = f"largest {usage.largest_mb:.0f} MB", f"all {usage.total_mb:.0f} MB"
    return f"`run` with {classes} classes and 60 s of test audio", usage.seconds, *sizes


def preparation(events):
    """From eight long recordings' annotations to what a detector trains on."""
    each = [Event(n / 2, n / 2 + 0.7, f"class {n % 10}") for n in range(events // 8)]
    clips = (Clip(str(number), "", str(number), 44100, events / 16 + 1) for number in range(8))
    recordings = [Recording(clip, each, clip.name, clip.name) for clip in clips]
    started = time.perf_counter()
    material_of(recordings, 44100, seed=0, classifies=False).training()
    return time.perf_counter() - started
