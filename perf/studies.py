"""The runs on real sounds whose scores the docs give."""

import tempfile
from pathlib import Path

import pandas as pd
from timing import real_sounds

from sedbench.analysis import compare
from sedbench.common.files import repeat_folder
from sedbench.study import crossval, init, run
from sedbench.study.repeats import repeat_seeds

FINCH_SYSTEMS = "sednet", "gtcc-forest", "mfcc-knn", "bark-templates", "cnmf", "gmm"
ROOMS = "Colonial Bedroom (No Treatment)", "Angled Loading Dock", "Tall Coffee Shop Lobby"


def measure(data):
    """Rows of (study, system, mean score, and the ends of its 95 % interval)."""
    _, sounds, _, backgrounds = real_sounds(data)
    material = {"sounds": sounds, "backgrounds": backgrounds, "level": "challenge"}
    with tempfile.TemporaryDirectory() as name:
        zoo = run("dcase2016-zoo", Path(name, "zoo"), **material)
        unfair = {"name": "gmm, memorises = false", "spec": "gmm", "memorises": False}
        tuning = run("dcase2016", Path(name, "tuning"), detectors=["gmm", unfair], **material)
        rooms = [data / "rooms" / f"{room}.wav" for room in ROOMS]
        robustness = run(
            "robustness",
            Path(name, "robustness"),
            reverb=["none", *rooms],
            sounds=sounds,
            backgrounds=backgrounds,
        )
        recipe, _ = init(Path(name, "birds"), sounds=data / "finch")
        finch = run(recipe, Path(name, "finch"), collar=0.03, detectors=FINCH_SYSTEMS)
        few_shot = run("few-shot", Path(name, "few"), repeats=3, **material).report.comparison
        for (factor, level), estimates in few_shot.designs.layout.per_level.items():
            for mean in estimates.means if factor == "sounds_per_class" else ():
                yield f"{level} per class", mean.name, mean.mean, mean.low, mean.high
        studies = {
            "finch, simulated": finch.report.comparison,
            "finch, real": finch.report.comparison.real,
            "robustness": robustness.report.comparison,
            "zoo": zoo.report.comparison,
            "unheard": compare(pd.concat(on_unheard_backgrounds(data, zoo.folder, material))),
            "tuning": tuning.report.comparison,
            "esc10": crossval(data / "esc10_ambient", Path(name, "esc10")).report.comparison,
        }
        for what, comparison in studies.items():
            for standing in comparison.ranking:
                yield what, standing.system, standing.mean, standing.low, standing.high


def on_unheard_backgrounds(data, zoo, material):
    """Tests each repeat's saved sednet over the five ambiences, and yields the scores."""
    unheard = sorted(map(str, (data / "backgrounds").glob("*.ogg")))
    for number, seed in enumerate(repeat_seeds(0, 5), 1):
        model = f"sednet=model:{repeat_folder(zoo, number) / 'models' / 'sednet'}"
        output = zoo.with_name(f"unheard{number}")
        run("dcase2016", output, detectors=[model], seed=seed, test_backgrounds=unheard, **material)
        yield pd.read_csv(output / "scores.csv").drop(columns="seed").assign(repeat=number)
