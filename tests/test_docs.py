"""The examples in the docs run as they stand, and the links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import RATE, ROOT, rows, sedbench, write

from sedbench.study import score, simulate, stream

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


@pytest.fixture
def home(library, tmp_path, monkeypatch):
    """A user's folder, with the files that the docs speak of."""
    monkeypatch.chdir(tmp_path)
    for theirs, ours in {"phone": "beep", "cough": "hiss", "laughter": "chirp"}.items():
        shutil.copytree(library / "sounds" / ours, f"my_sounds/{theirs}")
    shutil.copytree(library / "backgrounds", "my_backgrounds")
    return tmp_path


def follow(page, shortcuts=()):
    """`shortcuts` are further options for `run` and `detect` with a recipe."""
    for language, code in blocks(page, "sh", "python"):
        if language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        for line in code.splitlines() if language == "sh" else ():
            has_recipe = ".toml" in line
            finished = sedbench(*shlex.split(line)[1:], *shortcuts * has_recipe)
            assert finished.returncode == 0, finished.stderr
            if (
                line.startswith("sedbench init") and not shortcuts
            ):  # two repeats show all that five would
                recipe = Path("study/recipe.toml")
                recipe.write_text(recipe.read_text().replace("repeats = 5", "repeats = 2"))


@pytest.mark.slow
def test_the_tutorial(home, processes):
    follow("tutorial.md")
    scores = rows(home / "runs" / "rooms" / "scores.csv")
    assert {row["reverb"] for row in scores} == {"0", "0.8"}
    assert np.mean([float(r["onset_f"]) for r in scores if r["system"] == "mine"]) > 0.5
    methods = (home / "runs" / "rooms" / "report" / "methods.txt").read_text("utf-8")
    for words in (
        "reverb (0, 0.8 s)",
        "(nec; 1, 2 at mono; 2, 3 at poly)",
        "All had EBR 0 dB.",
        "Of reverb, training saw only 0 s.",
        "12 sounds of 3 classes to draw on, and training 12 others",
        "a collar of 0.2 s",
    ):
        assert words in methods
    assert "2 repeats, each time with a new split of the sounds" in methods
    assert re.search("backgrounds of the test .*were not those of training", methods)
    assert list((home / "by_segment" / "tables").glob("*.tex"))
    assert [len(list((home / "found" / name).iterdir())) for name in ("mfcc-knn", "mine")] == [4, 4]


def options(**settings):
    return tuple(part for key, value in settings.items() for part in ("--set", f"{key}={value}"))


@pytest.mark.slow
def test_choosing_a_model(data, tmp_path, monkeypatch, processes):
    pytest.importorskip("ai_edge_litert")
    monkeypatch.chdir(tmp_path)
    mixes = {
        "sounds": data / "dcase2016_task2" / "dcase2016_task2_train",
        "backgrounds": data / "backgrounds" / "office.flac",
        "classes": ["speech", "cough", "phone", "laughter"],
    }
    design = {"sample_rate": 16000, "duration": 45, "ebr": 18, "nec": 2, "polyphony": "mono"}
    made = simulate(mixes | design | {"replications": {"dev": 1, "test": 6}}, "made", jobs=1)
    shutil.copytree(made["test"] / "sound", "recordings/audio")
    shutil.copytree(made["test"] / "annotation", "recordings/annotations")
    shutil.copytree(made["dev"] / "sound", "new_recordings")
    shutil.copytree(data / "yamnet", "yamnet", copy_function=shutil.copyfile)
    for name in "yamnet.py", "silero.py":
        shutil.copy(ROOT / "docs" / "examples" / name, name)
    [(_, recipe)] = blocks("how-to/choosing-a-model.md", "toml")
    Path("choice.toml").write_text(recipe + "settings = { steps = 120 }\n")
    follow("how-to/choosing-a-model.md", options(repeats=1, replications=2))
    page = Path("runs/choice/report/index.html").read_text("utf-8")
    for words in "silero can output only 1 of the 2", "would take 1 hour", "in the same order":
        assert words in page
    recall = {
        (row["system"], row["label"]): float(row["recall_at_budget"])
        for row in rows(Path("runs/choice/report/tables/tradeoffs.csv"))
    }
    assert recall["silero", "cough"] == 0
    assert min(recall["sednet", "speech"], recall["yamnet", "speech"]) > 0.3
    assert "speech" in {row["label"] for row in rows(Path("found/detections.csv"))}


@pytest.mark.slow
def test_from_finch_songs_to_detections(data, tmp_path, monkeypatch, processes):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(data / "finch", "finch", copy_function=shutil.copyfile)
    for folder in "finch/audio", "finch/meta":
        Path(folder).chmod(0o755)
    for folder in "new_songs", "truth":
        Path(folder).mkdir()
    for song in "song3", "song30", "song99":
        shutil.move(f"finch/audio/{song}.flac", "new_songs")
        shutil.move(f"finch/meta/{song}.ann", "truth")
    quick = {"sednet.settings.steps": 200, "gtcc-forest.settings.training_seconds": 120}
    quick = {f"detectors.{key}": value for key, value in quick.items()}
    follow("how-to/field-recordings.md", options(repeats=1, replications=1, **quick))
    assert "sednet also has the best" in Path("runs/birds/report/index.html").read_text("utf-8")
    assert score("truth", {"it": "found/sednet.raven"}, collar=0.03)["it"]["onset_f_macro"] > 0.85


@pytest.mark.slow
def test_the_python_of_the_other_pages(home):
    random, names = np.random.default_rng(0), [(c, n) for c in ("loud", "soft") for n in range(4)]
    for label, number in names:
        level = 0.1 if label == "loud" else 0.001
        write(home / "my_recordings" / f"{label}{number}.wav", random.normal(0, level, RATE))
    Path("my_recordings/meta.txt").write_text("".join(f"{c}{n}.wav\t{c}\n" for c, n in names))
    for page in "recipes.md", "detectors.md", "data-sets.md":
        follow(page)
    assert len(list(Path("loudest/Loudest").iterdir())) == 4
    assert {row["accuracy"] for row in rows(Path("runs/levels/scores.csv"))} == {"1"}


@pytest.mark.parametrize(
    "code",
    [c for p in ("recipes.md", "conditions.md", "detectors.md") for _, c in blocks(p, "toml")],
)
def test_the_recipes(home, code):
    files = {"sounds": "my_sounds", "backgrounds": "my_backgrounds", "sample_rate": RATE}
    simulate(files | {"nec": 3, "duration": 30, "replications": 2}, "made", jobs=1)["test"].rename(
        "annotated"
    )
    assert stream(files | tomllib.loads(code))[0].events


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
def test_init_fits_forty_species_with_six_calls_each(tmp_path):
    random = np.random.default_rng(0)
    for species in range(40):
        for number in range(6):
            t = np.arange(int(random.uniform(1, 4) * RATE))
            write(
                tmp_path / "birds" / f"bird {species}" / f"{number}.wav",
                np.cos(t * (species + 1) / 20) / 2,
            )
    assert sedbench("init", "--sounds", "birds", cwd=tmp_path).returncode == 0
    scenes = stream(tmp_path / "recipe.toml")
    assert len({event.label for event in scenes[0].events}) == 40
    assert "exists already" in sedbench("init", cwd=tmp_path).stderr
