"""The examples in the docs run as they stand, and the links lead somewhere."""

import importlib
import inspect
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import RATE, ROOT, rows, sedbench, sources, write

from sedbench.study import score, simulate, stream

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    [path] = (ROOT / "docs").rglob(page)
    found = re.findall(r"```(\w+)\n(.*?)```", path.read_text("utf-8"), re.DOTALL)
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


def follow_with_recipe(page, name):
    """As a user who has run `init` for a detector, and saves the page's recipe."""
    assert sedbench("init").returncode == 0
    [(_, recipe)] = blocks(page, "toml")
    Path(name).write_text(recipe)
    shutil.copy("my_detector.py", "old_detector.py")
    for language, code in blocks(page, "sh", "python"):
        if language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        for line in code.splitlines() if language == "sh" else ():
            is_long = line.startswith("sedbench run") and "repeats" not in line
            finished = sedbench(*shlex.split(line)[1:], *(options(repeats=2) if is_long else ()))
            assert finished.returncode == 0, finished.stderr


@pytest.mark.slow
def test_comparing_for_a_paper(home):
    follow_with_recipe("paper.md", "paper.toml")
    page = (ROOT / "docs" / "how-to" / "paper.md").read_text("utf-8")
    named = re.findall(r"^\|.*\| `(\S+)` \|$", page, re.MULTILINE)
    assert len(named) == 4
    assert [name for name in named if not Path("runs/paper/report", name).exists()] == []
    assert "ours" in Path("by_segment/tables/ranking.tex").read_text("utf-8")


@pytest.mark.slow
def test_testing_robustness(home):
    follow_with_recipe("robustness.md", "mine.toml")
    page = Path("compared/index.html").read_text("utf-8")
    assert all(words in page for words in ("clean/mfcc-knn", "mixed/mfcc-knn", "telephone"))


@pytest.mark.slow
def test_making_a_training_set(home):
    follow_with_recipe("training-set.md", "set.toml")
    sets = home / "sets" / "mine" / "scenes"
    assert len(rows(sets / "train" / "scenes.csv")) == 200
    assert not sources(sets / "train") & sources(sets / "validation")
    assert score(sets / "test", {"it": sets / "test" / "ground_truth.tsv"})["it"]["event_f"] == 1


@pytest.mark.slow
def test_a_check_in_ci(home):
    follow_with_recipe("ci.md", "check.toml")
    verdict = json.loads(Path("report/verdict.json").read_text("utf-8"))
    assert verdict["check"]["verdict"] == "not_worse"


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
    [(_, recipe)] = blocks("choosing-a-model.md", "toml")
    Path("choice.toml").write_text(recipe + "settings = { steps = 120 }\n")
    follow("choosing-a-model.md", options(repeats=1, replications=2))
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
    follow("field-recordings.md", options(repeats=1, replications=1, **quick))
    assert "sednet also has the best" in Path("runs/birds/report/index.html").read_text("utf-8")
    assert score("truth", {"it": "found/sednet.raven"}, collar=0.03)["it"]["onset_f_macro"] > 0.85


@pytest.mark.slow
def test_the_python_of_the_other_pages(home):
    random, names = np.random.default_rng(0), [(c, n) for c in ("loud", "soft") for n in range(4)]
    for label, number in names:
        level = 0.1 if label == "loud" else 0.001
        write(home / "my_recordings" / f"{label}{number}.wav", random.normal(0, level, RATE))
    Path("my_recordings/meta.txt").write_text("".join(f"{c}{n}.wav\t{c}\n" for c, n in names))
    for page in "scenes.md", "detectors.md", "data-sets.md":
        follow(page)
    assert len(list(Path("loudest/Loudest").iterdir())) == 4
    assert {row["accuracy"] for row in rows(Path("runs/levels/scores.csv"))} == {"1"}


@pytest.mark.parametrize(
    "code",
    [
        c
        for p in ("recipes.md", "events.md", "scenes.md", "conditions.md", "detectors.md")
        for _, c in blocks(p, "toml")
    ],
)
def test_the_recipes(home, code):
    files = {"sounds": "my_sounds", "backgrounds": "my_backgrounds", "sample_rate": RATE}
    simulate(files | {"nec": 3, "duration": 30, "replications": 2}, "made", jobs=1)["test"].rename(
        "annotated"
    )
    assert stream(files | tomllib.loads(code))[0].events


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("package", ["study", "analysis", "benchmark", "common"])
def test_each_public_function_is_listed_and_explains_its_parameters(package):
    module = importlib.import_module(f"sedbench.{package}")
    page = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    for name in set(module.__all__) - {"publish_with_report"}:  # which only `run` calls
        assert re.search(rf"`{name}\b", page)
        if inspect.isfunction(function := getattr(module, name)):
            explained = re.findall(r"^ +(\w+): ", function.__doc__, re.MULTILINE)
            assert set(inspect.signature(function).parameters) <= set(explained), name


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
