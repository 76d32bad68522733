"""The runs on real sounds whose scores the docs give."""

import csv
import tempfile
from pathlib import Path
from statistics import fmean

from timing import SEDBENCH, real_sounds, timed


def measure(data):
    """Rows of (run, its seconds, system, mean score, seconds of training, times real time)."""
    with tempfile.TemporaryDirectory() as name:
        unheard = [str(path) for path in (data / "backgrounds").glob("*.ogg")]
        challenge, sednet = ("--set", "level=challenge"), ("dcase2016", "--detector", "sednet")
        runs = {
            "dcase2016": ("dcase2016",),
            "zoo, seed 4": ("dcase2016-zoo", *challenge, "--seed", 4),
            **{f"seed {seed}": (*sednet, *challenge, "--seed", seed) for seed in (5, 6)},
            "level=rms": (*sednet, "--seed", 4),
            "unheard": (*sednet, *challenge, "--seed", 4, "--set", f"test_backgrounds={unheard}"),
        }
        for what, arguments in runs.items():
            out = Path(name, what)
            seconds = timed(SEDBENCH, "run", *arguments, *real_sounds(data), "-o", out)
            scores = read(out / "scores.csv")
            for cost in read(out / "costs.csv"):
                own = [float(r["onset_f_macro"]) for r in scores if r["system"] == cost["system"]]
                speed = 1 / float(cost["real_time_factor"])
                yield what, seconds, cost["system"], fmean(own), float(cost["fit_seconds"]), speed


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
