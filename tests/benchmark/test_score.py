"""`score`, as a function and as a command."""

import json
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from support import digests

from sedbench.analysis import analyze, compare
from sedbench.benchmark import evaluate
from sedbench.common.errors import SedbenchError
from sedbench.study.commands.score import score

EXPECTED = json.loads((Path(__file__).parent / "expected" / "metrics.json").read_text())


@pytest.mark.parametrize("output", [name for name in EXPECTED if "exact" in EXPECTED[name]])
def test_real_outputs(data, output):
    reference = output.replace("_detected", "").replace("student.csv", "validation.tsv")
    for convention, tool in (("exact", "exact"), ("sed_eval", "sed_eval 0.2.1")):
        [values] = score(data / reference, data / output, convention=convention).values()
        expected = {k: v for k, v in EXPECTED[output][tool].items() if tool == "exact" or "_f" in k}
        assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("output", "reference", "durations"),
    [
        ("desed/operating_points", "validation.tsv", "validation_durations.tsv"),
        ("frame_scores/scores", "ground_truth.tsv", "audio_durations.tsv"),
    ],
)
def test_real_psds(data, output, reference, durations):
    folder = (data / output).parent
    options = {"durations": folder / durations, "operating_points": "operating" in output}
    [values] = score(folder / reference, data / output, **options).values()
    values = {name: values[name] for name in ("psds1", "psds2")}
    assert values == pytest.approx(*EXPECTED[output].values(), abs=1e-4)


HEADER = "filename\tonset\toffset\tevent_label\n"
FILES = {
    "set/annotation/a.txt": "0\t1\tkeys\n2\t3\tcough\n5\t6\tcough\n",
    "set/annotation/b.txt": "1\t2\tkeys\n",
    "set/annotation/quiet.txt": "",
    "set/scenes.csv": "scene,ebr\nquiet,0\nb,6\na,-6\n",
    "set/durations.tsv": "filename\tduration\na.wav\t24\nb.wav\t24\nquiet.wav\t24\n",
    "truth.tsv": f"{HEADER}a.wav\t0\t1\tkeys\na.wav\t2\t3\tcough\na.wav\t5\t6\tcough\n"
    "b.wav\t1\t2\tkeys\nquiet.wav\n",
    "mine/a.csv": "0.1,1,Keys\n2,3,keys\n8,9,cough\n",
    "mine/B.csv": "",
    "mine/quiet.csv": "",
    "mine.tsv": f"{HEADER}audio/a.wav\t0.1\t1\tKeys\naudio/a.wav\t2\t3\tkeys\n"
    "audio/a.wav\t8\t9\tcough\n",
    "other.tsv": f"{HEADER}a.wav\t0\t1\tkeysDrop\nb.wav\t1\t2\tkeysDrop\n",
    "points/high.tsv": f"{HEADER}a.wav\t0\t1\tkeys\na.wav\t2\t3\tcough\n",
    "points/low.tsv": f"{HEADER}a.wav\t0\t1\tkeys\nb.wav\t1\t2\tkeys\nquiet.wav\t0\t1\tkeys\n",
    "frames/a.tsv": "onset\toffset\tkeys\tcough\n0\t1\t9\t0\n1\t2\t0\t0\n2\t3\t0\t9\n3\t24\t0\t0\n",
    "frames/b.tsv": "onset,offset,cough,keys\n0,1,0,0\n1,2,0,5\n2,24,0,0\n",
    "frames/quiet.tsv": "onset\toffset\tkeys\tcough\n0\t1\t7\t0\n1\t24\t0\t0\n",
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FILES)


def command(*arguments):
    program = Path(sys.executable).with_name("sedbench")
    return subprocess.run([program, "score", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("reference", ["set", "set/annotation", "truth.tsv"])
@pytest.mark.parametrize("estimate", ["mine", "mine.tsv"])
def test_folders_and_tables_on_either_side(reference, estimate):
    values = score(reference, estimate)["mine"]
    assert (values["onset_f"], values["onset_er"]) == pytest.approx((2 / 7, 1))


def test_two_single_files_are_paired_whatever_their_names():
    write({"guess.txt": "1 2 keys"})
    assert score("set/annotation/b.txt", "guess.txt")["guess"]["event_f"] == 1


def test_systems_get_names_that_tell_them_apart():
    write({"x/out.tsv": HEADER, "y/out.tsv": ""})
    assert list(score("set", ["x/out.tsv", "y/out.tsv", "best=mine"])) == ["x/out", "y/out", "best"]
    assert list(score("set", ["mine", "mine.tsv"])) == ["mine", "mine.tsv"]
    assert list(score("set", {"first": "mine"}, per_class=True)) == [
        "first",
        "first/cough",
        "first/keys",
    ]


def test_score_files():
    summary = score("set/annotation", ["mine", "other.tsv"], "out")
    assert json.loads(Path("out/summary.json").read_text()) == summary
    scores = pd.read_csv("out/scores.csv")
    assert scores.iloc[:3, :4].fillna(-1).to_numpy().tolist() == [
        ["mine", "a", -6, pytest.approx(1 / 3)],
        ["mine", "b", 6, 0],
        ["mine", "quiet", 0, -1],
    ]
    assert list(scores.columns) == ["system", "scene", "ebr", *summary["mine"]]
    assert len(scores) == 6

    def lines(name):
        return [line for line in Path("out", name).read_text().splitlines() if "other" not in line]

    assert [",".join(line.split(",")[:6]) for line in lines("class_scores.csv")] == [
        "system,scene,label,onset_tp,onset_fp,onset_fn",
        "mine,a,cough,0,1,2",
        "mine,a,keys,1,1,0",
        "mine,b,keys,0,0,1",
    ]
    assert lines("matches.csv")[1:] == [
        "mine,a,hit,keys,0.0,1.0,keys,0.1,1.0",
        "mine,a,substitution,cough,2.0,3.0,keys,2.0,3.0",
        "mine,a,miss,cough,5.0,6.0,,,",
        "mine,a,false_alarm,,,,cough,8.0,9.0",
        "mine,b,miss,keys,1.0,2.0,,,",
    ]
    assert lines("confusions.csv")[1:] == [
        "mine,cough,keys,1",
        "mine,cough,,1",
        "mine,keys,keys,1",
        "mine,keys,,1",
        "mine,,cough,1",
    ]


def test_the_report_knows_how_the_files_were_scored():
    summary = score("truth.tsv", ["mine", "other.tsv"], "out", collar=0.05)
    analyze("out", "report", metric="event_f")
    assert (
        "collar of 0.05 s, and offsets within that or 50 %"
        in Path("report/methods.txt").read_text()
    )
    alone = pd.read_csv("out/scores.csv").dropna(subset="onset_f")
    assert "For the pooled metric" in compare(alone).scores.notes[0]
    with pytest.raises(SedbenchError, match="has a psds1"):
        compare("out", metric="psds1")
    with pytest.raises(SedbenchError, match="Give score an output folder"):
        compare(summary)


def test_the_methods_claim_no_more_than_the_recipe_says():
    score("truth.tsv", ["mine", "other.tsv"], "out")
    side = {"sounds": 4, "backgrounds": ["room"]}
    recipe = {"ebr": 0, "pitch": 2, "tracks": [{"ebr": 6}], "test_backgrounds": {"audio": ["b"]}}
    run = {"format_version": 1, "recipe": recipe, "training": side, "test": side}
    write({"out/run.json": json.dumps(run)})
    analyze("out", "report")
    methods = Path("report/methods.txt").read_text("utf-8")
    assert "All had pitch 2 semitones." in methods
    assert "of the test (room) were not those of training" in methods


def test_a_users_table_of_recordings_is_joined():
    write({"mine.csv": "Recording;Filename\nr1;A.wav\nr1;b.wav\nr2;quiet.wav\nr3;unused.wav\n"})
    score("truth.tsv", "mine", "out", scenes="mine.csv")
    assert pd.read_csv("out/scores.csv")["Recording"].tolist() == ["r1", "r1", "r2"]


@pytest.mark.parametrize(
    ("estimates", "options"),
    [
        ("frames", {}),
        ("points", {"operating_points": True}),
        (["points/low.tsv", "points/high.tsv"], {"operating_points": True}),
    ],
)
def test_psds_and_its_curve(estimates, options):
    # Half of each class is found at once. The other keys cost a false alarm in 72 s.
    classes = score("set", estimates, "out", per_class=True, **options).values()
    assert [values["psds1"] for values in classes] == pytest.approx([0.5, 0.5, 0.75])
    curve = pd.read_csv("out/psd_roc.csv").query("scenario == 'psds1'")
    assert curve[["efpr", "etpr"]].to_numpy().tolist() == [[0, 0.5], [100, 0.5]]
    score("set", "mine", "out")
    assert not Path("out/psd_roc.csv").exists()


def test_durations_bring_the_empty_clips_that_a_table_leaves_out():
    write({"short.tsv": FILES["truth.tsv"].removesuffix("quiet.wav\n")})
    assert score("short.tsv", "frames", durations="set/durations.tsv") == score("set", "frames")


def test_a_large_folder_scores_the_same_on_two_cores():
    write({f"many/{i}.txt": f"{i}\t{i + 1}\tclass {i // 2000}\n" for i in range(5002)})
    write(
        {
            "odd.tsv": "".join(
                f"{i}.wav\t{i}\t{i + 1}\tclass {i // 2000}\n" for i in range(1, 5002, 2)
            )
        }
    )
    summary = score("many", "odd.tsv", jobs=2)
    assert summary == score("many", "odd.tsv", jobs=1)
    assert (summary["odd"]["event_precision"], summary["odd"]["event_recall"]) == (1, 0.5)


def many_clips(count):
    """Two tables in no order. Each clip has a hit and a miss, and every third a false alarm."""
    clips = random.Random(0).sample(range(count), count)
    reference = "".join(f"{n}.wav\t1\t2\tc{n % 7}\n{n}.wav\t4\t5\tkeys\n" for n in clips)
    found = (
        f"{n}.wav\t1.1\t2\tC{n % 7}\n" + f"{n}.wav\t7\t8\tx\n" * (n % 3 == 0) for n in clips[::-1]
    )
    write({"wanted.tsv": HEADER + reference, "found.tsv": HEADER + "".join(found)})
    return "wanted.tsv", "found.tsv"


def test_scoring_in_parts_loses_no_clip():
    write({"s.csv": "scene,rest\n" + "".join(f"{n},{n % 3}\n" for n in range(12_000))})
    summary = score(*many_clips(12_000), "out", scenes="s.csv", jobs=2)
    assert summary == score("wanted.tsv", "found.tsv")
    expected = {"onset_precision": 3 / 4, "onset_recall": 1 / 2, "segment_f_macro": 7 / 9}
    assert {name: summary["found"][name] for name in expected} == pytest.approx(expected)
    scores = pd.read_csv("out/scores.csv")
    assert sorted(scores.scene) == list(range(12_000))
    assert (scores.rest == scores.scene % 3).all()
    assert (scores.onset_precision == scores.rest.map({0: 0.5, 1: 1, 2: 1})).all()
    outcomes = pd.read_csv("out/matches.csv").outcome.value_counts().to_dict()
    assert outcomes == {"hit": 12_000, "miss": 12_000, "false_alarm": 4000}
    assert Path("out/confusions.csv").read_text().endswith("found,keys,,12000\nfound,,x,4000\n")


def test_a_further_clip_costs_only_its_name_and_its_numbers():
    def peak(count):
        tables = many_clips(count)
        tracemalloc.start()
        score(*tables, f"out{count}", jobs=1)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert (peak(20_000) - peak(10_000)) / 10_000 < 500


def test_a_faulty_system_costs_no_earlier_scores():
    score("set", "mine", "out")
    before = digests(Path("out"))
    with pytest.raises(SedbenchError, match="nowhere"):
        score("set", ["other.tsv", "nowhere"], "out")
    assert digests(Path("out")) == before


@pytest.mark.parametrize(
    ("column", "clips"), [("Fichier", "AB"), ("session", "21"), ("ID", "12"), (None, "AB")]
)
def test_clips_in_a_column_of_unknown_name_are_not_merged(column, clips):
    tables = [
        pd.DataFrame({"onset": [1, 5], "offset": [2, 6], "label": ["dog", "cat"], column: [*order]})
        for order in (clips, clips[::-1])
    ]
    for table, name in zip(tables, "re"):
        table.to_csv(name, sep="\t", index=False, header=bool(column))
    with pytest.raises(SedbenchError, match="tell clips apart"):
        score("r", "e")
    with pytest.raises(SedbenchError, match="tell clips apart"):
        evaluate(*tables)


def test_other_columns_of_one_clip_are_passed_over():
    header = ",id,onset,offset,label,class_id,confidence,loud\n"
    write({"r": f"{header}0,1,1,2,dog,4,1,0.5\n1,2,5,6,cat,3,1,0.7\n"})
    assert score("r", "r")["r"]["event_f"] == 1


def test_a_data_frame_may_have_its_clips_in_the_index():
    frames = [pd.read_csv(name, sep="\t") for name in ("truth.tsv", "mine.tsv")]
    indexed = [frame.set_index("filename") for frame in frames]
    assert evaluate(*indexed).per_file() == evaluate(*frames).per_file()


def test_times_in_milliseconds_get_a_warning(caplog):
    write({"ms.tsv": f"{HEADER}a.wav\t2000\t3000\tcough\n"})
    score("set", "ms.tsv")
    assert "Are both in seconds?" in caplog.text


@pytest.mark.parametrize(
    ("changes", "estimates", "options", "message"),
    [
        ({"one/a.txt": ""}, "one", {}, "one has no file for b, quiet"),
        ({"mine/c.csv": ""}, "mine", {}, "mine: The reference has no clip c"),
        ({"t.tsv": "quite.wav\t0\t1\tkeys"}, "t.tsv", {}, "Did you mean 'quiet'"),
        ({"mine/x/a.csv": ""}, "mine", {}, "could both be the clip 'a'"),
        ({}, "mine/a.csv", {}, "no column of file names"),
        ({"t.csv": "system,file,start,end,class\nx,a,0,1,keys\ny,a,0,1,keys"}, "t.csv", {}, "x, y"),
        ({}, pd.DataFrame(), {}, "use sedbench.benchmark.evaluate"),
        ({}, {"mine": []}, {}, "use sedbench.benchmark.evaluate"),
        ({}, "nowhere", {}, "nowhere: No such file"),
        ({}, ["mine", "mine"], {}, "same name"),
        ({}, ["mine"] * 201, {}, "past the limit"),
        ({"mine/B.csv": "\n3,2,keys"}, "mine", {}, "B.csv, line 2"),
        (
            {"frames/b.tsv": "onset,offset,keys,cough\n0,1,0,0\n2,3,0,0"},
            "frames",
            {},
            "line 2: .* end",
        ),
        (
            {"frames/b.tsv": "onset,offset,keys,cough\n0,1,0,0\n1,2,0"},
            "frames",
            {},
            "line 3: .* NaN",
        ),
        ({"frames/b.tsv": "onset,offset,keys\n0,1,0"}, "frames", {}, "different classes"),
        ({}, "points", {"operating_points": True}, "needs --durations"),
        ({"d.tsv": "a.wav 10\nb.wav -1"}, "frames", {"durations": "d.tsv"}, "d.tsv, line 2"),
        ({"s.csv": "scene,x\na,1"}, "mine", {"scenes": "s.csv", "output": "o"}, "no row for .* b"),
        ({"s.csv": "scene,system\na,1"}, "mine", {"scenes": "s.csv", "output": "o"}, "is taken"),
        ({"o/scores.csv": "mine"}, "mine", {"output": "o"}, "sedbench did not write it"),
    ],
)
def test_bad_input_is_refused(changes, estimates, options, message):
    write(changes)
    with pytest.raises(SedbenchError, match=message):
        score("truth.tsv", estimates, **options)


def test_command_names_an_unknown_label_and_keeps_json_clean():
    done = command("set", "other.tsv", "--json")
    assert json.loads(done.stdout)["other"]["onset_f"] == 0
    assert "'keysDrop'" in done.stderr
    assert "Did you mean 'keys'?" in done.stderr


def test_command_renames_labels_and_prints_a_table():
    done = command("set", "other.tsv", "frames", "--map", "keysdrop=keys")
    _, _, other, frames = (line.split() for line in done.stdout.splitlines())
    assert other[:4] == ["other", "0.667", "0.500", "0.500"]
    assert (frames[1], frames[-4]) == ("-", "0.500")
    assert not done.stderr


def test_command_reports_a_fault_in_one_line():
    done = command("set", "mine", "--map", "keys")
    assert (done.returncode, done.stderr) == (1, "Error: --map takes OLD=NEW, not 'keys'.\n")


def test_scoring_loads_no_heavy_library():
    code = (
        "import sys; from sedbench.study.commands.score import score; score('set', 'mine', 'out'); "
        "print(sorted({'pandas', 'scipy', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
