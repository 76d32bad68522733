"""Recipes as people write them, right and wrong."""

import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import ROOT, rows, save_recipe, sedbench

from sedbench.common import SedbenchError
from sedbench.study import catalogue, load_recipe, run, stream


@pytest.mark.parametrize("name", catalogue()["recipes"])
def test_every_bundled_recipe_loads(name):
    assert load_recipe(name).description


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "demmo"], "Did you mean 'demo'?"),
        (["run", "demo", "--set", "duraton=5"], "Did you mean 'duration'?"),
        (["run", "demo", "--set", "level=loud"], "Options: level: Input should be"),
        (["run", "demo", "--set", "detectors.gmm.reverb=1"], "Put it above any [table]"),
        (["run", "demo", "--detector", r"C:\code\mine.py"], "Say which class"),
        (["run", "demo", "--detector", ROOT], "Give it as model:PATH"),
        (["run", "demo", "--detector", "model:models/mine"], "--recipe RECIPE --detector mine"),
        (["run", "demo", "--set", "ebr={unifrom=[0,1]}"], "Did you mean 'uniform'?"),
        (["run", "demo", "--set", "stretch={normal=[1,1]}"], "truncnorm"),
        (["run", "demo", "--set", "metric=onset_fmacro"], "Did you mean 'onset_f_macro'?"),
        (["run", "demo", "--set", "baseline=gm"], "Did you mean 'gmm'?"),
        (["run", "demo", "--detector", "mfcc_knn"], "Did you mean 'mfcc-knn'?"),
        (["run", "demo", "--detector", "mine.py:Mine"], "mine.py does not exist"),
        (["run", "demo", "--add-detector", "gmm"], "Two systems are called 'gmm'"),
        (["run", "demo", "--detector", "gmm-scene"], "classifies whole recordings"),
        (["simulate", "demo", "--jobs", "0"], "--jobs must be at least 1"),
    ],
)
def test_a_mistake_gets_one_message_and_no_traceback(tmp_path, arguments, message):
    finished = sedbench(*arguments, "-o", tmp_path / "out")
    assert finished.returncode == 1
    assert message in finished.stderr
    assert "Traceback" not in finished.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("duration=1e9", "duration: 1000000000.0 is not a number from"),
        ("nec=15000", "events in a scene"),
        ("replications=9000000", "past the limit"),
        ("replications={test=2000000}", "GB"),
    ],
)
def test_a_request_past_a_limit_is_refused_under_a_memory_cap(recipe, tmp_path, setting, message):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    path = save_recipe(tmp_path / "r.toml", recipe | {"duration": 3000})
    finished = sedbench("simulate", path, "-o", tmp_path / "out", "--set", setting, preexec_fn=cap)
    assert message in finished.stderr
    assert not (tmp_path / "out").exists()


def test_paths_start_from_the_recipe_and_options_from_the_working_folder(recipe, library, tmp_path):
    (tmp_path / "study").mkdir()
    relative = os.path.relpath(library / "sounds", tmp_path / "study")
    path = save_recipe(tmp_path / "study" / "r.toml", recipe | {"sounds": relative})
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    finished = sedbench(
        *("simulate", path, "-o", tmp_path / "out", "--backgrounds", "backgrounds/room1.wav"),
        *("--set", "polyphony=[mono, 2]", "--set", "replications.test=1", "--split", "test"),
        cwd=library,
    )
    assert finished.returncode == 0, finished.stderr
    table = rows(tmp_path / "out" / "scenes" / "test" / "scenes.csv")
    assert [(r["polyphony"], r["measured_background"]) for r in table[::2]] == [
        ("mono", "room1"),
        ("2", "room1"),
    ]


def test_settings_reach_into_named_tables():
    changed = load_recipe("demo", **{"detectors.gmm.settings.components": 2})
    assert {system.name: system.settings for system in changed.detectors}["gmm"] == {
        "components": 2
    }


def test_an_option_picks_one_of_the_recipes_own_systems(tmp_path):
    mine = {"name": "mine", "spec": "mine.py:Mine", "settings": {"bands": 3}}
    path = save_recipe(tmp_path / "r.toml", {"nec": 1, "detectors": [mine, "gmm"]})
    [system] = load_recipe(path, detectors=["again=mine"]).detectors
    assert (system.name, system.kind.path, system.settings) == (
        "again",
        tmp_path / "mine.py",
        {"bands": 3},
    )


def test_a_bundled_name_means_the_recipes_system_of_that_name():
    [gmm, other] = load_recipe("demo", detectors=["gmm", "cnmf"]).detectors
    assert (gmm.settings, other.settings) == ({"components": 4}, {})


def test_help_loads_no_heavy_library():
    finished = sedbench("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "simulate" in finished.stdout
    assert " typer" in finished.stderr
    assert not any(f" {name}\n" in finished.stderr for name in ("numpy", "pydantic", "scipy"))


WORDS = st.sampled_from(
    [
        "",
        "mono",
        "poly",
        "beep",
        "none",
        "room0",
        "uniform",
        "normal",
        "choice",
        "test",
        "gmm",
        "\0",
    ]
)
KEYS = st.sampled_from(
    [
        *type(load_recipe("demo")).model_fields,
        "extends",
        "label",
        "spec",
        "uniform",
        "choice",
        "mono",
    ]
).filter(lambda key: key not in ("challenge", "extends", "synthesis_seed"))
SCALARS = (
    WORDS | st.booleans() | st.integers(-2, 6) | st.sampled_from([0.001, 0.5, 1e300, float("nan")])
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | WORDS, inner, max_size=2),
    max_leaves=5,
)


HARMLESS = [{"seed": 3}, {"ebr": [1, 2], "stems": True}, {"nec": {"choice": [1, 2]}}]


@settings(max_examples=400)
@example(changes=HARMLESS[0])
@example(changes=HARMLESS[1])
@example(changes=HARMLESS[2])
@given(changes=st.dictionaries(KEYS, VALUES, min_size=1, max_size=2))
def test_any_recipe_gives_scenes_or_our_own_error(recipe, changes):
    try:
        assert all(len(audio) for audio, _ in stream(recipe | changes)[:1])
    except SedbenchError:
        assert changes not in HARMLESS


@example(content=b"seed = 1")
@given(content=st.binary(max_size=60) | st.text("ab=[]{}\"'\n.,1\\", max_size=30).map(str.encode))
def test_any_file_gives_a_recipe_or_our_own_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(b"nec = 1\n" + content)
    try:
        assert load_recipe(path).nec == 1
    except SedbenchError:
        assert content.strip(b"\n") not in (b"", b"seed = 1")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.5}, r"belongs to one system\. Put it in its \[\[detectors"),
        ({"detectors": [{"spec": "gmm", "treshold": 1}]}, "Did you mean 'threshold'"),
        ({"detectors": [{"spec": "gmm", "settings": {"threshold": 1}}]}, "beside `settings`"),
        ({"detectors": [{"spec": "gmm", "timing": 1}]}, "Known: "),
        ({"erb": 2}, "Did you mean 'ebr'"),
        ({"classifier": 2}, "Known: "),
    ],
)
def test_a_suggestion_is_a_slip_of_the_keys_and_not_another_word(
    workspace, recipe, settings, message
):
    with pytest.raises(SedbenchError, match=message):
        run(recipe | {"detectors": ["gmm"]} | settings, "out")
